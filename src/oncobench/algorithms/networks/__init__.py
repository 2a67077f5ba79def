"""Small neural networks in PyTorch, and a trainer that fits many in one batched computation."""
