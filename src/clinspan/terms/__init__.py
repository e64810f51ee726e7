"""Vocabularies: what a term or a code means, and what lies above and below it."""
