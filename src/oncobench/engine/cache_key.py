"""The key of a candidate's stored results: everything that they depend on beyond the board."""

import contextlib
import hashlib
import importlib.metadata
from functools import cache
from pathlib import Path

from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.candidate import Candidate
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.plugins.data_files import hash_data_files
from oncobench.storage.files import compute_digest
from oncobench.storage.schema import CandidateConfig, StepRecord, TuningRecord
from oncobench.tasks import Problem

_RESULT_PACKAGES = ("cohort", "engine", "pipeline", "algorithms", "plugins", "tasks")
_RESULT_LIBRARIES = (
    "numba",
    "numpy",
    "optuna",
    "pandas",
    "scikit-learn",
    "scikit-survival",
    "scipy",
    "torch",
    "xgboost",
    "xgboost-cpu",
)


def create_candidate_config(
    candidate: Candidate, problem: Problem, tuning: TuningConfig
) -> CandidateConfig:
    """Describe a candidate for storage and hashing.

    Parameters
    ----------
    candidate : Candidate
    problem : Problem
        Supplies the fold indices.
    tuning : TuningConfig

    Returns
    -------
    CandidateConfig
    """
    return CandidateConfig(
        name=candidate.name,
        featurizer=candidate.featurizer,
        selector=candidate.selector,
        model=candidate.model.name,
        uses_omics=bool(candidate.omics),
        steps=tuple(_create_step_record(step, problem.task.kind) for step in candidate.steps),
        tuning=TuningRecord(tuning.trials, tuning.max_genes if candidate.omics else None),
        fold_ids=tuple((fold.repeat, fold.index) for fold in problem.folds),
        code_hash=compute_code_fingerprint(),
        versions=get_library_versions(),
    )


def compute_candidate_key(board_id: str, config: CandidateConfig) -> str:
    """Hash a candidate's configuration with its board.

    Parameters
    ----------
    board_id : str
    config : CandidateConfig
        Output of `create_candidate_config`.

    Returns
    -------
    str
        The key under which the candidate's folds are stored.
    """
    return compute_digest([board_id, config.to_json()])


@cache
def compute_code_fingerprint(packages: tuple[str, ...] = _RESULT_PACKAGES) -> str:
    """Hash oncobench's own source code.

    Parameters
    ----------
    packages : tuple of str, optional
        Subpackages of oncobench. By default, those that compute a fold's result.

    Returns
    -------
    str
        Twelve hexadecimal digits.

    Raises
    ------
    ModuleNotFoundError
        If a package has no source file, in which case edits would not invalidate results.
    """
    root, paths = Path(__file__).parents[1], list[Path]()
    for package in packages:
        if not (package_paths := list((root / package).rglob("*.py"))):
            raise ModuleNotFoundError(f"Package {package!r} has no source file in {root}.")
        paths += package_paths
    hasher = hashlib.sha256()
    for path in sorted(paths, key=Path.as_posix):
        hasher.update(path.read_text(encoding="utf-8").encode())
    return hasher.hexdigest()[:12]


@cache
def get_library_versions() -> dict[str, str]:
    """Look up the installed numerical libraries.

    Returns
    -------
    dict of str to str
        Version by distribution name.
    """
    versions = {}
    for name in _RESULT_LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


def _create_step_record(step: ConfiguredPlugin, task_kind: str) -> StepRecord:
    plugin = step.plugin
    blocks = tuple(step.get_factory(task_kind).blocks) if plugin.kind == "featurizer" else ()
    return StepRecord(
        plugin.kind, plugin.name, step.name, dict(step.options), _hash_step_source(step), blocks
    )


def _hash_step_source(step: ConfiguredPlugin) -> str:
    fingerprint, data_digests = step.plugin.fingerprint, hash_data_files(step)
    return compute_digest([fingerprint, data_digests]) if data_digests else fingerprint
