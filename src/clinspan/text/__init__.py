"""Tokens, windows, and the alignment of spans with tokens."""
