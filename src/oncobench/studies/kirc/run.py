"""Every arm of the KIRC study, under its published protocol and under nested cross-validation."""

from dataclasses import dataclass
from typing import NamedTuple

from oncobench.api.config import SweepConfig
from oncobench.api.subtypes import SubtypeResult, subtypes
from oncobench.experiments.audit import create_shuffled_problem
from oncobench.studies.kirc.protocol import (
    ErrorCurves,
    LeaveOneOutResult,
    compute_error_curves,
    select_then_score,
)
from oncobench.studies.kirc.published import MICROARRAY, MUTATIONS, NAIVE_BAYES, NETWORK, SVM, TREE
from oncobench.studies.runner import (
    CandidateSpec,
    FunctionCall,
    NestedEstimate,
    StudyContext,
    StudyRunner,
)

# The dataset and featurizer of each cohort.
COHORTS = {MUTATIONS: ("kirc", "mutated"), MICROARRAY: ("kirc-microarray", "expression")}
LOGISTIC, RIDGE = "logistic", "regularized logistic"
# The study states no hyperparameters, so its protocol runs with these conventional values.
MODEL_SPECS = {
    NAIVE_BAYES: "naive-bayes:alpha=1",
    TREE: "tree:max_depth=1000:min_samples_leaf=1",
    SVM: "linear-svm:C=1",
    NETWORK: "mlp:hidden=16:decay=0.4",
    LOGISTIC: "logistic:C=inf",
    RIDGE: "logistic:C=1",
}
FORWARD_SELECTORS = {NAIVE_BAYES: "forward-nb", SVM: "forward-svm"}
ALL_GENES, FORWARD, CLINICAL, MRMR = "all genes", "forward search", "clinical only", "mRMR"
# The study's panel sizes are unknown. mRMR keeps about as many genes as its forward searches did.
_RANKED_GENE_COUNTS = {"top 10": 10, "top 50": 50}
_CURVE_GENE_COUNT = 100
_MRMR_GENE_COUNT = 40


class KircArm(NamedTuple):
    """A combination of gene selection method and model, by display name."""

    selection: str
    model: str


RANKED_ARMS = [
    KircArm(selection, model)
    for model in (SVM, NAIVE_BAYES, LOGISTIC, RIDGE)
    for selection in _RANKED_GENE_COUNTS
]


@dataclass(frozen=True)
class KircBudget:
    """The computational budget of the KIRC study.

    Attributes
    ----------
    n_all_gene_folds : int or None
        Number of stratified folds that replace leave-one-out in the arms without selection.
    n_outer_folds, n_inner_folds, n_trials : int
        Settings of the nested runs.
    n_permutations : int
        Number of label permutations of each forward search.
    n_resamples : int
        Number of resamples for cluster stability.
    """

    n_all_gene_folds: int | None = None
    n_outer_folds: int = SweepConfig.outer
    n_inner_folds: int = SweepConfig.inner
    n_trials: int = SweepConfig.trials
    n_permutations: int = 10
    n_resamples: int = 20

    @property
    def quick_notice(self) -> str:
        """A description of the differences from the full budget, or "" if there are none."""
        full = FULL_BUDGET
        if self == full:
            return ""
        return (
            f"Quick run: {self.n_all_gene_folds} folds instead of leave-one-out on all genes; "
            f"nested runs with {self.n_outer_folds} × {self.n_inner_folds} folds and "
            f"{self.n_trials} trials instead of {full.n_outer_folds} × {full.n_inner_folds} and "
            f"{full.n_trials}; {self.n_permutations} of {full.n_permutations} permutations; "
            f"{self.n_resamples} of {full.n_resamples} resamples of the clusters. Every gene is "
            "still used."
        )


FULL_BUDGET = KircBudget()
QUICK_BUDGET = KircBudget(
    n_all_gene_folds=5,
    n_outer_folds=3,
    n_inner_folds=2,
    n_trials=3,
    n_permutations=2,
    n_resamples=3,
)


@dataclass(frozen=True, eq=False)
class KircResults:
    """The results on one cohort.

    Attributes
    ----------
    reproduced : dict of KircArm to LeaveOneOutResult
        Results under the study's protocol.
    permuted_accuracies : dict of str to list of float
        For each model's forward search, the protocol's accuracies on permuted labels.
    nested : dict of KircArm to NestedEstimate
        Results under nested cross-validation.
    """

    context: StudyContext
    reproduced: dict[KircArm, LeaveOneOutResult]
    permuted_accuracies: dict[str, list[float]]
    nested: dict[KircArm, NestedEstimate]
    error_curves: ErrorCurves
    subtypes: SubtypeResult


