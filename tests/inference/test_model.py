from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oncobench
from oncobench.cohort import Mutations
from oncobench.errors import InputError
from tests.inference.factories import (
    FAST_OPTIONS,
    fit_model,
    load_cohort_pair,
    replace_block,
    replace_covariates,
    subset_cohort,
)

NEW = replace(load_cohort_pair()[1], outcomes={})
EXPRESSION = NEW.blocks["expression"]


def get_input_names(model, block):
    return pd.Index(model.inputs.query("block == @block")["name"])


def rebuild_mutations(cohort, genes, *, panel):
    patient, gene = cohort.mutations.counts(pd.Index(genes)).nonzero()
    block = Mutations.from_calls(
        cohort.patients[patient],
        np.array(genes)[gene],
        ["missense"] * len(gene),
        sequenced=cohort.patients,
        panel=genes if panel else None,
    )
    return replace(cohort, blocks={**cohort.blocks, "mutations": block})


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 149), min_size=1, max_size=6, unique=True))
def test_predict_is_independent_of_other_patients(rows):
    cohort = replace_covariates(NEW, age=NEW.clinical["age"].mask(np.arange(150) % 7 == 0))
    small = subset_cohort(cohort, cohort.patients[rows])
    together = fit_model().predict(cohort).iloc[rows]
    pd.testing.assert_frame_equal(fit_model().predict(small), together, rtol=1e-10)


def test_predict_requires_only_selected_genes():
    model = fit_model(selector="cox-score:k=4")
    genes = get_input_names(model, "expression")
    restricted = replace_block(
        NEW, "expression", features=genes, values=NEW.blocks["expression"].select(genes)
    )
    restricted = rebuild_mutations(
        restricted, list(get_input_names(model, "mutations")) or ["MUT1"], panel=True
    )
    assert len(model.inputs) == 3 + 4
    pd.testing.assert_frame_equal(model.predict(restricted), model.predict(NEW))


def test_predict_does_not_require_block_with_zero_weight():
    model = fit_model(
        featurizer="clinical+mutated:genes=GENE00003;GENE00004", model="clinical-first"
    )
    assert set(model.inputs["block"]) == {"clinical"}
    pd.testing.assert_frame_equal(model.predict(replace(NEW, blocks={})), model.predict(NEW))


def test_predict_imputes_unassayed_gene_with_training_frequency():
    model = fit_model(featurizer="mutated:genes=MUT1;MUT2;MUT3", selector="none")
    panel = rebuild_mutations(NEW, ["MUT1", "MUT2"], panel=True)
    with pytest.raises(InputError, match=r"input is absent.*MUT3.*--genes-of"):
        model.predict(panel)
    table = model.predict(panel, max_absent=0.9)
    pipeline = model.contents.pipeline.fitted
    slope = pipeline.estimator.coef_[2] / pipeline.scaler.scale[2]
    frequency = load_cohort_pair()[0].mutations.counts(pd.Index(["MUT3"])).mean()
    carried = NEW.mutations.counts(pd.Index(["MUT3"])).toarray()[:, 0]
    expected = model.predict(NEW)["risk"] + slope * (frequency - carried)
    np.testing.assert_allclose(table["risk"], expected, atol=1e-6)
    assert "2 of the model's 3 genes are measured here; absent: MUT3." in table.attrs["notes"][0]
    assert table["absent"].between(0.1, 0.9).all()


def test_predict_rejects_undeclared_gene_panel():
    model = fit_model(featurizer="mutated", selector="none")
    with pytest.raises(InputError, match="look like a gene panel"):
        model.predict(rebuild_mutations(NEW, ["MUT1", "MUT2", "MUT3"], panel=False))
    exomes = rebuild_mutations(NEW, list(NEW.mutations.features), panel=False)
    np.testing.assert_allclose(model.predict(exomes)["risk"], model.predict(NEW)["risk"])


def test_predict_counts_burden_over_training_genes_only():
    model, block = fit_model(featurizer="burden", selector="none"), NEW.mutations
    patient, gene = block.counts().nonzero()
    wider = Mutations.from_calls(
        [*block.patients[patient], *block.patients],
        [*block.features[gene], *(f"NEW{n}" for n in range(150))],
        ["missense"] * (len(gene) + 150),
        sequenced=block.patients,
    )
    table = model.predict(replace(NEW, blocks={"mutations": wider}))
    np.testing.assert_allclose(table["risk"], model.predict(NEW)["risk"], rtol=1e-6)
    with pytest.raises(InputError, match="absent"):
        model.predict(rebuild_mutations(NEW, ["MUT1"], panel=True))


@pytest.mark.parametrize(
    "change", [np.exp2, lambda x: x - x.mean(axis=0), lambda x: x * np.log(2), lambda x: x + 4]
)
def test_predict_rejects_matrix_on_different_scale(change):
    values = change(NEW.blocks["expression"].values).astype(np.float32)
    with pytest.raises(InputError, match="expression is on another scale"):
        fit_model().predict(replace_block(NEW, "expression", values=values))


def test_trust_scale_scores_batch_effect_without_correction():
    shifted = replace_block(NEW, "expression", values=NEW.blocks["expression"].values + 0.6)
    baseline, batch = fit_model().predict(NEW), fit_model().predict(shifted, trust_scale=True)
    assert "platform" not in " ".join(baseline.attrs["notes"])
    assert "platform" in " ".join(batch.attrs["notes"])
    risk_change = (batch["risk"] - baseline["risk"]).dropna()
    assert abs(risk_change.mean()) > 1000 * risk_change.std()


