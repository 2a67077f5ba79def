"""Chains of feature selectors, with ranked output so that every prefix is a selection."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oncobench.arrays import Array
from oncobench.cohort import Columns
from oncobench.cohort.features import FeatureMatrix, to_dense
from oncobench.errors import PluginError, UnsuitableError
from oncobench.pipeline.config import (
    INTERMEDIATE_COLUMNS,
    MAX_SELECTED_COLUMNS,
    SIZE_PARAMETER,
    TuningConfig,
    has_tunable_size,
)
from oncobench.pipeline.estimators import fit_with_columns, set_random_state
from oncobench.plugins.branches import BlockSelector
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.tasks import derive_seed

_MAX_REPORTED_LOADINGS = 50


@dataclass(frozen=True, eq=False)
class SelectionStage:
    """One fitted selector: a column subset or a projection.

    Parameters
    ----------
    order : ndarray of shape (width,) or None
        Indices of the selected columns, best first. None for a projection.
    projection : transformer or None
        The fitted transformer, if `order` is None.
    width : int
        Number of output columns.
    """

    order: Array | None
    projection: Any
    width: int

    def transform(self, X: FeatureMatrix) -> FeatureMatrix:
        """Select or project columns.

        Parameters
        ----------
        X : ndarray or sparse array of shape (n_samples, n_features)

        Returns
        -------
        ndarray or sparse array of shape (n_samples, width)
        """
        if self.order is None:
            has_tags = hasattr(self.projection, "__sklearn_tags__")
            accepts_sparse = has_tags and self.projection.__sklearn_tags__().input_tags.sparse
            projected = self.projection.transform(X if accepts_sparse else to_dense(X))
            return np.asarray(projected)[:, : self.width]
        is_identity = np.array_equal(self.order, np.arange(X.shape[1]))
        return X if is_identity else X[:, self.order]


@dataclass(frozen=True, eq=False)
class FittedSelection:
    """A fitted chain of selectors, with the provenance of its output.

    Parameters
    ----------
    stages : tuple of SelectionStage
        One stage per selector.
    columns : Columns
        Metadata of the output columns, best first.
    input_columns : Columns
        Metadata of the input columns.
    source_indices : ndarray of shape (n_sources,)
        Indices of the input columns that are output or, with `loadings`, projected.
    loadings : ndarray of shape (n_outputs, n_sources), optional
        Components of a projection, weighted by their explained variance ratio.
    scores : ndarray of shape (n_outputs + 1,), optional
        The last selector's score of each output, then that of the best column that it dropped.
    tunable : bool, default=False
        Whether the number of output columns is a trial parameter.
    """

    stages: tuple[SelectionStage, ...]
    columns: Columns
    input_columns: Columns
    source_indices: Array
    loadings: Array | None = None
    scores: Array | None = None
    tunable: bool = False

    def transform(self, X: FeatureMatrix) -> FeatureMatrix:
        """Apply every stage.

        Parameters
        ----------
        X : ndarray or sparse array of shape (n_samples, n_features)

        Returns
        -------
        ndarray or sparse array of shape (n_samples, n_outputs)
        """
        return apply_stages(self.stages, X)

    def get_source_indices(self, k: int) -> Array:
        """Find the input columns that the first `k` outputs depend on.

        Parameters
        ----------
        k : int
            Number of outputs.

        Returns
        -------
        ndarray of int
            Input column indices, best first. For a projection, the 50 with the largest sum of
            squared loadings.
        """
        if self.loadings is None:
            return self.source_indices[:k]
        importance = (self.loadings[:k] ** 2).sum(axis=0)
        return self.source_indices[np.argsort(-importance, kind="stable")[:_MAX_REPORTED_LOADINGS]]

    def is_tied_at(self, k: int) -> bool:
        """Check whether keeping `k` outputs separates two columns with equal scores.

        Parameters
        ----------
        k : int
            Number of outputs, from 1 to ``len(columns)``.

        Returns
        -------
        bool
            False if the selector has no scores.
        """
        return self.scores is not None and bool(self.scores[k - 1] == self.scores[k])


def apply_stages(stages: Sequence[SelectionStage], X: FeatureMatrix) -> FeatureMatrix:
    """Pass a matrix through selection stages in order.

    Parameters
    ----------
    stages : sequence of SelectionStage
    X : ndarray or sparse array of shape (n_samples, n_features)

    Returns
    -------
    ndarray or sparse array of shape (n_samples, n_outputs)
    """
    for stage in stages:
        X = stage.transform(X)
    return X


def fit_selection(
    chain: Sequence[ConfiguredPlugin],
    X: FeatureMatrix,
    y: Array,
    columns: Columns,
    *,
    task_kind: str,
    tuning: TuningConfig,
    seed: int,
) -> tuple[FittedSelection, FeatureMatrix]:
    """Fit each selector on the output of the previous one.

    Parameters
    ----------
    chain : sequence of ConfiguredPlugin
        The selectors. An empty chain keeps every column.
    X : ndarray or sparse array of shape (n_samples, n_features)
        Preprocessed training data.
    y : ndarray of shape (n_samples,)
        Encoded outcomes.
    columns : Columns
        Metadata of the columns of `X`.
    task_kind : str
        Name of the task kind.
    tuning : TuningConfig
        Supplies `max_genes`. A per-block selector has its own share.
    seed : int
        Seed of the split, from which each selector's seed is derived.

    Returns
    -------
    selection : FittedSelection
    X_selected : ndarray or sparse array of shape (n_samples, n_outputs)

    Raises
    ------
    UnsuitableError
        If the selection depends on more than `max_genes` genes.
    PluginError
        If a fitted selector exposes neither a column order nor components.
    """
    selection = FittedSelection((), columns, columns, np.arange(len(columns)))
    max_genes = tuning.max_genes
    if chain and isinstance(chain[-1], BlockSelector):
        max_genes = chain[-1].max_genes
    if max_genes == 0:
        raise UnsuitableError(
            f"Its blocks need more than max_genes={tuning.max_genes} genes in total "
            f"(--max-genes {tuning.max_genes})."
        )
    for position, step in enumerate(chain, start=1):
        if not len(selection.columns):
            break
        selector = step.create_instance(task_kind)
        set_random_state(selector, derive_seed(seed, step.plugin.name))
        is_last = position == len(chain)
        size, tunable = _set_output_size(selector, X.shape[1], max_genes, is_last=is_last)
        accepts_sparse = step.get_factory(task_kind).sparse
        fit_with_columns(selector, X if accepts_sparse else to_dense(X), y, selection.columns)
        selection = _append_stage(selection, selector, size, tunable)
        X = selection.stages[-1].transform(X)
    _check_gene_count(selection, max_genes, tuning)
    return selection, X


def get_size_parameter(chain: Sequence[ConfiguredPlugin]) -> str:
    """Name the trial parameter for the number of columns that a chain keeps.

    Parameters
    ----------
    chain : sequence of ConfiguredPlugin
        At least one selector.

    Returns
    -------
    str
        "selector.k", or "selector.k.BLOCK" for a per-block selector.
    """
    last = chain[-1]
    return f"{SIZE_PARAMETER}.{last.block}" if isinstance(last, BlockSelector) else SIZE_PARAMETER


def _set_output_size(
    selector: Any, n_features: int, max_genes: int | None, *, is_last: bool
) -> tuple[int | None, bool]:
    """Set the selector's `k`. Return the output size, if known, and whether it is tuned."""
    if has_tunable_size(selector):
        limit = (max_genes or MAX_SELECTED_COLUMNS) if is_last else INTERMEDIATE_COLUMNS
        selector.k = min(n_features, limit)
        return selector.k, is_last
    k = getattr(selector, "k", False)
    if is_last and k is None:
        selector.k = max_genes
    return (k if isinstance(k, int) and k else None), False


