"""Features and covariates that copy an outcome, against biomarkers that are merely strong."""

import numpy as np
import pandas as pd
import pytest

from oncobench.cohort import Cohort, Labels, Matrix, Mutations, Survival
from oncobench.errors import InputError
from oncobench.plugins.datasets import load_dataset
from oncobench.readers import from_frames
from oncobench.readers.outcome_copies import find_outcome_copies

SURVIVAL_TASK = {"survival": {"time": "fu", "event": "e"}}


def generate_table(n_patients, seed=0):
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=n_patients)
    death, censoring = rng.exponential(900 * np.exp(-2 * risk)), rng.uniform(1, 4000, n_patients)
    columns = {"fu": np.minimum(death, censoring), "e": death < censoring, "risk": risk}
    return pd.DataFrame(columns, [f"P{index:03}" for index in range(n_patients)])


def create_survival(table):
    return Survival(table=table[["fu", "e"]].set_axis(["time", "event"], axis=1))


def create_labels(label):
    return Labels(
        table=label.astype(str).to_frame("label"), classes=tuple(map(str, label.unique()))
    )


def create_copies(table):
    noise = np.random.default_rng(1).normal(0, 0.02, len(table))
    return {
        "logged": np.log(table["fu"]) + noise,
        "years": (table["fu"] / 365).round(),
        "reversed": 5 - table["fu"] / 1000,
        "deaths_only": table["fu"].where(table["e"]),
        "flag": 2 - table["e"] + noise,
    }


@pytest.mark.parametrize("n_patients", [40, 300])
def test_load_dataset_drops_copies_from_hand_built_matrix(n_patients):
    table = generate_table(n_patients)
    block = Matrix.from_frame(pd.DataFrame({"GENE": table["risk"], **create_copies(table)}))
    cohort = Cohort(table[[]], {"expression": block}, {"survival": create_survival(table)})
    assert list(load_dataset(cohort).cohort.matrix("expression").features) == ["GENE"]
    assert len(cohort.matrix("expression").features) == 6


@pytest.mark.parametrize("name", ["logged", "years", "reversed", "flag"])
def test_covariate_that_copies_follow_up_is_refused(name):
    table = generate_table(80)
    table["marker"] = create_copies(table)[name]
    with pytest.raises(InputError, match="leaks the outcome"):
        from_frames(table, covariates=["marker"], tasks=SURVIVAL_TASK)
    cohort = Cohort(table[["marker", "risk"]], outcomes={"survival": create_survival(table)})
    assert load_dataset(cohort).cohort.outcomes["survival"].withheld == ("marker",)


def test_copy_among_counts_is_dropped_before_depth_normalization():
    table, rng = generate_table(60), np.random.default_rng(2)
    counts = pd.DataFrame(
        rng.poisson(rng.lognormal(5, 1, (60, 1)), (60, 20)), table.index
    ).add_prefix("G")
    clean, leaky = (
        from_frames(
            table, matrices={"expression": frame}, tasks=SURVIVAL_TASK, symbols="as-written"
        )
        for frame in (counts, counts.assign(G99=table["fu"].round()))
    )
    np.testing.assert_array_equal(
        leaky.matrix("expression").values, clean.matrix("expression").values
    )


def test_mutation_that_copies_label_is_withheld_from_that_task_only():
    table = generate_table(60)
    carriers = table.index[::3]
    genes = ["IDH1"] * 20 + ["TP53"] * 5
    block = Mutations.from_calls(
        [*carriers, *table.index[:5]], genes, ["missense"] * 25, sequenced=table.index
    )
    label = pd.Series(table.index.isin(carriers), table.index)
    outcomes = {"survival": create_survival(table), "subtype": create_labels(label)}
    cohort = load_dataset(Cohort(table[[]], {"mutations": block}, outcomes)).cohort
    assert cohort.outcomes["survival"].withheld == ()
    view = cohort.view(table.index, ["mutations"], cohort.outcomes["subtype"].withheld)
    assert (list(view.mutations.features), view.mutations.counts().sum()) == (["TP53"], 5)


def test_recoded_multiclass_label_is_found():
    label = pd.Series(list("abcd") * 10, generate_table(40).index)
    values = np.c_[label.map({"a": 3, "b": 0, "c": 9, "d": 1}), label == "a"].astype(float)
    assert find_outcome_copies(values, label.index, {"y": create_labels(label)}) == {0: {"y"}}


@pytest.mark.parametrize("n_patients", [12, 20, 24, 40, 150])
def test_strong_biomarkers_and_noise_are_kept(n_patients):
    table, rng = generate_table(n_patients, 3), np.random.default_rng(4)
    label = pd.Series(np.arange(n_patients) % 2, table.index)
    noise = rng.normal(size=(n_patients, 3000))
    biomarkers = [
        3 * label.to_numpy()[:, None] + noise[:, :30],
        table[["risk"]].to_numpy() + 0.1 * noise[:, 30:60],
        table[["risk"]].to_numpy() > 0,
    ]
    values = np.hstack([*biomarkers, noise, noise > 1, np.rint(noise)])
    outcomes = {"survival": create_survival(table), "response": create_labels(label)}
    assert find_outcome_copies(values, table.index, outcomes) == {}


def test_chosen_covariate_leaves_matrix_only_if_values_agree():
    table = generate_table(20).assign(ESR1=np.arange(20.0), MYC=np.arange(20.0) % 7)
    for matrix, expected in (
        (table[["ESR1", "MYC"]], ["MYC"]),
        (table[["ESR1", "MYC"]].assign(ESR1=table["risk"]), ["ESR1", "MYC"]),
    ):
        cohort = from_frames(
            table, covariates=["ESR1"], matrices={"expression": matrix}, symbols="as-written"
        )
        assert list(cohort.matrix("expression").features) == expected
