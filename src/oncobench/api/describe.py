"""Description of a dataset's patients, tasks and omics blocks."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import pandas as pd

from oncobench.plugins.datasets import DatasetSource, load_dataset
from oncobench.stats.describe import describe_dataset


class DatasetDescription:
    """The tables that `describe` returns.

    Parameters
    ----------
    summary : dict
        The description, with the keys of ``oncobench describe --format json``.
    """

    def __init__(self, summary: dict[str, Any]) -> None:
        self._summary = summary

    @property
    def tasks(self) -> pd.DataFrame:
        """One row per task, indexed by name: its kind, patients, and events or class counts."""
        table = self._create_indexed_table("tasks", "task")
        return table.assign(default=table.index.isin(self._summary["default_tasks"]))

    @property
    def blocks(self) -> pd.DataFrame:
        """One row per omics block, indexed by name: its patients, features and transform."""
        return self._create_indexed_table("blocks", "block")

    @property
    def excluded(self) -> pd.DataFrame:
        """The number of patients excluded from the cohort, each task and each block, by reason."""
        return pd.DataFrame(self._summary["excluded"], columns=["of", "reason", "count"])

    @property
    def covariates(self) -> pd.DataFrame:
        """Baseline characteristics: the median and quartiles, or the count of each level."""
        return pd.DataFrame(self._summary["baseline"], columns=["covariate", "level", "value"])

    @property
    def notes(self) -> list[str]:
        """What the readers changed or assumed, and why any block is unusable."""
        return [*self._summary["notes"], *self._summary["unusable"].values()]

    def to_json(self) -> dict[str, Any]:
        """Return the data that ``oncobench describe --format json`` prints."""
        return deepcopy(self._summary)

    def __repr__(self) -> str:
        tables = (self.tasks, self.blocks, self.excluded, self.covariates)
        sections = [f"{self._summary['name']}: {self._summary['patients']} patients"]
        sections += [
            table.to_string(index=table.index.name is not None, na_rep="", max_colwidth=40)
            for table in tables
            if len(table)
        ]
        return "\n\n".join([*sections, "\n".join(self.notes)]).strip()

    def _create_indexed_table(self, key: str, index_name: str) -> pd.DataFrame:
        rows = self._summary[key]
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=index_name))


def describe(
    dataset: DatasetSource,
    *,
    covariates: Sequence[str] | None = None,
    registry: Sequence[str | Path] = (),
) -> DatasetDescription:
    """Describe a dataset's tasks, omics blocks, covariates and excluded patients.

    Parameters
    ----------
    dataset : str, Path, Dataset or Cohort
        Anything that `load_dataset` accepts.
    covariates : sequence of str, optional
        The clinical columns to use instead of the dataset's defaults.
    registry : sequence of str or Path, default=()
        Additional plugin directories.

    Returns
    -------
    DatasetDescription
        The DataFrames ``tasks``, ``blocks``, ``excluded`` and ``covariates``, and ``notes``.
    """
    dataset = load_dataset(dataset, covariates=covariates, registry=registry)
    return DatasetDescription(describe_dataset(dataset))
