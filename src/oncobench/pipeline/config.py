"""The tuning budget and the limits on the number of selected features."""

import math
from dataclasses import dataclass

from oncobench.errors import InputError

MAX_SELECTED_COLUMNS = 200
# Output width of a selector that is not last in its chain and has no `k` of its own.
INTERMEDIATE_COLUMNS = 25
# The trial parameter for the number of selected columns. It is a stored key.
SIZE_PARAMETER = "selector.k"


@dataclass(frozen=True)
class TuningConfig:
    """The hyperparameter search of each outer fold.

    Parameters
    ----------
    trials : int, default=25
        Number of Optuna trials for a model whose `budget` is 1.
    max_genes : int, optional
        Maximum number of genes that a selector may keep. By default it keeps up to
        `MAX_SELECTED_COLUMNS` columns.
    """

    trials: int = 25
    max_genes: int | None = None

    def __post_init__(self) -> None:
        if self.trials < 1:
            raise InputError(f"trials must be at least 1, got trials={self.trials}.")
        if self.max_genes is not None and self.max_genes < 1:
            raise InputError(f"max_genes must be at least 1, got max_genes={self.max_genes}.")

    def get_trial_count(self, budget: float) -> int:
        """Scale `trials` by a model's budget.

        Parameters
        ----------
        budget : float
            Fraction of `trials` that the model declares.

        Returns
        -------
        int
            Number of trials, rounded up.
        """
        return math.ceil(self.trials * budget)

    def to_json(self) -> dict[str, int | None]:
        """Serialize the configuration.

        Returns
        -------
        dict
            The keys that workspaces, saved models and MLflow store.
        """
        return {"trials": self.trials, "max_genes": self.max_genes}


def has_tunable_size(selector: object) -> bool:
    """Check whether the engine tunes the number of columns that a selector keeps.

    Parameters
    ----------
    selector : object
        An unfitted selector.

    Returns
    -------
    bool
        True if its `k` is None and it does not set `fixed_size`.
    """
    return getattr(selector, "k", False) is None and not getattr(selector, "fixed_size", False)
