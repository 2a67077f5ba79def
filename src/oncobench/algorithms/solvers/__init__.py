"""Compiled optimizers and tree builders. They take arrays and do not validate them."""