def _append_stage(
    previous: FittedSelection, selector: Any, size: int | None, tunable: bool
) -> FittedSelection:
    source, loadings, scores = previous.source_indices, previous.loadings, None
    if (selected := _get_selected_indices(selector, len(previous.columns))) is not None:
        order = selected[:size]
        stage, columns = SelectionStage(order, None, len(order)), previous.columns[order]
        source, loadings = (source[order], None) if loadings is None else (source, loadings[order])
        if np.shape(getattr(selector, "scores_", ())) == (len(previous.columns),):
            all_scores = np.asarray(selector.scores_, dtype=float)
            dropped_scores = np.delete(all_scores, order)
            best_dropped = np.fmax.reduce(dropped_scores) if len(dropped_scores) else np.nan
            scores = np.append(all_scores[order], best_dropped)
    elif hasattr(selector, "components_"):
        components = np.asarray(selector.components_)[:size]
        stage = SelectionStage(None, selector, len(components))
        variance_ratio = getattr(selector, "explained_variance_ratio_", np.ones(len(components)))
        components = components * variance_ratio[: len(components), None]
        loadings = components if loadings is None else components @ loadings
        names = [f"component {index + 1}" for index in range(len(components))]
        columns = Columns.of(names, block="components", kind="continuous")
    else:
        raise PluginError(
            "A fitted selector must have `order_` or `components_`, or be a scikit-learn selector."
        )
    stages = (*previous.stages, stage)
    return FittedSelection(
        stages, columns, previous.input_columns, source, loadings, scores, tunable
    )


def _get_selected_indices(selector: Any, n_features: int) -> Array | None:
    """Return the indices of the columns that a selector keeps, or None for a projection."""
    if hasattr(selector, "order_"):
        return np.asarray(selector.order_, dtype=np.intp)
    if hasattr(selector, "components_") or not hasattr(selector, "get_feature_names_out"):
        return None
    # A scikit-learn Pipeline of scalers and selectors exposes only its output feature names.
    index_by_name = {f"x{index}": index for index in range(n_features)}
    names = selector.get_feature_names_out(list(index_by_name))
    if not set(names) <= set(index_by_name):
        return None
    return np.array([index_by_name[name] for name in names], np.intp)


def _check_gene_count(
    selection: FittedSelection, max_genes: int | None, tuning: TuningConfig
) -> None:
    if max_genes is None:
        return
    genes = selection.input_columns.gene[selection.source_indices]
    if (genes == "").any() or len(set(genes)) > max_genes:
        raise UnsuitableError(
            f"Its features depend on more than max_genes={tuning.max_genes} genes "
            f"(--max-genes {tuning.max_genes})."
        )
