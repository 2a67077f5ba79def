"""The built-in datasets, against independently computed counts."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from oncobench.plugins.datasets import load_dataset
from oncobench.stats.describe import create_baseline_table, describe_dataset


def count_carriers(cohort, gene):
    return (cohort.mutations.counts(pd.Index([gene])) > 0).sum()


@pytest.mark.parametrize(
    ("name", "patients", "task", "expected"),
    [
        ("kirc", 417, "survival", {"patients": 417, "events": 147, "unit": "days"}),
        ("kirc-microarray", 72, "survival", {"events": 15}),
        ("kirc-multiomics", 345, "survival", {"events": 92}),
        ("kirc-cptac", 103, "survival", {"patients": 98, "events": 20}),
        ("luad", 501, "survival", {"patients": 492, "events": 176}),
        ("luad", 501, "stage", {"classes": {"I": 270, "II-IV": 228}, "withheld": ["stage"]}),
        ("luad-broad", 159, "stage", {"classes": {"I": 71, "II-IV": 63}}),
    ],
)
def test_builtin_dataset_matches_reference_counts(mirror, name, patients, task, expected):
    summary = describe_dataset(load_dataset(name))
    assert summary["patients"] == patients
    assert {key: summary["tasks"][task][key] for key in expected} == expected
    for task_name, task_summary in summary["tasks"].items():
        n_excluded = sum(
            line["count"] for line in summary["excluded"] if line["of"] == f"task {task_name}"
        )
        assert task_summary["patients"] + n_excluded == patients


def test_builtin_dataset_matches_reference_genes(mirror):
    kirc, cptac, luad = (load_dataset(name).cohort for name in ("kirc", "kirc-cptac", "luad"))
    assert count_carriers(kirc, "VHL") == 203
    assert [round(count_carriers(luad, gene) / 5.01) for gene in ("TP53", "KRAS")] == [54, 34]
    assert cptac.mutations.panel
    assert len(cptac.mutations.features) == 23
    assert cptac.mutations.patients.isin(cptac.outcomes["survival"].patients).sum() == 94
    assert list(cptac.clinical) == list(kirc.clinical)
    values = load_dataset("kirc-microarray").cohort.matrix("expression").values
    assert (values.shape, np.isnan(values).sum()) == ((72, 17_814), 373)


def test_breast_matches_scikit_survival():
    from sksurv.datasets import load_breast_cancer

    table, y = load_breast_cancer()
    cohort = load_dataset("breast").cohort
    probes = cohort.matrix("expression")
    np.testing.assert_allclose(probes.values, table[probes.features], rtol=1e-6)
    np.testing.assert_array_equal(cohort.outcomes["survival"].table.time, y["t.tdm"])
    np.testing.assert_array_equal(cohort.outcomes["survival"].table.event, y["e.tdm"])


@pytest.mark.parametrize(("omics", "signal"), [(0, False), (1.2, True)])
def test_simulated_signal_follows_omics_option(omics, signal):
    cohort = load_dataset(f"simulated:patients=2000:omics={omics}").cohort
    gene = cohort.matrix("expression").select(pd.Index(["EXP1"]))[:, 0]
    assert (abs(spearmanr(gene, cohort.outcomes["survival"].table.time)[0]) > 0.1) == signal


def test_baseline_table_summarizes_covariates():
    clinical = pd.DataFrame({"age": [40, 50, 60, None], "sex": ["male", "female", "male", "male"]})
    assert [tuple(row.values()) for row in create_baseline_table(clinical)] == [
        ("age", "median (quartiles)", "50 (45 to 55)"),
        ("age", "missing", "1 (25%)"),
        ("sex", "female", "1 (25%)"),
        ("sex", "male", "3 (75%)"),
    ]
