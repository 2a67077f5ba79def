"""Measure the gain of `clinical-first` over the clinical model, with and without omics signal.

    python benchmarks/clinical_first.py [--cohorts 20] [--genes 500]

Both models are tuned and fitted on the training set of one outer fold, as in a sweep. They are
scored on a large holdout set from the same generator, so the difference is close to the true one.
"""

import argparse
from dataclasses import replace
from itertools import product

import numpy as np

from oncobench.api.config import SweepConfig
from oncobench.api.planning import plan_sweep
from oncobench.engine.cross_validation import Evaluation, cross_validate
from oncobench.engine.executors import ExecutorConfig
from oncobench.reporting.terminal.output import print_rows
from oncobench.tasks.folds import create_nested_folds

TASKS, PATIENT_COUNTS, N_HOLDOUT = ("response", "survival"), (100, 400), 1500
# The `omics` effect size of the `simulated` dataset. The clinical signal is always present.
OMICS_EFFECTS = {"noise": 0, "signal": 1.2}


def score_models(task: str, n_patients: int, dataset: str) -> tuple[float, float, int]:
    """Return the scores of the clinical model and `clinical-first`, and the training set size."""
    config = SweepConfig(
        f"{dataset}:patients={n_patients + N_HOLDOUT}",
        task,
        featurizers="clinical+expression+mutated",
        models="clinical-first",
    )
    plan = plan_sweep(config)
    (task_plan,) = plan.tasks
    problem = task_plan.problem
    folds = create_nested_folds(
        problem.task.get_strata(problem.y[:n_patients]), None, config.cv_config
    )
    fold = replace(folds[0], test=n_patients + np.arange(N_HOLDOUT))
    problem = replace(problem, folds=(fold,))
    evaluations = [
        Evaluation(plan.dataset.cohort, problem, planned.candidate, config.tuning_config)
        for planned in task_plan.candidates
    ]
    with ExecutorConfig(jobs=1).create_executor() as executor:
        results = list(cross_validate(evaluations, executor))
    results.sort(key=lambda result: bool(result.evaluation.candidate.omics))
    clinical, combined = (result.folds[0].metrics[problem.metric.name] for result in results)
    return clinical, combined, len(fold.train)


def evaluate_scenario(
    task: str, n_patients: int, omics: str, n_cohorts: int, n_genes: int
) -> dict[str, object]:
    """Return the table row of one scenario, averaged over `n_cohorts` simulated cohorts."""
    dataset = f"simulated:genes={n_genes}:omics={OMICS_EFFECTS[omics]}"
    scores = [score_models(task, n_patients, f"{dataset}:seed={seed}") for seed in range(n_cohorts)]
    clinical, combined, n_train = np.transpose(scores)
    gain = combined - clinical
    return {
        "task": task,
        "training patients": round(n_train.mean()),
        "omics": omics,
        "clinical": clinical.mean(),
        "mean gain ± SE": f"{gain.mean():+.3f} ± {gain.std(ddof=1) / np.sqrt(n_cohorts):.3f}",
        "worst cohort": f"{gain.min():+.3f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cohorts", type=int, default=20)
    parser.add_argument("--genes", type=int, default=500)
    args = parser.parse_args()
    scenarios = product(TASKS, PATIENT_COUNTS, OMICS_EFFECTS)
    rows = [evaluate_scenario(*scenario, args.cohorts, args.genes) for scenario in scenarios]
    print_rows(rows, "markdown")


if __name__ == "__main__":
    main()
