"""From tagged notes to patients: who meets a definition, and on what evidence."""
