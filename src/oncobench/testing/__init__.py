"""Tools for plugin authors: scaffolds, and the conformance suite that the built-ins also pass."""
