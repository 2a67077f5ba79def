"""Measure the error rates of the intervals and the verdict on simulated cohorts.

    python benchmarks/calibration.py run FILE --cohorts 100 --first-seed 1000
    python benchmarks/calibration.py table FILE

`run` cross-validates each cohort, applies a sweep's statistics, and appends one JSON line to FILE;
an interrupted run resumes. `table` summarizes FILE.

A fitted model's true score is its score on holdout patients from the same generator. They are
appended to each outer fold's test set, so no fit sees them, and are removed from the predictions.
"""

import argparse
import json
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from calibration_scenarios import Scenario, Simulation, list_scenarios

from oncobench import Dataset
from oncobench.arrays import Array
from oncobench.engine.cross_validation import Evaluation, cross_validate
from oncobench.engine.executors import ExecutorConfig
from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.candidate import Candidate
from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.grid import CandidateGrid
from oncobench.plugins.resolver import PluginResolver
from oncobench.reporting.terminal.output import print_rows
from oncobench.stats.added_value import compute_verdict
from oncobench.stats.paired_bootstrap import CandidatePredictions
from oncobench.stats.summary import Summarizer
from oncobench.storage.fold import FoldResult
from oncobench.tasks import CVConfig, Prediction, Problem, define_problem, get_task_kind

N_INNER_FOLDS, N_TRIALS = 3, 3
# The model of the candidate that has no selector.
ALL_FEATURES_MODEL = {"response": "linear-svm", "survival": "cox"}
TREE_MODEL = {"response": "xgboost", "survival": "xgboost-cox"}

type Record = dict[str, Any]


@cache
def get_resolver() -> PluginResolver:
    """Return a resolver of the built-in plugins, which reads each file once."""
    return PluginResolver(discover_plugins(()))


def create_candidates(scenario: Scenario, simulation: Simulation) -> list[Candidate]:
    """Return the flexible comparator, the linear one, and two to four omics candidates."""
    cohort = simulation.cohort
    kind = get_task_kind(cohort.outcomes[scenario.task].kind)
    grid = CandidateGrid(get_resolver(), Dataset(cohort), scenario.task)
    omics = ["expression", "mutated"] if "mutations" in cohort.blocks else ["expression"]
    combined = "+".join(["clinical", *omics])
    specs = [(name, kind.default_selector, kind.comparator) for name in (*omics, combined)]
    if scenario.family == "linear":
        specs.append((combined, "none", ALL_FEATURES_MODEL[scenario.task]))
    if scenario.setting == "missing-block-by-age":
        # Trees can infer who lacks the block from its imputed values, and model interactions.
        specs.append((combined, "none", TREE_MODEL[scenario.task]))
    comparators = grid.get_flexible_comparator(), grid.get_comparator()
    return [*filter(None, comparators), *(grid.get_candidate(*spec) for spec in specs)]


def cross_validate_cohort(
    scenario: Scenario, seed: int
) -> tuple[Problem, list[CandidatePredictions], dict[str, float]]:
    """Return one cohort's problem, its candidates' predictions and any known true scores."""
    simulation = scenario.simulate(scenario.task, seed)
    cohort, outcome = simulation.cohort, simulation.cohort.outcomes[scenario.task]
    n_patients = len(outcome.patients) - simulation.n_holdout
    sample = replace(cohort, outcomes={"task": outcome.subset(outcome.patients[:n_patients])})
    cv = CVConfig(inner=N_INNER_FOLDS, seed=seed)
    problem = define_problem(sample, "task", cohort.blocks, cv, missing_blocks="keep")
    task, y = problem.task, problem.task.encode(outcome.table)
    holdouts = np.array_split(np.arange(n_patients, len(y)), len(problem.folds))
    folds = [
        replace(fold, test=np.append(fold.test, holdouts[fold.index])) for fold in problem.folds
    ]
    extended_problem = replace(problem, patients=outcome.patients, y=y, folds=tuple(folds))
    evaluations = [
        Evaluation(cohort, extended_problem, candidate, TuningConfig(N_TRIALS))
        for candidate in create_candidates(scenario, simulation)
    ]
    with ExecutorConfig(jobs=1).create_executor() as executor:
        cv_results = {result.evaluation: result for result in cross_validate(evaluations, executor)}
    candidates, true_scores = [], {}
    for evaluation in evaluations:
        name, results, holdout_scores = evaluation.candidate.name, [], []
        for fold, result in zip(problem.folds, cv_results[evaluation].folds, strict=True):
            if result.prediction is None:
                raise RuntimeError(f"{name} failed in fold {fold.index}: {result.error}")
            n_test, y_train = len(fold.test), y[fold.train]
            test_output, holdout_output = np.split(result.prediction.score, [n_test])
            score = task.score(problem.metric, y_train, y[fold.test], test_output)
            prediction = Prediction(test_output, result.prediction.label[:n_test])
            metrics = dict.fromkeys(result.metrics, np.nan) | {problem.metric.name: score}
            results.append(FoldResult(0, fold.index, metrics=metrics, prediction=prediction))
            if simulation.n_holdout:
                y_holdout = y[holdouts[fold.index]]
                holdout_scores.append(
                    task.score(problem.metric, y_train, y_holdout, holdout_output)
                )
        candidates.append(CandidatePredictions(name, results, bool(evaluation.candidate.omics)))
        if holdout_scores or simulation.true_score is not None:
            true_scores[name] = simulation.true_score or float(np.mean(holdout_scores))
    return problem, candidates, true_scores


