"""A sweep's configuration, from arguments, a TOML file or the stored record."""

import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from oncobench.api.splits import NO_SPLITS, create_split_table, resolve_splits_path
from oncobench.engine.executors import ExecutorConfig
from oncobench.errors import InputError, create_unknown_name_error
from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.grid import GridSpec
from oncobench.plugins.specs import format_spec
from oncobench.storage import Board
from oncobench.storage.candidate import CandidateRecord
from oncobench.tasks.config import CVConfig

_PLUGIN_KEYS = ("featurizers", "selectors", "models")


@dataclass(frozen=True)
class SweepConfig:
    """The options that determine what a sweep computes, and where.

    The field names are public: each is a key of the configuration file and, except for `grid`, a
    flag of ``oncobench sweep`` and an argument of `oncobench.sweep`, which documents it.

    Parameters
    ----------
    grid : tuple of dict, default=()
        Tables of ``featurizers``, ``selectors`` and ``models``, for a sweep that is a union of
        Cartesian products. A key that a table omits defaults to the field of the same name.
    """

    # pydantic validates a TOML file against these annotations. Fields that also accept Python
    # objects are Any.
    dataset: Any = None
    task: str | list[str] | None = None
    featurizers: Any = None
    selectors: Any = None
    models: Any = None
    grid: tuple[dict[str, Any], ...] = ()
    covariates: list[str] | None = None
    missing_blocks: Literal["keep", "drop"] | None = None
    metric: str | None = None
    horizon: float | None = None
    trials: int = TuningConfig().trials
    max_genes: int | None = None
    outer: int = CVConfig().outer
    inner: int = CVConfig().inner
    repeats: int = CVConfig().repeats
    splits: Any = None
    seed: int = CVConfig().seed
    jobs: int | None = None
    scheduler: str | None = None
    time_limit: float | None = None
    registry: tuple[Path, ...] = ()
    suite: str | Path | None = None

    def __post_init__(self) -> None:
        if self.horizon is not None and not self.horizon > 0:
            raise InputError(f"horizon must be > 0, got horizon={self.horizon}.")
        if self.missing_blocks not in (None, "keep", "drop"):
            raise InputError(
                'missing_blocks must be "keep" or "drop", got '
                f"missing_blocks={self.missing_blocks!r}."
            )

    @property
    def is_suite(self) -> bool:
        """Whether `dataset` is a list of datasets."""
        return isinstance(self.dataset, list | tuple)

    @property
    def cv_config(self) -> CVConfig:
        """The cross-validation options."""
        return CVConfig(self.outer, self.inner, self.repeats, self.seed)

    @property
    def tuning_config(self) -> TuningConfig:
        """The hyperparameter search options."""
        return TuningConfig(self.trials, self.max_genes)

    @property
    def grids(self) -> list[GridSpec]:
        """One grid per table of `grid`, or a single one from the top-level lists."""
        defaults = dict(
            zip(_PLUGIN_KEYS, (self.featurizers, self.selectors, self.models), strict=True)
        )
        return [GridSpec(*(defaults | table).values()) for table in self.grid or ({},)]

    def get_executor_config(self, *, isolated: bool = False) -> ExecutorConfig:
        """Return the executor options.

        Parameters
        ----------
        isolated : bool, default=False
            Whether to use a worker process even if ``jobs=1``.
        """
        return ExecutorConfig(self.jobs, self.scheduler, self.time_limit, isolated)


def build_sweep_config(path: str | Path | None, overrides: Mapping[str, Any]) -> SweepConfig:
    """Merge the defaults, a suite, a configuration file and explicit options, in that order.

    Parameters
    ----------
    path : str, Path or None
        TOML file whose keys are fields of `SweepConfig`.
    overrides : mapping
        Values by field name, which take precedence over the file. None values are ignored.

    Returns
    -------
    SweepConfig

    Raises
    ------
    InputError
        If a key is not a field, the file is invalid, or no dataset is specified.
    """
    _check_keys("setting", overrides)
    overrides = {key: value for key, value in overrides.items() if value is not None}
    values = _read_config_file(Path(path)) if path else {}
    if "suite" in overrides:
        values.pop("dataset", None)
    values = _override_values(values, overrides)
    if "suite" in values:
        suite_values = _read_suite_file(values["suite"], values.get("registry", ()))
        values = _override_values(suite_values, values)
        if not isinstance(values["dataset"], list | tuple):
            values["dataset"] = [values["dataset"]]
    if values.get("dataset") in (None, [], ()):
        raise InputError(
            "dataset is required: pass dataset= (--dataset) or suite= (--suite). `oncobench list` "
            "shows the built-in ones."
        )
    return SweepConfig(**values)


def collect_options(arguments: Mapping[str, Any], *, exclude: Collection[str]) -> dict[str, Any]:
    """Convert a function's arguments to overrides for `build_sweep_config`.

    Every argument that is not excluded is kept, so one that matches no field is an error there.

    Parameters
    ----------
    arguments : mapping
        The arguments by name. ``featurizer``, ``selector`` and ``model`` map to the plural fields.
    exclude : collection of str
        The arguments that are not configuration.

    Returns
    -------
    dict
    """
    field_names = {key.removesuffix("s"): key for key in _PLUGIN_KEYS}
    return {field_names.get(k, k): value for k, value in arguments.items() if k not in exclude}


