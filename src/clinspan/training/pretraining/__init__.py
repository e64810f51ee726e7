"""Training language models on unlabelled text. docs/pretraining.md is the manual."""