def test_predict_accepts_high_value_in_flat_table():
    training = replace_block(load_cohort_pair()[0], "expression", transform="log2")
    components = {"featurizer": "expression", "selector": "cox-score:k=1", "model": "cox"}
    model = oncobench.fit(training, task="survival", **components, **FAST_OPTIONS)
    scale, _ = model.contents.pipeline.schemas["expression"].scales
    high = scale.means + 5 * scale.spreads
    assert abs(np.log2(high + 1) - scale.means) < high - scale.means
    assert model.predict(pd.DataFrame({model.inputs["column"][0]: high}))["note"][0] == ""


def test_scale_check_accepts_single_outlier_gene():
    model = fit_model(featurizer="expression", selector="cox-score:k=1")
    single = subset_cohort(NEW, NEW.patients[:1])
    block = single.blocks["expression"]
    amplified = block.values + 12 * block.features.isin(
        get_input_names(model, "expression")
    ).astype(np.float32)
    assert (
        model.predict(replace_block(single, "expression", values=amplified))["note"].iloc[0] == ""
    )
    with pytest.raises(InputError, match="another scale"):
        model.predict(replace_block(single, "expression", values=block.values * np.log(2) / 2))


def test_trust_scale_overrides_scale_check():
    model = fit_model(featurizer="clinical")
    single = subset_cohort(NEW, NEW.patients[:1])
    with pytest.raises(InputError, match="--trust-scale"):
        model.predict(replace_covariates(single, age=2.0))
    child = model.predict(replace_covariates(single, age=2.0), trust_scale=True)
    at_40, at_78 = (
        model.predict(replace_covariates(single, age=age))["risk"] for age in (40.0, 78.0)
    )
    np.testing.assert_allclose(child["risk"], 2 * at_40 - at_78, rtol=1e-5)
    assert "age seems to be on another scale" in child.attrs["notes"][-1]
    shifted = replace_block(load_cohort_pair()[1], "expression", values=EXPRESSION.values + 4)
    assert fit_model().validate(shifted, trust_scale=True).n_patients == 150


def test_predict_accepts_simulated_cohort_with_different_seed():
    table = fit_model().predict("simulated:patients=1000:genes=40:seed=1")
    assert (table["note"] == "").all()
    assert "platform" not in " ".join(table.attrs["notes"])


def test_predict_notes_rejected_patients_without_affecting_others():
    block = NEW.blocks["expression"].subset(NEW.patients.delete(1))
    block.values[0] *= 30
    cohort = replace(NEW, blocks={**NEW.blocks, "expression": block})
    sex = NEW.clinical["sex"].str.upper().mask(np.arange(150) == 2, "other")
    table = fit_model().predict(replace_covariates(cohort, sex=sex))
    assert list(table["note"][:3]) == [
        "expression is on another scale",
        "no expression data",
        'sex is "other", which training never saw',
    ]
    assert table["risk"][:3].isna().all()
    np.testing.assert_allclose(table["risk"][3:], fit_model().predict(NEW)["risk"][3:])


@pytest.mark.parametrize(
    ("cohort", "message"),
    [
        (replace_covariates(NEW, age=NEW.clinical["age"] * 12), "age is on another scale"),
        (replace_covariates(NEW, sex=1.0), "never saw.*female, male"),
        (replace_covariates(NEW, stage="late"), "was numeric in training"),
        (replace_covariates(NEW, stage=np.nan), r"clinical input is absent.*Not measured: stage"),
        (replace(NEW, clinical=NEW.clinical[["age", "sex"]]), "--covariates"),
        (replace(NEW, blocks={}), "reads expression"),
    ],
)
def test_predict_rejects_unalignable_cohort(cohort, message):
    with pytest.raises(InputError, match=message):
        fit_model().predict(cohort)


def test_predict_times_match_kaplan_meier_curve():
    model = fit_model(featurizer="none", model="baseline")
    table = model.predict(NEW, times=[12, 36])
    lifelines = pytest.importorskip("lifelines")
    outcomes = load_cohort_pair()[0].outcomes["survival"].table
    curve = lifelines.KaplanMeierFitter().fit(outcomes["time"], outcomes["event"])
    columns = ["survival at 12 months", "survival at 36 months"]
    np.testing.assert_allclose(table[columns].iloc[0], curve.predict([12, 36]))
    with pytest.raises(InputError, match="no survival at 1825"):
        model.predict(NEW, times=[1825])
    with pytest.raises(InputError, match="takes no times"):
        fit_model("response", model="logistic").predict(NEW, times=[12])


def test_predict_requires_effects_in_flat_table_for_effect_features():
    model = fit_model(featurizer="gene-effects:genes=MUT1", selector="none")
    with pytest.raises(InputError, match="an effect for each call"):
        model.predict(pd.DataFrame({"MUT1 mutations": [1]}))
    table = model.predict(pd.DataFrame({"MUT1 mutations": ["0", "missense", None]}))
    carrier = NEW.mutations.counts(pd.Index(["MUT1"]), ["missense"]).toarray().argmax()
    assert table["risk"][1] == pytest.approx(model.predict(NEW)["risk"].iloc[carrier])
    assert table["risk"][0] != table["risk"][1]
    assert "absent" in table["note"][2]


def test_predict_accepts_pandas_na_and_scalar_time():
    model = fit_model(featurizer="expression", selector="none")
    block = load_cohort_pair()[0].matrix("expression")
    table = pd.DataFrame(block.values, columns=block.features + " expression").astype(object)
    table.iloc[0, 5] = pd.NA
    predicted = model.predict(table, times=12)
    assert predicted["survival at 12 months"].notna().all()
    assert "risk" in model.predict(table, times=[])
