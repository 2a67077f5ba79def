"""Numerical algorithms that the libraries lack or run too slowly.

`solvers` holds the compiled optimizers, `models` and `networks` the estimators built on them,
`selectors` the feature selectors and `featurizers` the conversions from a cohort to a matrix.
"""
