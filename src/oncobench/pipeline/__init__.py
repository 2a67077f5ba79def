"""The fitted steps between a cohort and a prediction, shared by training and inference.

Start at `fitted.py`. This package fits on the samples that it is given; `engine` decides which.
"""
