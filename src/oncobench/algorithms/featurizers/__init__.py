"""Featurizers, each of which converts one block of a cohort to a feature matrix."""
