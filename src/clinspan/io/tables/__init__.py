"""Tables: notes in, and rows of results out."""
