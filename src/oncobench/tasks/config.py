"""The cross-validation settings. Importing them does not load NumPy."""

from dataclasses import dataclass
from typing import Annotated

from oncobench.errors import InputError
from oncobench.serialization import JsonRecord, Key


@dataclass(frozen=True)
class CVConfig(JsonRecord):
    """The design of a repeated nested cross-validation.

    Parameters
    ----------
    outer : int, default=5
        Number of outer folds, which estimate the score.
    inner : int, default=5
        Number of inner folds, which tune hyperparameters.
    repeats : int, default=1
        Number of repetitions with different splits.
    seed : int, default=0
        Root of every derived seed.
    """

    outer: Annotated[int, Key("outer")] = 5
    inner: Annotated[int, Key("inner")] = 5
    repeats: Annotated[int, Key("repeats")] = 1
    seed: Annotated[int, Key("seed")] = 0

    def __post_init__(self) -> None:
        for name, value, minimum in (
            ("outer", self.outer, 2),
            ("inner", self.inner, 2),
            ("repeats", self.repeats, 1),
            ("seed", self.seed, 0),
        ):
            if value < minimum:
                raise InputError(f"{name} must be at least {minimum}, got {name}={value}.")
