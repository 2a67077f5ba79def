"""Every arm of the LUAD study, under its published protocol and under nested cross-validation."""

from dataclasses import dataclass, replace
from itertools import product, starmap
from typing import NamedTuple

from oncobench.api.config import SweepConfig
from oncobench.studies.luad import published
from oncobench.studies.luad.protocol import (
    HoldoutResult,
    RestartResults,
    StagedCohort,
    fit_and_test,
    select_staged_patients,
    train_restarts,
)
from oncobench.studies.runner import (
    CandidateSpec,
    FunctionCall,
    NestedEstimate,
    StudyContext,
    StudyRunner,
)
from oncobench.tasks import derive_seed

FEATURIZERS = ("gene-counts", "effect-counts", "gene-effects")
_NB_RATIO = f"nb-ratio:k={published.NB_FEATURE_COUNT}"
_PCA = f"pca:variance={published.PCA_VARIANCE}"
REDUCTIONS = {"none": (), "NB": (_NB_RATIO,), "PCA": (_PCA,), "NB + PCA": (_NB_RATIO, _PCA)}
SVM, FORWARD = "SVM", "SVM, forward selection"
_HIDDEN_UNIT_COUNTS = {"network, 15 nodes": 15, "network, 50 nodes": 50}
CLASSIFIERS = (SVM, FORWARD, *_HIDDEN_UNIT_COUNTS)
_GENE_NET = "4-layer network"


class LuadArm(NamedTuple):
    """A combination of feature set, dimensionality reduction and classifier, by display name."""

    featurizer: str
    reduction: str
    classifier: str


ARMS = list(starmap(LuadArm, product(FEATURIZERS, REDUCTIONS, CLASSIFIERS)))


@dataclass(frozen=True)
class LuadBudget:
    """The computational budget of the LUAD study.

    Attributes
    ----------
    n_draws : int
        Number of random development sets.
    n_restarts : int
        Number of networks trained per development set.
    n_outer_folds, n_inner_folds : int
        Settings of the nested runs.
    max_forward_steps : int or None
        Limit on the steps of forward selection.
    n_epochs : int
        Training epochs of each network.
    """

    n_draws: int = 40
    n_restarts: int = 25
    n_outer_folds: int = SweepConfig.outer
    n_inner_folds: int = SweepConfig.inner
    max_forward_steps: int | None = None
    n_epochs: int = published.EPOCH_COUNT

    @property
    def quick_notice(self) -> str:
        """A description of the differences from the full budget, or "" if there are none."""
        full = FULL_BUDGET
        if self == full:
            return ""
        return (
            f"Quick run: {self.n_draws * self.n_restarts} restarts instead of "
            f"{full.n_draws * full.n_restarts:,}, {self.n_outer_folds} outer folds instead of "
            f"{full.n_outer_folds}, and forward selection ends after {self.max_forward_steps} "
            "steps. Every gene is still used."
        )


FULL_BUDGET = LuadBudget()
QUICK_BUDGET = LuadBudget(n_draws=4, n_outer_folds=3, n_inner_folds=2, max_forward_steps=5)


@dataclass(frozen=True, eq=False)
class LuadResults:
    """The results of the LUAD study.

    Attributes
    ----------
    context : StudyContext
        All staged TCGA patients, on which the nested runs are scored.
    tcga, broad : StagedCohort
        The training and test sets of the study's protocol.
    reproduced : dict of LuadArm to HoldoutResult
        Results under the study's protocol.
    draws : list of RestartResults
        The 4-layer network's restarts, per development set.
    nested : dict of LuadArm to NestedEstimate
        Results under nested cross-validation. `nested_gene_net` is the 4-layer network's.
    """

    context: StudyContext
    tcga: StagedCohort
    broad: StagedCohort
    reproduced: dict[LuadArm, HoldoutResult]
    draws: list[RestartResults]
    nested: dict[LuadArm, NestedEstimate]
    nested_gene_net: NestedEstimate


