"""Built-in classifiers and survival models that do not require PyTorch."""
