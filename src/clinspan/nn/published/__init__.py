"""Readers of the files that other projects publish: word vectors, ELMo's HDF5 and Flair's pickles."""
