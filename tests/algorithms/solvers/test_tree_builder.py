"""The tree builder imports `trailing_zeros` from a private Numba module."""

import numba
import numpy as np
import pytest

UPGRADE_HINT = (
    f"numba {numba.__version__} changed the private numba.cpython.unsafe.numbers.trailing_zeros. "
    "Update its use in oncobench/algorithms/solvers/tree_builder.py."
)


def test_numba_trailing_zeros_returns_index_of_lowest_set_bit():
    # Compiled without a cache, so that the installed Numba is always the one under test.
    try:
        from numba.cpython.unsafe.numbers import trailing_zeros

        count_trailing_zeros = numba.njit("intp(uint64)")(lambda word: trailing_zeros(word))
    except (ImportError, numba.NumbaError) as error:
        pytest.fail(f"{UPGRADE_HINT} {error}")
    for bit in range(64):
        for word in (1 << bit, 2**64 - (1 << bit)):
            assert count_trailing_zeros(np.uint64(word)) == bit, UPGRADE_HINT