def run_study(budget: KircBudget, seed: int, runner: StudyRunner) -> dict[str, KircResults]:
    """Run every arm on both cohorts.

    Parameters
    ----------
    budget : KircBudget
        Numbers of folds, trials, permutations and resamples.
    seed : int
        Random seed.
    runner : StudyRunner
        Executes the work.

    Returns
    -------
    dict of str to KircResults
        Keyed like `COHORTS`.
    """
    return {cohort_name: _run_cohort(cohort_name, budget, seed, runner) for cohort_name in COHORTS}


def get_protocol_specs(cohort_name: str) -> dict[KircArm, CandidateSpec]:
    """Return each arm's candidate under the study's protocol, with fixed hyperparameters.

    Parameters
    ----------
    cohort_name : str
        Key of `COHORTS`.

    Returns
    -------
    dict of KircArm to CandidateSpec
    """
    _, featurizer = COHORTS[cohort_name]
    selectors = {KircArm(ALL_GENES, model): "none" for model in (TREE, NETWORK, SVM, NAIVE_BAYES)}
    selectors |= {KircArm(FORWARD, model): name for model, name in FORWARD_SELECTORS.items()}
    if cohort_name == MICROARRAY:
        for arm in RANKED_ARMS:
            selectors[arm] = f"logistic-rank:k={_RANKED_GENE_COUNTS[arm.selection]}"
    else:
        selectors[KircArm(MRMR, NAIVE_BAYES)] = f"mrmr:k={_MRMR_GENE_COUNT}"
    specs = {
        arm: CandidateSpec(featurizer, selector, MODEL_SPECS[arm.model])
        for arm, selector in selectors.items()
    }
    for model in FORWARD_SELECTORS:
        specs[KircArm(CLINICAL, model)] = CandidateSpec("clinical", "none", MODEL_SPECS[model])
    return specs


def get_nested_specs(cohort_name: str) -> dict[KircArm, CandidateSpec]:
    """Return each arm's candidate for nested cross-validation.

    Models are tuned, except for unregularized logistic regression and after a forward search,
    which assumes fixed hyperparameters.

    Parameters
    ----------
    cohort_name : str
        Key of `COHORTS`.

    Returns
    -------
    dict of KircArm to CandidateSpec
    """
    specs = get_protocol_specs(cohort_name)
    return specs | {
        arm: spec._replace(model=spec.model.partition(":")[0])
        for arm, spec in specs.items()
        if arm.selection != FORWARD and arm.model != LOGISTIC
    }


def _run_cohort(name: str, budget: KircBudget, seed: int, runner: StudyRunner) -> KircResults:
    dataset, featurizer = COHORTS[name]
    config = SweepConfig(
        dataset,
        covariates=["stage", "grade"],
        outer=budget.n_outer_folds,
        inner=budget.n_inner_folds,
        trials=budget.n_trials,
        seed=seed,
    )
    context, specs = StudyContext.from_config(config, "vital-status"), get_protocol_specs(name)
    cohort, problem, permutations = context.cohort, context.problem, range(budget.n_permutations)
    calls: dict[object, FunctionCall] = {}
    for arm, spec in specs.items():
        n_splits = budget.n_all_gene_folds if arm.selection == ALL_GENES else None
        calls[arm] = select_then_score, cohort, problem, context.get_candidate(spec), n_splits
    for model in FORWARD_SELECTORS:
        candidate = context.get_candidate(specs[KircArm(FORWARD, model)])
        for index in permutations:
            permuted_problem = create_shuffled_problem(problem, index)
            calls[model, index] = select_then_score, cohort, permuted_problem, candidate
    ranking_selector = f"logistic-rank:k={_CURVE_GENE_COUNT}"
    curve_selector = FORWARD_SELECTORS[NAIVE_BAYES] if name == MUTATIONS else ranking_selector
    curve_spec = CandidateSpec(featurizer, curve_selector, MODEL_SPECS[NAIVE_BAYES])
    calls["curves"] = compute_error_curves, cohort, problem, context.get_candidate(curve_spec)
    calls["subtypes"] = _find_subtypes, dataset, budget.n_resamples, seed
    results = runner.run_functions(f"The study's protocol, {name}", calls)
    return KircResults(
        context=context,
        reproduced={arm: results[arm] for arm in specs},
        permuted_accuracies={
            model: [results[model, index].accuracy for index in permutations]
            for model in FORWARD_SELECTORS
        },
        nested=runner.run_nested_cv(f"Nested folds, {name}", context, get_nested_specs(name)),
        error_curves=results["curves"],
        subtypes=results["subtypes"],
    )


def _find_subtypes(dataset: str, n_resamples: int, seed: int) -> SubtypeResult:
    return subtypes(dataset, resamples=n_resamples, seed=seed)
