"""Numba decorators for the numerical kernels: cached on disk if possible, with the GIL released.

`compiled` and `inlined` allow floating-point reassociation. A kernel that must return exact ties
for equal inputs, as in feature selection, uses `compiled_strict`.

Numba invalidates a cached function only when that function's own file changes. After editing a
kernel, delete the `*.nbi` and `*.nbc` files of the modules that call it.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache  # Private API; see test_jit.py.

from oncobench.cache_paths import get_writable_cache_directory


class _OptionalCache(FunctionCache):
    """Cache that treats an I/O error, such as an exceeded disk quota, as a miss."""

    def _guard_against_spurious_io_errors(self) -> AbstractContextManager[None]:
        return suppress(OSError)


def _create_cache(function: Callable[..., Any]) -> FunctionCache:
    """Use Numba's own locations or, if none is writable, oncobench's cache directory."""
    with suppress(RuntimeError):
        return _OptionalCache(function)
    config: Any = numba.config
    previous_directory = config.CACHE_DIR
    config.CACHE_DIR = str(get_writable_cache_directory("numba"))
    try:
        return _OptionalCache(function)
    finally:
        config.CACHE_DIR = previous_directory


class _KernelDecorator:
    """`numba.njit(cache=True, **options)`, except that it does not require a writable cache."""

    def __init__(self, **options: Any) -> None:
        self.options = options

    def __call__[F: Callable[..., Any]](self, function: F) -> F:
        dispatcher: Any = numba.njit(nogil=True, **self.options)(function)
        with suppress(OSError, RuntimeError):  # Without a cache, each process compiles the kernel.
            dispatcher._cache = _create_cache(function)
        return cast(F, dispatcher)


# Reassociation lets sums vectorize. Infinities and NaN keep their IEEE semantics.
_FAST_MATH = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}

compiled = _KernelDecorator(**_FAST_MATH)
# For a helper in an inner loop, where passing the array arguments costs more than the body.
inlined = _KernelDecorator(forceinline=True, **_FAST_MATH)
compiled_strict = _KernelDecorator()
