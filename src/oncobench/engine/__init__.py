"""Nested cross-validation. The engine names no plugin and no kind of task.

`cross_validation.py` is the entry point, and `nested_cv.py` has the nested loop.
"""
