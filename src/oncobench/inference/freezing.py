"""Fitting of a pipeline, and derivation of the metadata that applying it to new data needs."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from oncobench.algorithms.models.cox import LinearHazardModel
from oncobench.algorithms.models.logistic import LinearLogOddsClassifier
from oncobench.arrays import Array
from oncobench.cohort import CLINICAL, Cohort, Mutations
from oncobench.cohort.availability import MissingBlockPolicy
from oncobench.cohort.blocks import to_text_index
from oncobench.engine.cross_validation import Evaluation
from oncobench.engine.refit import RefitResult, fit_pipeline
from oncobench.engine.stages import isolate_global_state
from oncobench.errors import OncobenchError, PluginError
from oncobench.estimators import LinearSVM
from oncobench.inference.block_schema import BlockSchema
from oncobench.inference.covariate_schema import CovariateSchema
from oncobench.inference.matrix_schema import MatrixSchema
from oncobench.inference.mutation_schema import MutationSchema
from oncobench.inference.pipeline import FrozenPipeline
from oncobench.persistence.disclosure import (
    check_levels_for_ids,
    find_disclosures,
    redact_rare_levels,
)
from oncobench.persistence.plugin_state import FittedComponent
from oncobench.pipeline.fitted import FittedPipeline
from oncobench.plugins.candidate import Branch, get_required_blocks
from oncobench.plugins.plugin import format_exception

# Weighting a feature of a nonlinear model costs one prediction of the training set. With more
# features than this, all weights are equal.
_MAX_WEIGHTED_FEATURES = 300


@dataclass(frozen=True, eq=False)
class FreezeResult:
    """The result of `freeze_pipeline`.

    Parameters
    ----------
    pipeline : FrozenPipeline
        The fitted pipeline with its block schemas.
    params : dict
        The tuned hyperparameters.
    components : list of FittedComponent
        Each fitted object with its plugin.
    disclosures : list of str
        A warning for each component that embeds training rows, or may.
    """

    pipeline: FrozenPipeline
    params: dict[str, Any]
    components: list[FittedComponent]
    disclosures: list[str]


def freeze_pipeline(
    evaluation: Evaluation,
    train_indices: Array | None = None,
    missing_blocks: MissingBlockPolicy = "drop",
) -> FreezeResult:
    """Tune and fit a candidate, and record what it requires of new data.

    Rare text levels are treated as missing, so that no fitted object holds them.

    Parameters
    ----------
    evaluation : Evaluation
        The cohort, problem, candidate and tuning budget.
    train_indices : ndarray of shape (n_train,), optional
        Indices into ``evaluation.problem.patients``. By default, all patients.
    missing_blocks : {"keep", "drop"}, default="drop"
        Whether the pipeline scores new patients who lack a block.

    Returns
    -------
    FreezeResult

    Raises
    ------
    PluginError
        If a plugin fails or stores patient ids.
    InputError
        If a covariate's level contains a patient id.
    """
    cohort, problem, candidate = evaluation.cohort, evaluation.problem, evaluation.candidate
    patients = problem.patients if train_indices is None else problem.patients[train_indices]
    covariates = cohort.view(patients, [CLINICAL], problem.withheld).clinical
    cohort = replace(cohort, clinical=redact_rare_levels(cohort.clinical, patients))
    refit = fit_pipeline(replace(evaluation, cohort=cohort), train_indices)
    try:
        with threadpool_limits(1), isolate_global_state(problem.cv.seed):
            column_weights = _compute_column_weights(refit.pipeline, refit.X_train)
    except OncobenchError:
        raise
    except Exception as error:
        raise PluginError(f"{candidate.name}: {format_exception(error)}") from error
    # The weights measure imputed input, and an availability indicator is never imputed.
    feature_weights = tuple(
        weights * bool(get_required_blocks(branch.featurizers, problem.task.kind))
        for branch, weights in zip(
            evaluation.branches, refit.compute_input_weights(column_weights), strict=True
        )
    )

    training_cohort = cohort.view(patients, [CLINICAL, *cohort.blocks], problem.withheld)
    redacted = covariates.columns[training_cohort.clinical.count() < covariates.count()]
    schemas = _infer_schemas(
        training_cohort, evaluation.branches, refit.pipeline, feature_weights, redacted
    )
    pipeline = FrozenPipeline(
        candidate.name,
        refit.pipeline,
        feature_weights,
        {schema.block: schema for schema in schemas},
        missing_blocks,
    )
    if CLINICAL in pipeline.schemas:
        check_levels_for_ids(covariates)
    components = _list_components(evaluation, refit)
    disclosures = find_disclosures(components, refit.X_train, patients)
    return FreezeResult(pipeline, refit.params, components, disclosures)


def _compute_column_weights(pipeline: FittedPipeline, X_train: Array) -> Array:
    """Compute the mean absolute change in score when each column is replaced by its mean."""
    task, estimator, means = pipeline.task, pipeline.estimator, X_train.mean(axis=0)
    if isinstance(estimator, LinearHazardModel | LinearLogOddsClassifier | LinearSVM):
        magnitudes = np.abs(np.atleast_2d(estimator.coef_)).mean(axis=0)
        return magnitudes * np.abs(X_train - means).mean(axis=0)
    if len(means) > _MAX_WEIGHTED_FEATURES:
        return np.ones(len(means))
    scores, weights = task.predict_scores(estimator, X_train.copy()), np.empty(len(means))
    for column, mean in enumerate(means):
        X_imputed = X_train.copy()
        X_imputed[:, column] = mean
        weights[column] = np.abs(task.predict_scores(estimator, X_imputed) - scores).mean()
    return weights


def _list_components(evaluation: Evaluation, refit: RefitResult) -> list[FittedComponent]:
    model = evaluation.candidate.model
    components = [FittedComponent(refit.pipeline.estimator, model, refit.params)]
    for branch, fitted in zip(evaluation.branches, refit.pipeline.branches, strict=True):
        pairs = zip(fitted.preprocessor.featurizers, branch.featurizers, strict=True)
        components += [FittedComponent(*pair) for pair in pairs if pair[0] is not None]
        # Leading rankers are folded into the preprocessor, so the stages are the chain's suffix.
        for stage, step in zip(reversed(fitted.stages), reversed(branch.selectors), strict=False):
            if stage.order is None:
                components.append(FittedComponent(stage.projection, step))
    return components


def _infer_schemas(
    cohort: Cohort,
    branches: Sequence[Branch],
    pipeline: FittedPipeline,
    feature_weights: Sequence[Array],
    redacted_names: Collection[str],
) -> Iterator[BlockSchema]:
    """Yield, in order of block name, the schema of the inputs behind features with any weight."""
    inputs: dict[str, set[str]] = {}
    opaque_blocks = set()
    for branch, fitted, weights in zip(branches, pipeline.branches, feature_weights, strict=True):
        used_columns = fitted.preprocessor.columns.name[weights > 0]
        featurizers = fitted.preprocessor.featurizers
        for step, featurizer in zip(branch.featurizers, featurizers, strict=True):
            blocks = () if featurizer is None else step.get_factory(pipeline.task.kind).blocks
            get_input_features = getattr(featurizer, "get_input_features", None)
            for block in blocks:
                if get_input_features and len(blocks) == 1:
                    inputs.setdefault(block, set()).update(get_input_features(used_columns))
                else:
                    inputs.setdefault(block, set()).update(_get_block_features(cohort, block))
                    opaque_blocks.add(block)
    for block in sorted(inputs):
        names, opaque = to_text_index(sorted(inputs[block])), block in opaque_blocks
        if block == CLINICAL:
            yield CovariateSchema.from_frame(cohort.clinical, names, opaque, redacted_names)
        elif isinstance(data := cohort.blocks[block], Mutations):
            yield MutationSchema.from_mutations(data, names, opaque)
        else:
            yield MatrixSchema.from_matrix(block, data, names, opaque)


def _get_block_features(cohort: Cohort, block: str) -> pd.Index:
    return cohort.clinical.columns if block == CLINICAL else cohort.blocks[block].features
