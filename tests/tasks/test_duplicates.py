"""Tests of the detection of one patient under several ids."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import oncobench
from oncobench.cohort import Cohort, Labels, Matrix, Mutations, Survival
from oncobench.tasks.config import CVConfig
from oncobench.tasks.duplicates import find_duplicates
from oncobench.tasks.problem import define_problem


def create_cohort(values, origins, *, as_mutations=False):
    """Create a cohort in which rows with the same origin have the same outcomes."""
    rng, n_rows = np.random.default_rng(1), len(values)
    ids = pd.Index([f"P{index:04d}" for index in range(n_rows)], dtype=object)
    if as_mutations:
        row, gene = np.nonzero(values)
        calls = ids[row], gene.astype(str), ["missense"] * len(row)
        blocks = {"mutations": Mutations.from_calls(*calls, sequenced=ids)}
    else:
        blocks = {"expression": Matrix.from_frame(pd.DataFrame(values, ids))}
    time, event = rng.exponential(50, n_rows)[origins], (rng.random(n_rows) < 0.7)[origins]
    labels = rng.choice(["a", "b"], n_rows)[origins]
    outcomes = {
        "survival": Survival(table=pd.DataFrame({"time": time, "event": event}, ids)),
        "label": Labels(table=pd.DataFrame({"label": labels}, ids), classes=("a", "b")),
    }
    return Cohort(pd.DataFrame({"age": rng.normal(60, 9, n_rows)[origins]}, ids), blocks, outcomes)


def create_duplicated_cohort():
    rng, origins = np.random.default_rng(0), np.tile(np.arange(80), 2)
    return create_cohort(
        rng.normal(size=(80, 60))[origins] + rng.normal(0, 0.05, (160, 60)), origins
    )


def find_indices(cohort, task):
    found = find_duplicates(cohort, cohort.outcomes[task], cohort.patients)
    return [[int(patient[1:]) for patient in patients] for patients in found]


@pytest.mark.parametrize("task", ["survival", "label"])
@pytest.mark.parametrize("n_genes", [40, 2000])
@pytest.mark.parametrize(("noise", "missing"), [(0, 0), (0.25, 0), (0.1, 0.15)])
def test_find_duplicates_recovers_planted_copies(task, n_genes, noise, missing):
    rng, origins = np.random.default_rng(0), np.r_[np.arange(150), 0, 1, 1]
    values = rng.normal(size=(150, n_genes))[origins] + rng.normal(0, noise, (153, n_genes))
    values[rng.random(values.shape) < missing] = np.nan
    assert find_indices(create_cohort(np.exp(values), origins), task) == [[0, 150], [1, 151, 152]]


@pytest.mark.parametrize("as_mutations", [True, False])
def test_find_duplicates_recovers_exomes_with_missed_calls(as_mutations):
    rng, origins = np.random.default_rng(0), np.r_[np.arange(200), 3, 4]
    values = (rng.random((200, 1000)) < 0.04)[origins] & (rng.random((202, 1000)) < 0.95)
    cohort = create_cohort(values.astype(float), origins, as_mutations=as_mutations)
    assert find_indices(cohort, "label") == [[3, 200], [4, 201]]


def test_find_duplicates_recovers_oversampled_row_and_updated_follow_up():
    origins = np.r_[np.arange(100), [0] * 10, 1]
    values = np.random.default_rng(0).normal(size=(100, 50))[origins]
    cohort = create_cohort(values, np.r_[origins[:-1], 110])
    assert find_indices(cohort, "survival") == [[0, *range(100, 110)], [1, 110]]


@pytest.mark.parametrize("seed", range(4))
def test_find_duplicates_ignores_coinciding_and_correlated_patients(seed):
    rng, origins = np.random.default_rng(seed), np.arange(400)
    panel = rng.random((400, 30)) < np.outer(rng.gamma(2, 0.5, 400), 0.5 / np.arange(1, 31))
    arms = rng.choice([-1, 0, 1], (400, 12), p=[0.08, 0.86, 0.06]).repeat(25, axis=1)
    subtypes = 5 * rng.normal(size=(8, 200))[origins % 8] + rng.normal(size=(400, 200))
    low_rank = rng.normal(size=(400, 3)) @ rng.normal(size=(3, 200))
    placeholders = np.where(origins[:, None] < 4, 0, rng.normal(size=(400, 50)))
    few_genes = [rng.normal(size=(400, n_genes)).round(2) for n_genes in (1, 2, 4, 8)]
    matrices = [panel.astype(float), arms, subtypes, low_rank, placeholders, *few_genes]
    cohorts = [create_cohort(values, origins) for values in matrices]
    for cohort in (*cohorts, create_cohort(panel, origins, as_mutations=True)):
        assert find_indices(cohort, "label") == find_indices(cohort, "survival") == []


@pytest.mark.parametrize(
    "name",
    [
        "breast",
        "simulated",
        "kirc",
        "kirc-microarray",
        "kirc-multiomics",
        "kirc-cptac",
        "luad",
        "luad-broad",
    ],
)
def test_find_duplicates_finds_none_in_built_in_dataset(name, mirror):
    cohort = oncobench.load_dataset(name).cohort
    for outcome in cohort.outcomes.values():
        assert find_duplicates(cohort, outcome, outcome.patients) == ()


def test_define_problem_merges_duplicates_with_groups_in_every_split():
    cohort = create_duplicated_cohort()
    families = pd.Series(np.arange(80) // 2, cohort.patients[:80])
    problem = define_problem(replace(cohort, groups=families), "survival", (), CVConfig())
    expected = np.tile(np.arange(80) // 2, 2)
    assert np.array_equal(pd.factorize(problem.groups)[0], expected)
    for split in (*problem.folds, *(split for fold in problem.folds for split in fold.inner)):
        assert not set(expected[split.train]) & set(expected[split.test])


def test_sweep_scores_duplicated_noise_at_chance_and_reports_duplicates(tmp_path, caplog):
    results = oncobench.sweep(
        create_duplicated_cohort(),
        task="label",
        featurizers="expression",
        selectors="none",
        models="svm:C=10:relative_gamma=1",
        workspace=tmp_path,
        tracking=False,
        trials=2,
        jobs=1,
    )
    assert results.leaderboard["score"].item() < 0.7
    assert not results.verdict["added_value"].item()
    assert "160 ids appear to be 80 patients" in repr(results)
    assert "P0000 = P0080" in caplog.text
    page = results.report(tmp_path / "report.html").read_text()
    assert "160 ids appear to be 80 patients" in page
    assert "P0080" not in page


def test_define_problem_keeps_duplicates_together_within_single_training_site():
    cohort, origins = create_duplicated_cohort(), np.tile(np.arange(80), 2)
    sites = pd.Series(origins % 2, cohort.patients)
    problem = define_problem(replace(cohort, groups=sites), "survival", (), CVConfig())
    assert len(problem.folds) == 2
    for split in (split for fold in problem.folds for split in fold.inner):
        assert not set(origins[split.train]) & set(origins[split.test])


def test_audit_and_fit_score_duplicated_noise_at_chance(tmp_path):
    options = {"task": "label", "featurizer": "expression", "selector": "none", "jobs": 1}
    options |= {"model": "svm:C=10:relative_gamma=1", "outer": 3, "inner": 2}
    cohort = create_duplicated_cohort()
    assert oncobench.audit(cohort, permutations=0, **options).nested < 0.7
    assert oncobench.fit(cohort, workspace=tmp_path, **options).contents.info.estimate.score < 0.7
