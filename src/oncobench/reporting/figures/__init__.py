"""Plotting functions. Each returns a matplotlib Figure and leaves pyplot's state unchanged."""
