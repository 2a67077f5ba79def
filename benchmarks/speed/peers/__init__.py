"""Equivalent workloads in other libraries. These modules must not import oncobench."""
