"""Declaration, discovery and loading of plugins, and their combination into candidates."""
