"""The LUAD study's protocol: a panel of 68 genes, with training on TCGA and testing on Broad.

Its scaling and development set differ from a sweep's, so it does not use `fit_pipeline`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from optuna.trial import FixedTrial

from oncobench.algorithms.training_data import TrainingData
from oncobench.arrays import Array
from oncobench.cohort import MUTATIONS, Cohort
from oncobench.cohort.features import to_dense
from oncobench.pipeline.config import TuningConfig
from oncobench.pipeline.estimators import EstimatorFitter
from oncobench.pipeline.fitted import FittedBranch, FittedPipeline, FittedScaler, stack_outputs
from oncobench.pipeline.preprocessing import fit_preprocessor
from oncobench.pipeline.selection import FittedSelection, fit_selection
from oncobench.plugins.candidate import Candidate
from oncobench.readers import published_table
from oncobench.studies.luad.published import DEVELOPMENT_SET_SIZE
from oncobench.studies.runner import StudyContext
from oncobench.tasks import Task, derive_seed


@dataclass(frozen=True, eq=False)
class StagedCohort:
    """The patients that the study includes.

    Attributes
    ----------
    cohort : Cohort
        Their mutations.
    task : Task
        The stage classification task.
    y : ndarray of shape (n_patients,)
        0 for stage I, and 1 for stages II to IV.
    """

    cohort: Cohort
    task: Task
    y: Array


@dataclass(frozen=True, eq=False)
class HoldoutResult:
    """A candidate's accuracy on its training set and on Broad, and its fitted selectors."""

    training_accuracy: float
    test_accuracy: float
    selection: FittedSelection


@dataclass(frozen=True, eq=False)
class RestartResults:
    """The results of training the 4-layer network from several random initializations.

    Attributes
    ----------
    training_accuracy, development_accuracy, test_accuracy : ndarray of shape (n_restarts,)
        Accuracy of each restart.
    risk_score : ndarray of shape (n_test_patients,)
        The best restart's predicted probabilities of stages II to IV.
    paths : list of dict
        The best restart's paths from `GeneNet.explain`, with each feature's number of "carriers".
    """

    training_accuracy: Array
    development_accuracy: Array
    test_accuracy: Array
    risk_score: Array
    paths: list[dict[str, Any]]

    @property
    def best_index(self) -> int:
        """Index of the restart with the highest test accuracy."""
        return _find_best_restart(self.training_accuracy, self.test_accuracy)


def select_staged_patients(context: StudyContext) -> StagedCohort:
    """Exclude stages I to III that have no substage letter, as the author's code does.

    Parameters
    ----------
    context : StudyContext
        The stage task of the TCGA or Broad cohort.

    Returns
    -------
    StagedCohort
    """
    table, problem = published_table("nsclc_survival.rda"), context.problem
    excluded_ids = table.loc[table["STAGE"].isin(["I", "II", "III"]), "CASE_ID"].str[:12]
    is_included = ~problem.patients.isin(excluded_ids)
    cohort = context.cohort.view(problem.patients[is_included], [MUTATIONS])
    return StagedCohort(cohort, problem.task, problem.y[is_included])


def fit_and_test(
    tcga: StagedCohort, broad: StagedCohort, candidate: Candidate, seed: int
) -> HoldoutResult:
    """Fit a candidate on TCGA and score it on Broad.

    Parameters
    ----------
    tcga, broad : StagedCohort
        The training and test sets. An MLP is trained without the development set.
    candidate : Candidate
        An omics-only candidate with fixed hyperparameters.
    seed : int
        Random seed.

    Returns
    -------
    HoldoutResult
    """
    kind = tcga.task.kind
    featurizers = [step.create_instance(kind) for step in candidate.omics]
    preprocessor, X = fit_preprocessor(featurizers, tcga.cohort, tcga.y)
    selection, X_selected = fit_selection(
        candidate.selectors,
        X,
        tcga.y,
        preprocessor.columns,
        task_kind=kind,
        tuning=TuningConfig(),
        seed=seed,
    )
    X_train = stack_outputs([X_selected], len(tcga.y))
    # The study standardizes before PCA only, so components keep their variances.
    scaler = FittedScaler.from_training_data(X_train, raw=selection.loadings is not None)
    X_train = np.ascontiguousarray(scaler.scale_in_place(X_train))
    train = TrainingData(X_train, tcga.y, selection.columns)
    if candidate.model.plugin.name == "mlp":
        train, _ = _split_development_set(train, seed)
    (estimator,) = EstimatorFitter(candidate.model, kind, seed).fit_estimators(
        FixedTrial({}), [train]
    )
    branch = FittedBranch(preprocessor, selection.stages)
    pipeline = FittedPipeline(tcga.task, (branch,), scaler, estimator, calibration={})
    test_accuracy = estimator.score(pipeline.transform(broad.cohort), broad.y)
    return HoldoutResult(estimator.score(train.X, train.y), test_accuracy, selection)


