"""The NumPy array type, in a module of its own so that annotations import nothing else."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
