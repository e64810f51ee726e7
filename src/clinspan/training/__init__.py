"""Training: corpus, examples, the loop, and the finished model folder."""
