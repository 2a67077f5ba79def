"""Tests of `subtypes` on cohorts with and without planted clusters."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import multivariate_logrank_test
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

import oncobench
from oncobench.cohort import Cohort, Columns, Matrix, Mutations, Survival
from oncobench.errors import InputError
from oncobench.reporting.figures.style import render_svg
from oncobench.reporting.formatting import format_value
from oncobench.reporting.terminal.subtypes import build_subtype_rows
from oncobench.stats.clustering import create_clustering_methods

IDS = pd.Index([f"P{number:03d}" for number in range(90)], dtype=object)
TRUE_LABELS = np.repeat([0, 1, 2], [40, 30, 20])


def make_cohort(hazards=(1, 1, 1), **blocks):
    rng = np.random.default_rng(0)
    time = rng.exponential(1 / np.array(hazards)[TRUE_LABELS])
    table = pd.DataFrame({"time": time, "event": rng.random(90) < 0.8}, IDS)
    clinical = pd.DataFrame({"age": rng.normal(size=90)}, IDS)
    return Cohort(clinical, blocks, {"survival": Survival(table=table)})


def make_expression(separation, outliers=0):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(90, 150)) + separation * rng.normal(size=(3, 150))[TRUE_LABELS]
    values[:outliers] += 30
    return Matrix.from_frame(pd.DataFrame(values, IDS, [f"G{n}" for n in range(150)]))


def run_subtypes(dataset, **options):
    return oncobench.subtypes(dataset, **{"resamples": 3, "permutations": 199} | options)


def test_subtypes_recovers_planted_clusters():
    planted = make_cohort((1, 4, 16), expression=make_expression(1))
    result = run_subtypes(planted, k=[2, 3])
    best, outcome = result.strongest, planted.outcomes["survival"].table
    assert list(result.assignments[best.name]) == list(TRUE_LABELS + 1)
    assert (best.stability, best.p_corrected) == (1, 1 / 200)
    expected = multivariate_logrank_test(outcome["time"], TRUE_LABELS, outcome["event"])
    assert best.p_value == pytest.approx(expected.p_value)
    assert result.notes[0].startswith("Survival differs")
    assert b"cluster 3" in render_svg(result.curves(best))


def test_subtypes_reports_no_difference_on_noise():
    result = run_subtypes(make_cohort(expression=make_expression(0)), k=3)
    assert result.clusterings[0].stability < 0.5
    assert result.notes[0].startswith("No clear difference in survival")


def test_subtype_rows_round_chance_stability_to_zero():
    result = run_subtypes(make_cohort(expression=make_expression(1)), k=2, resamples=0)
    (row,) = build_subtype_rows([replace(result.clusterings[0], stability=-2e-4)])
    assert format_value(row["stability"]) == "0.000"


def test_subtypes_omits_p_value_for_collapsed_clustering():
    outlying = make_cohort(expression=make_expression(0, outliers=2))
    outlying.outcomes["survival"].table.iloc[:2] = 1e-6, True
    result = run_subtypes(outlying, k=2)
    assert result.table["collapsed"].all()
    assert result.table[["p_value", "p_corrected"]].isna().all(axis=None)
    assert result.strongest is None
    assert b"collapsed" in render_svg(result.scatter())


def test_subtypes_excludes_outlier_cluster_from_logrank_test():
    planted = make_cohort((1, 4, 16), expression=make_expression(1, outliers=2))
    clustering, outcome = (
        run_subtypes(planted, k=4).clusterings[0],
        planted.outcomes["survival"].table[2:],
    )
    assert list(clustering.sizes) == [38, 30, 20, 2]
    expected = multivariate_logrank_test(outcome["time"], TRUE_LABELS[2:], outcome["event"])
    assert clustering.statistic == pytest.approx(expected.test_statistic)


def test_subtypes_nmf_recovers_pathways_despite_hypermutation():
    rng = np.random.default_rng(2)
    rate = np.full((90, 1500), 0.002)
    rate[:, :15] = np.where(np.arange(15) // 5 == TRUE_LABELS[:, None], 0.6, 0.01)
    rate[[0, 45, 80], 15:], rate[1] = 0.3, 0
    patient, gene = (rng.random(rate.shape) < rate).nonzero()
    genes = np.array([f"G{n}" for n in range(1500)], object)
    effect = np.full(len(gene), "missense")
    block = Mutations.from_calls(IDS[patient], genes[gene], effect, sequenced=IDS, panel=genes)
    result = run_subtypes(make_cohort(mutations=block), k=3)
    k_means, _, nmf = result.clusterings
    assert k_means.is_collapsed
    assert adjusted_rand_score(TRUE_LABELS, nmf.labels) > 0.8
    assert result.assignments[nmf.name].isna()["P001"]


def test_k_means_embedding_preserves_distances():
    values = np.random.default_rng(3).normal(size=(12, 40)) * np.arange(1, 41)
    columns = Columns.of(list(map(str, range(40))), block="expression", kind="continuous")
    assert pdist(create_clustering_methods(values, columns)[0].points) == pytest.approx(
        pdist(values)
    )


def test_subtypes_rejects_invalid_input():
    valid_cohort = make_cohort(expression=make_expression(0))
    for dataset, options, message in (
        (valid_cohort, {"featurizer": "clinical+expression"}, "omics alone"),
        (valid_cohort, {"k": 1}, "at least 2"),
        (valid_cohort, {"k": 91}, "90 patients"),
        (make_cohort(), {}, "no omics block"),
        (replace(valid_cohort, outcomes={}), {}, "no survival task"),
        ("simulated", {"task": "response"}, "Choose one survival task"),
    ):
        with pytest.raises(InputError, match=message):
            run_subtypes(dataset, **options)