def run_study(budget: LuadBudget, seed: int, runner: StudyRunner) -> LuadResults:
    """Run every arm and the 4-layer network.

    Parameters
    ----------
    budget : LuadBudget
        Numbers of restarts, folds, steps and epochs.
    seed : int
        Random seed.
    runner : StudyRunner
        Executes the work.

    Returns
    -------
    LuadResults
    """
    config = SweepConfig("luad", outer=budget.n_outer_folds, inner=budget.n_inner_folds, seed=seed)
    context = StudyContext.from_config(config, "stage")
    broad_context = StudyContext.from_config(replace(config, dataset="luad-broad"), "stage")
    tcga, broad = select_staged_patients(context), select_staged_patients(broad_context)

    arm_calls: dict[LuadArm, FunctionCall] = {}
    for arm in ARMS:
        spec = _restrict_to_panel(get_arm_spec(arm, budget, nested=False))
        arm_calls[arm] = fit_and_test, tcga, broad, context.get_candidate(spec), seed
    reproduced = runner.run_functions("The study's grid", arm_calls)

    gene_net = context.get_candidate(_restrict_to_panel(get_gene_net_spec(budget)))
    restart_calls: dict[int, FunctionCall] = {}
    for index in range(budget.n_draws):
        draw_seed = derive_seed(seed, "draw", index)
        restart_calls[index] = train_restarts, tcga, broad, gene_net, budget.n_restarts, draw_seed
    draws = list(runner.run_functions("Restarts", restart_calls).values())

    specs: dict[object, CandidateSpec] = {
        arm: get_arm_spec(arm, budget, nested=True) for arm in ARMS
    }
    specs[_GENE_NET] = get_gene_net_spec(budget)
    nested = runner.run_nested_cv("Nested folds", context, specs)
    nested_arms = {arm: nested[arm] for arm in ARMS}
    return LuadResults(context, tcga, broad, reproduced, draws, nested_arms, nested[_GENE_NET])


def get_arm_spec(arm: LuadArm, budget: LuadBudget, *, nested: bool) -> CandidateSpec:
    """Return an arm's candidate, with the published hyperparameters.

    Parameters
    ----------
    arm : LuadArm
        The arm.
    budget : LuadBudget
        Gives the numbers of epochs and forward steps.
    nested : bool
        Whether the candidate is for nested cross-validation, which standardizes principal
        components as well as features.

    Returns
    -------
    CandidateSpec
    """
    selectors: tuple[str, ...] = REDUCTIONS[arm.reduction]
    model = f"svm:{published.SVM_OPTIONS}"
    if arm.classifier in _HIDDEN_UNIT_COUNTS:
        model = f"mlp:hidden={_HIDDEN_UNIT_COUNTS[arm.classifier]}:{_format_mlp_options(budget)}"
    elif arm.classifier == FORWARD:
        # Forward selection must scale the features as the final SVM does.
        standardize = nested or _PCA not in selectors
        options = f"kernel=rbf:{published.SVM_OPTIONS}:stop=decline:standardise={standardize}"
        step_limit = f":k={budget.max_forward_steps}" if budget.max_forward_steps else ""
        selectors = (*selectors, f"forward-svm:{options}{step_limit}")
    return CandidateSpec(arm.featurizer, "/".join(selectors) or "none", model)


def get_gene_net_spec(budget: LuadBudget) -> CandidateSpec:
    """Return the candidate of the study's 4-layer network.

    Parameters
    ----------
    budget : LuadBudget
        Gives the number of epochs.

    Returns
    -------
    CandidateSpec
    """
    model = f"gene-net:hidden=15:init=normal:{_format_mlp_options(budget)}"
    return CandidateSpec("gene-effects:binary=true", "none", model)


def _format_mlp_options(budget: LuadBudget) -> str:
    return f"{published.NETWORK_OPTIONS}:epochs={budget.n_epochs}"


def _restrict_to_panel(spec: CandidateSpec) -> CandidateSpec:
    return spec._replace(featurizer=f"{spec.featurizer}:genes={';'.join(published.PANEL)}")
