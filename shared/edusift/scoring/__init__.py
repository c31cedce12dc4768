"""The folded fastText kernel, model files and training."""
