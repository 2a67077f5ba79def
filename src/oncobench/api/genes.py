"""Gene selections of stored candidates, and the panel-size curve."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from oncobench.api.config import SweepConfig, read_sweep_options
from oncobench.api.planning import open_dataset
from oncobench.engine.cache_key import compute_code_fingerprint, create_candidate_config
from oncobench.engine.executors import ExecutorConfig
from oncobench.errors import InputError, WorkspaceError, create_unknown_name_error
from oncobench.experiments.panel_curve import PanelCurve, load_curve, save_curve
from oncobench.plugins.grid import CandidateGrid
from oncobench.reporting.terminal.progress import ProgressBar
from oncobench.stats.genes import compute_stability, create_gene_table, has_selection
from oncobench.storage import Board
from oncobench.storage.candidate import CandidateRecord
from oncobench.storage.files import compute_digest

logger = logging.getLogger(__name__)

DEFAULT_PANEL_SIZES = (1, 2, 5, 10, 20, 50, 100)


def find_selecting_records(
    board: Board,
    featurizer: str | None = None,
    selector: str | None = None,
    model: str | None = None,
) -> list[CandidateRecord]:
    """Find the scored candidates that select genes.

    Parameters
    ----------
    board : Board
    featurizer, selector, model : str, optional
        Filters on the candidates' components.

    Returns
    -------
    list of CandidateRecord
        Best first.

    Raises
    ------
    InputError
        If there is none.
    """
    if records := list(
        filter(has_selection, board.list_scored_records(featurizer, selector, model))
    ):
        return records
    if available := [
        record.name for record in board.list_scored_records() if has_selection(record)
    ]:
        requested = " > ".join(name or "any" for name in (featurizer, selector, model))
        raise create_unknown_name_error("row with a gene selection", requested, available)
    raise InputError(
        f"No row of {board.title} selects genes. Sweep an omics featurizer with a selector, or "
        "specify another --task."
    )


def get_selector_gene_lists(
    records: Sequence[CandidateRecord],
) -> tuple[str, dict[str, list[str]], int]:
    """Collect each selector's genes, on the best featurizer that has several selectors.

    Parameters
    ----------
    records : sequence of CandidateRecord
        Candidates that select genes, best first.

    Returns
    -------
    featurizer : str
    gene_lists : dict of str to list of str
        The most frequently selected genes of each selector's best candidate, truncated to its mean
        panel size.
    n_available_genes : int
        The number of genes that the selectors chose from.

    Raises
    ------
    InputError
        If no featurizer has two selectors.
    """
    best: dict[str, dict[str, CandidateRecord]] = {}
    for record in records:
        best.setdefault(record.config.featurizer, {}).setdefault(record.config.selector, record)
    for featurizer, by_selector in best.items():
        if len(by_selector) > 1:
            stabilities = {
                k: s for k, record in by_selector.items() if (s := compute_stability(record))
            }
            gene_lists = {
                name: list(
                    create_gene_table(by_selector[name])["gene"].unique()[
                        : max(1, round(s.mean_size))
                    ]
                )
                for name, s in stabilities.items()
            }
            return featurizer, gene_lists, max(s.n_available_genes for s in stabilities.values())
    raise InputError(
        "Agreement needs two selectors on one featurizer. Sweep more of them, for example with "
        "--selectors all."
    )


def compute_panel_curve(
    board: Board,
    record: CandidateRecord,
    sizes: Iterable[int] | None = None,
    panels: int = 10,
    *,
    executor_config: ExecutorConfig | None = None,
    registry: Sequence[Path] = (),
) -> dict[str, Any]:
    """Cross-validate a candidate at fixed panel sizes, and cache the curve in its record.

    Parameters
    ----------
    board : Board
        Provides the outer folds.
    record : CandidateRecord
        A candidate that selects genes.
    sizes : iterable of int, optional
        Defaults to `DEFAULT_PANEL_SIZES`, capped at the number of genes that the candidate may use.
    panels : int, default=10
        The number of random panels of each size.
    executor_config : ExecutorConfig, optional
    registry : sequence of Path, default=()
        Additional plugin directories.

    Returns
    -------
    dict
        The stored curve, whose "rows" has one item per size.

    Raises
    ------
    InputError
        If the data has changed since the sweep, or a size is out of range.
    """
    # The curve fixes the panel size, so the sweep's max_genes does not apply.
    options: dict[str, Any] = read_sweep_options(board, record) | {"max_genes": None}
    config = SweepConfig(board.latest_sweep.source, registry=tuple(registry), **options)
    dataset, resolver = open_dataset(config)
    if dataset.cohort.data_hash != board.info.data_hash:
        raise InputError(f"The data of {board.title} has changed since its sweep. Sweep it again.")
    grid = CandidateGrid(resolver, dataset, board.info.task)
    candidate = grid.get_candidate(config.featurizers, config.selectors, config.models)
    selector = candidate.selectors[-1]
    replace(selector, options={**selector.options, "k": 1}).check_options(board.problem.task.kind)
    # The inner folds are not stored. This redraws them from the same seed.
    problem = board.problem.replace_outcome(board.problem.y)
    tuning, sizes = config.tuning_config, _resolve_sizes(record, sizes)
    code_hash = compute_code_fingerprint(("stats", "experiments"))
    key = compute_digest(
        [create_candidate_config(candidate, problem, tuning), sizes, panels, code_hash]
    )
    if (cached := load_curve(record)) and cached["key"] == key:
        return cached
    with (
        (executor_config or ExecutorConfig()).create_executor() as executor,
        ProgressBar("Folds", len(sizes) * (1 + panels) * len(problem.folds)) as progress,
    ):
        experiment = PanelCurve(dataset.cohort, problem, tuning, executor, progress.advance)
        rows = experiment.compute_rows(candidate, sizes, panels)
    curve = {
        "task": board.info.task,
        "metric": board.info.metric,
        "metric_title": board.info.metric_title,
        "candidate": record.name,
        "panels": panels,
        "rows": rows,
        "key": key,
    }
    try:
        save_curve(record, curve)
    except WorkspaceError:
        logger.warning("The workspace cannot be written, so the report will not show this curve.")
    return curve


def _resolve_sizes(record: CandidateRecord, requested_sizes: Iterable[int] | None) -> list[int]:
    n_genes = min(fold.n_available_genes for fold in record.folds)
    if requested_sizes is None:
        max_size = min(n_genes, record.config.tuning.max_genes or n_genes)
        return sorted({min(size, max_size) for size in DEFAULT_PANEL_SIZES})
    sizes = sorted(set(requested_sizes))
    if not sizes or sizes[0] < 1 or sizes[-1] > n_genes:
        raise InputError(
            f"sizes must be from 1 to {n_genes}, the number of genes in every fold, got {sizes}."
        )
    return sizes
