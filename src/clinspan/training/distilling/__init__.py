"""A trained tagger teaches a smaller one, on text that needs no labels."""
