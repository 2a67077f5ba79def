"""No selection: the model receives every feature."""

from oncobench import selector, selectors


@selector(sparse=True)
def build() -> selectors.KeepAll:
    return selectors.KeepAll()
