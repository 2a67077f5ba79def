"""The CLI: one module per command, whose ``run`` docstring is the text of ``--help``."""