def read_sweep_options(board: Board, record: CandidateRecord) -> dict[str, Any]:
    """Read the options under which a stored candidate was scored.

    Parameters
    ----------
    board : Board
        The board that contains `record`.
    record : CandidateRecord
        The stored candidate.

    Returns
    -------
    dict
        Values by `SweepConfig` field name. The dataset and executor options are omitted.
    """
    info, config, covariates = board.info, record.config, board.latest_sweep.covariates
    return {
        "task": [info.task],
        "featurizers": config.featurizer,
        "selectors": config.selector,
        "models": config.model,
        "covariates": None if covariates is None else list(covariates),
        "missing_blocks": board.latest_sweep.missing_blocks,
        "metric": info.metric,
        "horizon": info.task_settings.horizon,
        **info.cv.to_json(),
        "splits": create_split_table(board).to_dict("list") if info.splits else NO_SPLITS,
        **config.tuning.to_json(),
    }


def _check_keys(description: str, table: Mapping[str, Any]) -> None:
    field_names = {field.name for field in fields(SweepConfig)}
    for key in table.keys() - field_names:
        raise create_unknown_name_error(description, key, field_names)


def _override_values(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Merge two levels of options. An override also replaces its key in each table of "grid"."""
    merged = {**values, **overrides}
    if "grid" in values and "grid" not in overrides:
        merged["grid"] = [
            {key: value for key, value in table.items() if key not in overrides}
            for table in values["grid"]
        ]
    return merged


def _read_suite_file(suite: str | Path, registry: Iterable[str | Path]) -> dict[str, Any]:
    """Read a suite, which is a configuration file with a list of datasets."""
    path = Path(suite).expanduser()
    if path.suffix.lower() != ".toml":
        catalog = discover_plugins(registry)
        if not (file := catalog.get_file("suite", str(suite))):
            names = (file.name for file in catalog.list_files("suite"))
            raise create_unknown_name_error("suite", str(suite), names)
        path = file.path
    values = _read_config_file(path)
    if not values.get("dataset"):
        raise InputError(f'The suite {path} needs a list such as datasets = ["kirc", "luad"].')
    # An installed suite must not decide where patient data is sent.
    for key in values.keys() & {"scheduler", "suite"}:
        raise InputError(f'The suite {path} may not set "{key}". Use --{key} or --config.')
    return values


def _resolve_dataset(path: Path, dataset: object) -> str | Path:
    """Resolve a dataset's path relative to the file that names it."""
    if not isinstance(dataset, str) or not dataset.strip():
        raise InputError(f"{path}: a dataset must be a name or a path in quotes, got {dataset!r}.")
    dataset_path = path.parent / dataset
    return dataset_path if dataset_path.exists() and dataset_path != path else dataset


def _read_config_file(path: Path) -> dict[str, Any]:
    """Validate the file, and resolve its paths relative to its directory."""
    import pydantic

    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    table = {key.replace("-", "_"): value for key, value in table.items()}
    if "datasets" in table:
        if "dataset" in table:
            raise InputError(f'{path} sets both "dataset" and "datasets". Keep one.')
        table["dataset"] = table.pop("datasets")
    _check_keys(f"key in {path}", table)
    try:
        config = pydantic.TypeAdapter(SweepConfig).validate_python(table)
    except pydantic.ValidationError as error:
        first_error = error.errors()[0]
        raise InputError(f'{path}, key "{first_error["loc"][0]}": {first_error["msg"]}.') from None
    values = _normalize_plugin_specs(path, {key: getattr(config, key) for key in table})
    for grid in config.grid:
        for key in grid.keys() - set(_PLUGIN_KEYS):
            raise create_unknown_name_error(f"key of [[grid]] in {path}", key, _PLUGIN_KEYS)
    dataset = config.dataset
    if config.is_suite:
        dataset = [_resolve_dataset(path, item) for item in dataset]
    elif dataset is not None:
        dataset = _resolve_dataset(path, dataset)
    if config.suite and Path(config.suite).suffix.lower() == ".toml":
        values["suite"] = path.parent / config.suite
    resolved = {
        "dataset": dataset,
        "grid": [_normalize_plugin_specs(path, grid) for grid in config.grid],
        "splits": resolve_splits_path(config.splits, path),
        "registry": tuple(path.parent / directory for directory in config.registry),
    }
    return values | {key: value for key, value in resolved.items() if key in table}


def _normalize_plugin_specs(path: Path, table: Mapping[str, Any]) -> dict[str, Any]:
    """Convert inline tables such as ``{name = "svm", C = 5}`` to strings such as "svm:C=5"."""

    def normalize_spec(spec: object) -> str:
        if isinstance(spec, dict) and isinstance(spec.get("name"), str):
            return format_spec(spec["name"], {k: v for k, v in spec.items() if k != "name"})
        if not isinstance(spec, str):
            raise InputError(f'{path}: write a plugin as "name" or {{name = "name", option = 1}}.')
        return spec

    def normalize_specs(specs: object) -> str | list[str]:
        return (
            list(map(normalize_spec, specs)) if isinstance(specs, list) else normalize_spec(specs)
        )

    return {k: normalize_specs(value) if k in _PLUGIN_KEYS else value for k, value in table.items()}
