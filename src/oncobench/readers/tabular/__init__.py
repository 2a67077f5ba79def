"""File formats: bytes, rows, cells and tables of text. Nothing here knows about patients."""
