"""Presentation of results: terminal output, figures and HTML pages."""
