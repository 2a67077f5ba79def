"""Substitutes for an Optuna trial, which pin or inspect a model's search space."""

from collections.abc import Mapping, Sequence
from typing import Any

from oncobench.errors import InputError
from oncobench.protocols import Trial


class PinnedTrial:
    """A proxy that returns the user's value for a pinned parameter and delegates the others.

    Parameters
    ----------
    trial : Trial
    pinned_values : mapping of str to object
        By option name, which has underscores for the parameter's hyphens.

    Attributes
    ----------
    requested_options : set of str
        The option name of every parameter requested so far.
    """

    def __init__(self, trial: Trial, pinned_values: Mapping[str, Any]) -> None:
        self._trial, self._pinned_values = trial, pinned_values
        self.requested_options: set[str] = set()

    def __getattr__(self, attribute: str) -> Any:
        method = getattr(self._trial, attribute)
        if not attribute.startswith("suggest_"):
            return method

        def suggest_value(name: str, *args: Any, **kwargs: Any) -> Any:
            option = name.replace("-", "_")
            self.requested_options.add(option)
            if option not in self._pinned_values:
                return method(name, *args, **kwargs)
            value = self._pinned_values[option]
            if attribute != "suggest_categorical" and not isinstance(value, int | float):
                raise InputError(f'The option {option} must be a number, got "{value}".')
            return value

        return suggest_value


class ProbeTrial:
    """A deterministic `Trial` that returns the lower bound of each range.

    Parameters
    ----------
    choice_index : int, default=0
        Index of the categorical choice to return, modulo the number of choices.

    Attributes
    ----------
    params : dict
        The parameters requested so far.
    """

    number = 0

    def __init__(self, choice_index: int = 0) -> None:
        self._choice_index = choice_index
        self.params: dict[str, Any] = {}

    def suggest_float(self, name: str, low: Any, high: Any, **scale: Any) -> Any:
        """Return `low`. See `Trial.suggest_float`."""
        return self.params.setdefault(name, low)

    suggest_int = suggest_float

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any:
        """Return the choice at `choice_index`. See `Trial.suggest_categorical`."""
        return self.params.setdefault(name, choices[self._choice_index % len(choices)])

    def set_user_attr(self, key: str, value: Any) -> None:
        """Discard an attribute that `optuna.Trial.set_user_attr` would store."""
