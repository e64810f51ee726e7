"""The language models that `clinspan pretrain` trains and the embeddings read, without their softmax layers."""
