"""oncobench's folds as scikit-learn splitters, for libraries that run their own nested loop."""

from collections.abc import Iterator
from typing import Any

from sklearn.model_selection import BaseCrossValidator, StratifiedKFold

from benchmarks.speed.worker import JobSpec


class PredefinedCV(BaseCrossValidator):
    """Look up splits by the label sequence. Permuted labels fall back to stratified k-fold."""

    def __init__(self, splits: dict[tuple[int, ...], Any], n_splits: int) -> None:
        self.splits = splits
        self.n_splits = n_splits

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[Any]:
        fallback = StratifiedKFold(self.n_splits, shuffle=True, random_state=0)
        return iter(self.splits.get(tuple(y)) or fallback.split(X, y))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def __repr__(self) -> str:
        return "PredefinedCV()"


def create_outer_cv(job: JobSpec) -> PredefinedCV:
    """Create a splitter that returns the job's outer folds."""
    splits = [(fold["train"], fold["test"]) for fold in job["folds"]]
    return PredefinedCV({tuple(job["y"]): splits}, len(splits))


def create_inner_cv(job: JobSpec) -> PredefinedCV:
    """Create a splitter that returns the inner folds of each outer training set."""
    splits = {tuple(job["y"][fold["train"]]): fold["inner"] for fold in job["folds"]}
    return PredefinedCV(splits, len(job["folds"][0]["inner"]))
