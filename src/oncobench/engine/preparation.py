"""The first stage: featurize and rank each training set once, for all models and trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from oncobench.arrays import Array
from oncobench.cohort import Cohort, Columns
from oncobench.cohort.availability import add_availability, get_availability_mask
from oncobench.pipeline.config import TuningConfig
from oncobench.pipeline.design import SplitMatrices
from oncobench.pipeline.fitted import FittedBranch, concatenate_columns, get_omics_columns
from oncobench.pipeline.preprocessing import fit_preprocessor
from oncobench.pipeline.selection import FittedSelection, fit_selection, get_size_parameter
from oncobench.plugins.branches import BlockSelector
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.tasks import OuterFold, Problem, Split, derive_seed

# A block that fewer training patients have is left out of that split.
MIN_BLOCK_PATIENTS = 10

# A chain of selectors, and the models that will read its output.
type ChainRequest = tuple[Sequence[ConfiguredPlugin], Sequence[ConfiguredPlugin]]


@dataclass(frozen=True, eq=False)
class PreparedBranch:
    """The cached outputs of one branch on an outer fold and its inner splits.

    Parameters
    ----------
    outer : SplitMatrices
    selection : FittedSelection
        Provenance of the outer split's selected columns, without its stages.
    inner : list of SplitMatrices
        One per inner split. Empty if no model needs tuning or calibration.
    directions : ndarray of shape (n_features,), optional
        Sign of each selector input's association with the outcome in the training set. Reported
        only.
    carrier_counts : ndarray of shape (n_features,), optional
        Number of patients with a value >= 1 in each selector input. Reported only.
    fitted : FittedBranch, optional
        The outer split's fitted steps. Cross-validation omits them, because they may be large or
        unpicklable and `outer.test` already holds their output.
    """

    outer: SplitMatrices
    selection: FittedSelection
    inner: list[SplitMatrices] = field(default_factory=list)
    directions: Array | None = None
    carrier_counts: Array | None = None
    fitted: FittedBranch | None = None

    @property
    def is_selective(self) -> bool:
        """Whether the selectors drop, rank or project columns."""
        selection = self.selection
        return (
            selection.loadings is not None
            or selection.scores is not None
            or selection.tunable
            or len(selection.source_indices) < len(selection.input_columns)
        )


class FeaturizedSplit:
    """One split with fitted featurizers. Its test patients are passed only to `transform`.

    Each featurizer is fitted on the training patients who have its blocks, and the selectors on
    those who have any block of their input.

    Parameters
    ----------
    cohort : Cohort
    problem : Problem
    split : Split
        Indices into `problem.patients`. The test set may be empty.
    featurizers : sequence of ConfiguredPlugin
    """

    def __init__(
        self,
        cohort: Cohort,
        problem: Problem,
        split: Split,
        featurizers: Sequence[ConfiguredPlugin],
    ) -> None:
        self._task, self._y_train = problem.task, problem.y[split.train]
        blocks = [tuple(step.get_factory(self._task.kind).blocks) for step in featurizers]
        train, test = (
            _create_view(cohort, problem, indices, {name for names in blocks for name in names})
            for indices in (split.train, split.test)
        )
        masks = [get_availability_mask(train, names) for names in blocks]
        instances = [
            step.create_instance(self._task.kind) if self._can_fit(mask) else None
            for step, mask in zip(featurizers, masks, strict=True)
        ]
        self._preprocessor, self._X_train = fit_preprocessor(
            instances, train, self._y_train, blocks
        )
        self._X_test = self._preprocessor.transform(test) if len(split.test) else self._X_train[:0]
        # The index of the featurizer of each omics column.
        sources = np.repeat(np.arange(len(blocks)), self._preprocessor.widths)
        sources = sources[self._preprocessor.column_indices[self._preprocessor.n_clinical :]]
        self._coverage = np.mean(masks, axis=1)[sources]
        self._selection_mask = np.array(masks)[np.unique(sources)].any(axis=0)
        n_absent = [
            (~mask).sum() + (~get_availability_mask(test, names)).sum()
            for mask, names in zip(masks, blocks, strict=True)
        ]
        self._absent_counts = np.array(n_absent)[sources]

    def _can_fit(self, mask: Array) -> bool:
        """Check whether enough training patients, with different outcomes, have a block."""
        return bool(
            mask.all()
            or (
                mask.sum() >= MIN_BLOCK_PATIENTS
                and self._task.compute_residuals(self._y_train[mask]).any()
            )
        )

    def select_features(
        self, chain: Sequence[ConfiguredPlugin], tuning: TuningConfig, seed: int
    ) -> tuple[SplitMatrices, FittedSelection]:
        """Fit a chain of selectors on the training set, and transform both sets.

        Parameters
        ----------
        chain : sequence of ConfiguredPlugin
        tuning : TuningConfig
        seed : int
            Seed of the split.

        Returns
        -------
        matrices : SplitMatrices
        selection : FittedSelection
        """
        n_clinical, columns = self._preprocessor.n_clinical, self._preprocessor.columns
        X, mask = get_omics_columns(self._X_train, n_clinical), self._selection_mask
        selection, X_selected = fit_selection(
            chain,
            X if mask.all() else X[np.flatnonzero(mask)],
            self._y_train[mask],
            columns[n_clinical:],
            task_kind=self._task.kind,
            tuning=tuning,
            seed=seed,
        )
        X_selected = X_selected if mask.all() else selection.transform(X)
        X_train = concatenate_columns(self._X_train, n_clinical, X_selected)
        branch = FittedBranch(self._preprocessor, selection.stages)
        X_test = branch.select_features(self._X_test) if self._X_test.shape[0] else X_train[:0]
        if selection.loadings is None:
            coverage = self._coverage[selection.source_indices]
        else:
            coverage = np.full(len(selection.columns), mask.mean())
        matrices = SplitMatrices(
            X_train,
            X_test,
            Columns.join([columns[:n_clinical], selection.columns]),
            n_clinical,
            size_parameter=get_size_parameter(chain) if selection.tunable else None,
            coverage=np.concatenate([np.ones(n_clinical), coverage]),
            omits_block=any(featurizer is None for featurizer in self._preprocessor.featurizers),
        )
        return matrices, selection

    def _create_prepared_branch(
        self, outer: SplitMatrices, selection: FittedSelection, *, keep_fitted: bool
    ) -> PreparedBranch:
        fitted = FittedBranch(self._preprocessor, selection.stages) if keep_fitted else None
        prepared = PreparedBranch(outer, replace(selection, stages=()), fitted=fitted)
        X_train, X_test = (
            get_omics_columns(X, outer.n_clinical) for X in (self._X_train, self._X_test)
        )
        directions = np.sign(
            self._task.compute_residuals(self._y_train).astype(X_train.dtype) @ X_train
        )
        counts = None
        if (selection.input_columns.kind != "continuous").any():
            # A patient who lacks the block holds the mean, and is no carrier.
            n_imputed = self._absent_counts * (self._preprocessor.means[outer.n_clinical :] >= 1)
            counts = (X_train >= 1).sum(axis=0) + (X_test >= 1).sum(axis=0) - n_imputed
        return replace(prepared, directions=directions, carrier_counts=counts)


def _create_view(cohort: Cohort, problem: Problem, indices: Array, blocks: set[str]) -> Cohort:
    """Create the input of a branch. One without omics learns who has each incomplete block."""
    view = cohort.view(problem.patients[indices], blocks, problem.withheld)
    return view if view.blocks else add_availability(view, cohort, problem.incomplete_blocks)


def prepare_fold(
    cohort: Cohort,
    problem: Problem,
    fold: OuterFold,
    featurizers: Sequence[ConfiguredPlugin],
    requests: Mapping[str, ChainRequest],
    tuning: TuningConfig,
    *,
    keep_fitted: bool = False,
) -> dict[str, PreparedBranch | Exception]:
    """Featurize an outer fold and its inner splits, and fit each selector chain on each.

    Parameters
    ----------
    cohort : Cohort
    problem : Problem
    fold : OuterFold
    featurizers : sequence of ConfiguredPlugin
        Shared by all chains.
    requests : mapping of str to (selectors, models)
        By chain name. A chain's inner splits are skipped if none of its models needs them.
    tuning : TuningConfig
    keep_fitted : bool, default=False
        Whether to set `PreparedBranch.fitted`.

    Returns
    -------
    dict of str to PreparedBranch or Exception
        By chain name. A selector's exception affects only its own chain.
    """
    prepared: dict[str, PreparedBranch] = {}
    errors: dict[str, Exception] = {}
    pending = dict(requests)
    for split_index, split in enumerate((fold, *fold.inner)):
        if not pending:
            break
        featurized = FeaturizedSplit(cohort, problem, split, featurizers)
        seed = derive_split_seed(problem, fold, split_index)
        for name, (selectors, models) in list(pending.items()):
            try:
                matrices, selection = featurized.select_features(selectors, tuning, seed)
            except Exception as error:
                errors[name] = error
                del pending[name]
                continue
            if split is not fold:
                prepared[name].inner.append(matrices)
                continue
            prepared[name] = featurized._create_prepared_branch(
                matrices, selection, keep_fitted=keep_fitted
            )
            # A clinical or per-block branch may be combined with another whose size is tuned.
            is_partial = not selectors or isinstance(selectors[-1], BlockSelector)
            may_tune_size = is_partial or selection.tunable
            if not may_tune_size and not any(_is_tuned(model, problem) for model in models):
                del pending[name]
        # Free this split's copy of the data before allocating the next.
        del featurized
    return prepared | errors


def derive_split_seed(problem: Problem, fold: OuterFold, split_index: int) -> int:
    """Derive the seed of one split of an outer fold.

    Parameters
    ----------
    problem : Problem
    fold : OuterFold
    split_index : int
        0 for the outer split, and from 1 for the inner splits.

    Returns
    -------
    int
    """
    return derive_seed(problem.cv.seed, fold.repeat, fold.index, split_index)


def _is_tuned(model: ConfiguredPlugin, problem: Problem) -> bool:
    """Return whether a model needs inner splits, for hyperparameters or for calibration."""
    try:
        estimator, has_parameters = model.create_model_factory(problem.task.kind).probe_model()
    except Exception:
        return True  # The second stage reports the error, for this model only.
    return has_parameters or problem.task.needs_calibration(estimator)
