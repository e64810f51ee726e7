"""A character BiLSTM reads a window as Flair does."""

from clinspan.model.features.flair import load

__all__ = ["load"]
