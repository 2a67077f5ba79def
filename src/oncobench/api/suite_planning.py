"""The plans of a suite's datasets, each of which is loaded only when its plan is needed."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from oncobench.api.config import SweepConfig, build_sweep_config
from oncobench.api.planning import SweepPlan, get_recorded_name, plan_sweep
from oncobench.api.suite_boards import get_suite_name
from oncobench.errors import InputError, OncobenchError
from oncobench.plugins.datasets import DatasetSource, load_dataset
from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.grid import check_plugin_names
from oncobench.plugins.plugin import format_exception
from oncobench.plugins.resolver import PluginResolver
from oncobench.storage.suites import SuiteInfo
from oncobench.storage.workspace import resolve_source

logger = logging.getLogger(__name__)


class SuitePlan:
    """An iterable of one `SweepPlan` per dataset, which skips those that cannot be planned.

    Parameters
    ----------
    config : SweepConfig
        Its ``dataset`` is a list.

    Attributes
    ----------
    suite : SuiteInfo or None
        The named suite with all of its datasets, even if `config` has replaced them.
    n_remaining : int
        The number of datasets that have not been loaded yet.
    failures : dict of str to str
        The error of each dataset that was skipped, and of each featurizer that no dataset supports.

    Raises
    ------
    InputError
        If an option that all datasets share is invalid. Iteration raises if every dataset fails.
    """

    def __init__(self, config: SweepConfig) -> None:
        _ = config.cv_config, config.tuning_config, config.get_executor_config()  # They validate.
        check_plugin_names(PluginResolver(discover_plugins(config.registry)), config.grids)
        self.config = config
        self._datasets = {_get_dataset_name(dataset): dataset for dataset in config.dataset}
        if len(self._datasets) < len(config.dataset):
            counts = Counter(map(_get_dataset_name, config.dataset))
            raise InputError(
                f'The dataset "{counts.most_common(1)[0][0]}" is listed twice. List each once, and '
                "give cohorts in memory distinct names with Dataset(cohort, name=...)."
            )
        self.suite = None
        if config.suite:
            options = {"suite": config.suite, "registry": config.registry}
            sources = tuple(map(resolve_source, build_sweep_config(None, options).dataset))
            self.suite = SuiteInfo(get_suite_name(config.suite), sources)
        self.n_remaining = len(self._datasets)
        self.failures: dict[str, str] = {}

    def __iter__(self) -> Iterator[SweepPlan]:
        n_planned, absent_counts = 0, Counter[str]()
        for name, dataset in self._datasets.items():
            self.n_remaining -= 1
            try:
                plan = plan_sweep(replace(self.config, dataset=dataset), drop_absent=True)
            except Exception as error:
                is_expected = isinstance(error, OncobenchError)
                self.failures[name] = str(error) if is_expected else format_exception(error)
                logger.warning("%s failed, and is left out: %s", name, self.failures[name])
                continue
            absent = {name for task in plan.tasks for name in task.expansion.absent_featurizers}
            if absent:
                logger.warning(
                    "%s has no data for the featurizer %s, so its candidates run without it.",
                    plan.dataset.name,
                    " or ".join(f'"{name}"' for name in sorted(absent)),
                )
            n_planned += 1
            absent_counts.update(absent)
            yield plan
            del plan  # The next cohort is loaded without this reference.
        if not n_planned:
            name, message = next(iter(self.failures.items()))
            raise InputError(f"No dataset could be swept. The first, {name}: {message}")
        for name, count in absent_counts.items():
            if count == n_planned > 1:
                self.failures[name] = "No dataset has data for this featurizer. Check its name."


def _get_dataset_name(dataset: DatasetSource) -> str:
    if isinstance(dataset, str | Path):
        return resolve_source(dataset)
    return get_recorded_name(load_dataset(dataset))
