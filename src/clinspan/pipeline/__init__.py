"""The tagger, its settings, and the stages that a note passes through, one module each."""
