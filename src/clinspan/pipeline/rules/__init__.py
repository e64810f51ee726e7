"""A user's rules: their file, and the stages that apply them. docs/rules.md explains them."""
