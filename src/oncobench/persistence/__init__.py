"""The saved-model format, which docs/models.md specifies and every later release must read."""
