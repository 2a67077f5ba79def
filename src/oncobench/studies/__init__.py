"""Reproductions of two published studies, under their protocols and nested cross-validation."""
