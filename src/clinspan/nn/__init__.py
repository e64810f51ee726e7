"""The network, in torch: embeddings, an encoder, and heads."""
