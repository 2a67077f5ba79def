"""Public names that import their module on first use (PEP 562)."""

import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any


def attach_lazy_exports(
    module_name: str, exports: Mapping[str, Sequence[str]]
) -> tuple[Callable[[str], Any], list[str]]:
    """Create a module's lazy exports, and set its ``__dir__`` to list them.

    Parameters
    ----------
    module_name : str
        ``__name__`` of the exporting module.
    exports : mapping of str to sequence of str
        The exported names of each defining module, whose path is relative to ``oncobench``.

    Returns
    -------
    __getattr__ : callable
    __all__ : list of str
    """
    defining_modules = {name: module for module, names in exports.items() for name in names}
    namespace = vars(sys.modules[module_name])

    @cache
    def import_attribute(name: str) -> Any:
        if name not in defining_modules:
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"oncobench.{defining_modules[name]}"), name)

    def list_attributes() -> list[str]:
        return sorted([*defining_modules, *(name for name in namespace if name.startswith("__"))])

    namespace["__dir__"] = list_attributes
    return import_attribute, sorted(defining_modules)