def evaluate_cohort(scenario: Scenario, seed: int) -> Record:
    """Compare the intervals and the verdict of one cohort with its true scores."""
    problem, (flexible, *candidates), true_scores = cross_validate_cohort(scenario, seed)
    verdict = compute_verdict(problem, candidates, candidates[0], flexible)
    linear_test, flexible_test = verdict.tests
    record: Record = {
        "scenario": scenario.name,
        "seed": seed,
        "shown": verdict.added_value,
        "shown_against_linear": linear_test.is_beaten,
        "linear": linear_test.comparator_score,
        "flexible": flexible_test.comparator_score,
        "omics": linear_test.comparator_score + linear_test.difference,
    }
    if not true_scores:
        return record
    summarizer = Summarizer(problem)
    summaries = [summarizer.summarize(candidate.results) for candidate in candidates]
    low, high = np.array([(summary.low, summary.high) for summary in summaries], float).T
    truth = np.array([true_scores[candidate.name] for candidate in candidates])
    true_winner_score = true_scores[str(verdict.winner)]
    return record | {
        "true_scores": truth.tolist(),
        "covered": ((low <= truth) & (truth <= high)).tolist(),
        "width": np.nanmean(high - low),
        "bias": (verdict.winner_score or np.nan) - true_winner_score,
        "corrected_bias": (verdict.winner_corrected or np.nan) - true_winner_score,
    }


def read_records(path: Path) -> list[Record]:
    """Read the records of the finished cohorts."""
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def run_simulations(path: Path, scenarios: Sequence[Scenario], seeds: range) -> None:
    """Append each missing record. Scenarios alternate, so an interrupted run is balanced."""
    finished = {(record["scenario"], record["seed"]) for record in read_records(path)}
    with path.open("a") as file:
        for seed, scenario in product(seeds, scenarios):
            if (scenario.name, seed) not in finished:
                start_time = time.process_time()
                record = evaluate_cohort(scenario, seed)
                record["cpu_seconds"] = time.process_time() - start_time
                print(json.dumps(record), file=file, flush=True)


def print_tables(path: Path, scenarios: Sequence[Scenario]) -> None:
    """Print one table per family of scenarios."""
    records, tables = read_records(path), dict[str, list[Record]]()
    for scenario in scenarios:
        if matching := [record for record in records if record["scenario"] == scenario.name]:
            tables.setdefault(scenario.family, []).append(summarize_scenario(scenario, matching))
    if not tables:
        raise SystemExit(f"{path} has no results for these scenarios. Use `run` first.")
    for rows in tables.values():
        print_rows([dict.fromkeys(rows[0]) | row for row in rows], "markdown")
    print(f"{sum(record['cpu_seconds'] for record in records) / 60:.0f} CPU minutes")


def summarize_scenario(scenario: Scenario, records: Sequence[Record]) -> Record:
    """Build a scenario's table row."""
    values = {key: np.array([record[key] for record in records]) for key in records[0]}
    row: Record = {
        "task": scenario.task,
        "scenario": scenario.setting,
        "cohorts": len(records),
        "shown": format_percent(values["shown"]),
        "against linear alone": format_percent(values["shown_against_linear"]),
    }
    if scenario.family in ("restated", "availability"):
        row |= {key: values[key].mean() for key in ("linear", "flexible", "omics")}
    if "covered" in values:
        row |= {
            "coverage": format_percent(values["covered"].mean(axis=1)),
            "width": values["width"].mean(),
        }
    if scenario.family == "linear":
        expected = values["true_scores"].mean(axis=0)
        row |= {
            "true gain": f"{expected[1:].max() - expected[0]:+.3f}",
            "top row's bias": f"{values['bias'].mean():+.3f}",
            "corrected": f"{values['corrected_bias'].mean():+.3f}",
        }
    return row


def format_percent(values: Array) -> str:
    """Format the mean over cohorts as a percentage, with its Monte Carlo standard error."""
    return f"{100 * values.mean():.1f} ± {100 * values.std() / np.sqrt(len(values)):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=["run", "table"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--cohorts", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of scenario names")
    args = parser.parse_args()
    scenarios = [
        scenario
        for scenario in list_scenarios()
        if any(part in f"{scenario.family}-{scenario.name}" for part in args.only)
    ]
    if args.action == "run":
        seeds = range(args.first_seed, args.first_seed + args.cohorts)
        run_simulations(args.file, scenarios, seeds)
    else:
        print_tables(args.file, scenarios)


if __name__ == "__main__":
    main()
