# ruff: noqa  # TEMP
# fmt: off  # TEMP
