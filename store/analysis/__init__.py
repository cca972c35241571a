"""The analysis queue, and the predictions and embeddings that it produces."""
