"""Saved models follow the policy for missing blocks that they were fitted with."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.calibration_scenarios import simulate_availability
from oncobench import fit, load_dataset, load_model
from oncobench.errors import InputError
from tests.engine.factories import create_incomplete_cohort
from tests.support import get_expression_frame, run_small_sweep

OPTIONS = {"task": "response", "outer": 2, "inner": 2, "trials": 1, "jobs": 1, "quiet": True}
NEW_SOURCE = "simulated:patients=60:genes=8:omics=2:seed=1"


def fit_model(directory, cohort, featurizer="clinical+expression+mutated", policy="keep"):
    candidate = {"featurizer": featurizer, "selector": "none", "model": "logistic:C=1"}
    out = directory / "model"
    fit(cohort, missing_blocks=policy, workspace=directory, out=out, **candidate, **OPTIONS)
    return load_model(out)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fit_model(tmp_path_factory.mktemp("keep"), create_incomplete_cohort())


def test_predict_scores_and_flags_patients_without_block(model):
    cohort = create_incomplete_cohort(NEW_SOURCE)
    table = model.predict(cohort)
    assert table["score"].notna().all()
    assert (table["note"] == "").all()
    for name, block in cohort.blocks.items():
        is_flagged = table["warning"].str.contains(f"scored without {name} data")
        assert list(is_flagged) == list(~table.index.isin(block.patients))
    assert "20 of 60 patients have no expression data" in " ".join(table.attrs["notes"])


def test_predict_is_independent_of_other_patients_blocks(model):
    cohort = create_incomplete_cohort(NEW_SOURCE)
    expected = model.predict(cohort)["score"].iloc[::3]
    without = replace(cohort, blocks={"mutations": cohort.blocks["mutations"]})
    table = model.predict(without)
    assert list(table["score"].iloc[::3]) == pytest.approx(list(expected))
    assert 'no block named "expression"' in " ".join(table.attrs["notes"])


def test_predict_reads_empty_cells_of_flat_table_as_missing_block(model):
    cohort = create_incomplete_cohort(NEW_SOURCE)
    calls, genes = cohort.mutations, model.contents.pipeline.schemas["mutations"].names
    counts = pd.DataFrame(calls.counts(genes).toarray(), calls.patients, genes + " mutations")
    table = cohort.clinical.join([get_expression_frame(cohort).add_suffix(" expression"), counts])
    expected, actual = model.predict(cohort), model.predict(table)
    assert list(actual["score"]) == pytest.approx(list(expected["score"]))
    assert list(actual["warning"]) == list(expected["warning"])


@pytest.mark.parametrize("policy", ["keep", "drop"])
def test_predict_follows_policy_of_model_from_complete_cohort(tmp_path, policy):
    complete = load_dataset("simulated:patients=120:genes=8:omics=2").cohort
    model = fit_model(tmp_path, complete, "expression", policy)
    cohort = create_incomplete_cohort(NEW_SOURCE)
    table = model.predict(cohort).iloc[::3]
    assert table["score"].nunique() == (policy == "keep")
    assert set(table["note"]) == {"" if policy == "keep" else "no expression data"}
    with pytest.raises(InputError, match='Add a block named "expression"'):
        model.predict(replace(cohort, blocks={}))


def test_fit_omits_block_that_few_patients_have(tmp_path):
    cohort = create_incomplete_cohort()
    rare = cohort.blocks["expression"].subset(cohort.patients[:6])
    model = fit_model(tmp_path, replace(cohort, blocks={**cohort.blocks, "expression": rare}))
    assert set(model.inputs["block"]) == {"clinical", "mutations"}
    assert model.predict(create_incomplete_cohort(NEW_SOURCE))["score"].notna().all()


def test_validate_gives_indicators_to_comparator(tmp_path):
    training, external = (
        simulate_availability("response", seed, interacts=False, n_genes=5).cohort
        for seed in (0, 1)
    )
    model = fit_model(tmp_path, training, "clinical+expression")
    assert [other.indicator_blocks for other in model.contents.comparators] == [["expression"]] * 2
    result = model.validate(external)
    assert (result.n_patients, result.n_paired) == (400, 400)
    assert result.comparator.score > 0.6
    assert result.gain.low < 0


def test_fit_of_best_candidate_reads_indicator_of_unread_block(tmp_path):
    cohort = simulate_availability("response", 0, interacts=False, n_genes=30).cohort
    grid = {"featurizers": "clinical,expression", "selectors": "none", "models": "logistic:C=1"}
    run_small_sweep(tmp_path, cohort, missing_blocks="keep", **grid)
    model = fit(cohort, workspace=tmp_path, quiet=True)
    assert (model.info["featurizer"], model.info["patients"]) == ("clinical", 400)
    assert list(model.inputs["column"])[-1] == "has expression"
    has_block = cohort.patients.isin(cohort.blocks["expression"].patients)
    expected = model.predict(cohort)["score"]
    actual = model.predict(cohort.clinical.assign(**{"has expression": has_block}))["score"]
    assert np.array_equal(actual, expected)
    assert expected[~has_block].mean() > expected[has_block].mean()
    with pytest.raises(InputError, match='needs the column "has expression"'):
        model.predict(cohort.clinical)