def get_pca_components(selection: FittedSelection) -> Array:
    """Return the principal axes of a selector chain that ends in PCA.

    Parameters
    ----------
    selection : FittedSelection
        The fitted chain.

    Returns
    -------
    ndarray of shape (n_components, n_features)
        Unit vectors, unlike `selection.loadings`, which are weighted by variance.
    """
    return selection.stages[-1].projection.components_


def train_restarts(
    tcga: StagedCohort, broad: StagedCohort, candidate: Candidate, n_restarts: int, seed: int
) -> RestartResults:
    """Train several networks with the same development set and batch order.

    Parameters
    ----------
    tcga, broad : StagedCohort
        The training and test sets.
    candidate : Candidate
        The 4-layer network, with one featurizer and fixed hyperparameters.
    n_restarts : int
        Number of random initializations.
    seed : int
        Seed of the development set, the batch order and the initializations.

    Returns
    -------
    RestartResults
    """
    featurizer = candidate.omics[0].create_instance(tcga.task.kind).fit(tcga.cohort, tcga.y)
    features = featurizer.transform(tcga.cohort)
    X_raw, X_test_raw = (
        to_dense(features.values),
        to_dense(featurizer.transform(broad.cohort).values),
    )
    # The author's code scales all features by one global mean and standard deviation.
    X, X_test = ((raw.astype(float) - X_raw.mean()) / X_raw.std() for raw in (X_raw, X_test_raw))
    train, development = _split_development_set(TrainingData(X, tcga.y, features.columns), seed)
    fitter = EstimatorFitter(candidate.model, tcga.task.kind, seed)
    network = fitter.create_estimator(FixedTrial({})).set_params(restarts=n_restarts)
    network.fit(train.X, train.y, train.columns)
    training_accuracy, development_accuracy, test_accuracy = (
        (network.predict_member_proba(data.X).argmax(axis=2) == data.y).mean(axis=1)
        for data in (train, development, TrainingData(X_test, broad.y, features.columns))
    )

    best_index = _find_best_restart(training_accuracy, test_accuracy)
    network.weights_ = [weight[[best_index]] for weight in network.weights_]
    network.biases_ = [bias[[best_index]] for bias in network.biases_]
    carrier_counts = dict(zip(features.columns.name, np.count_nonzero(X_raw, axis=0), strict=True))
    # The weight of a feature without carriers holds no information about its gene.
    paths = [
        path | {"carriers": carrier_counts[path["column"]]}
        for path in network.explain(X.shape[1])["paths"]
        if carrier_counts[path["column"]]
    ]
    risk_score = network.predict_proba(X_test)[:, 1]
    return RestartResults(training_accuracy, development_accuracy, test_accuracy, risk_score, paths)


def concatenate_restarts(draws: Sequence[RestartResults]) -> RestartResults:
    """Merge the restarts of several development sets.

    Parameters
    ----------
    draws : sequence of RestartResults
        One result of `train_restarts` per development set.

    Returns
    -------
    RestartResults
        With the risk scores and paths of the best restart overall.
    """
    best_draw_index = _find_best_restart(
        np.array([draw.training_accuracy[draw.best_index] for draw in draws]),
        np.array([draw.test_accuracy[draw.best_index] for draw in draws]),
    )
    return replace(
        draws[best_draw_index],
        training_accuracy=np.concatenate([draw.training_accuracy for draw in draws]),
        development_accuracy=np.concatenate([draw.development_accuracy for draw in draws]),
        test_accuracy=np.concatenate([draw.test_accuracy for draw in draws]),
    )


def _find_best_restart(training_accuracy: Array, test_accuracy: Array) -> int:
    """Maximize test accuracy, with ties broken by training accuracy as in the author's code."""
    return int(np.lexsort((training_accuracy, test_accuracy))[-1])


def _split_development_set(data: TrainingData, seed: int) -> tuple[TrainingData, TrainingData]:
    """Split at random into a training set and a development set."""
    order = np.random.default_rng(derive_seed(seed, "development")).permutation(len(data.y))
    train, development = (
        TrainingData(data.X[indices], data.y[indices], data.columns)
        for indices in (order[DEVELOPMENT_SET_SIZE:], order[:DEVELOPMENT_SET_SIZE])
    )
    return train, development
