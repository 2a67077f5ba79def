"""A patient's prediction is the same alone as in any file."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import oncobench
from oncobench.errors import InputError
from tests.inference.factories import FAST_OPTIONS, fit_model, load_cohort_pair

TASKS = {"survival": {"time": "time", "event": "event"}}


@cache
def simulate_tables():
    """Return clinical data and TPM values, of which only patient P000 has one above 50."""
    rng = np.random.default_rng(0)
    patients = pd.Index([f"P{index:03d}" for index in range(200)], name="patient")
    logs = rng.normal(2, 0.6, (200, 12))
    tpm = pd.DataFrame(np.exp2(logs).round(3), patients, [f"G{index}" for index in range(12)])
    tpm.iloc[[0, 100], -1] = 60
    clinical = pd.DataFrame(
        {
            "age": rng.normal(60, 10, 200).round(1),
            "therapy": rng.choice(["None", "01", "radiation"], 200),
            "time": rng.exponential(30 * np.exp(2 - logs[:, 0])).round(2) + 1,
            "event": (rng.random(200) < 0.8) * 1,
        },
        patients,
    )
    return clinical, tpm


@cache
def fit_on_tpm(transform="auto"):
    clinical, tpm = simulate_tables()
    cohort = oncobench.cohort_from_frames(
        clinical[100:],
        covariates=["age", "therapy"],
        matrices={"expression": tpm[100:]},
        tasks=TASKS,
        symbols="as-written",
        transform=transform,
    )
    components = {"featurizer": "clinical+expression", "selector": "none", "model": "cox"}
    return oncobench.fit(cohort, **components, **FAST_OPTIONS)


def write_files(directory, rows, *, transpose=False, **csv_options):
    directory.mkdir()
    clinical, tpm = (table.iloc[rows] for table in simulate_tables())
    clinical[["age", "therapy"]].to_csv(directory / "clinical.csv", **csv_options)
    matrix = tpm.T.rename_axis("gene") if transpose else tpm
    matrix.to_csv(directory / "rna.csv", **csv_options)
    (directory / "new.toml").write_text(
        'symbols = "as-written"\n[clinical]\npath = "clinical.csv"\n'
        '[matrices.expression]\npath = "rna.csv"\n'
    )
    return directory / "new.toml"


def predict_frame(model, tpm):
    cohort = oncobench.cohort_from_frames(
        simulate_tables()[0].loc[tpm.index],
        covariates=["age", "therapy"],
        matrices={"expression": tpm},
        symbols="as-written",
    )
    return model.predict(cohort)["risk"]


def test_predict_applies_training_transform_to_one_patient_files(tmp_path):
    clinical, tpm = simulate_tables()
    flat_table = clinical.join(np.log2(tpm + 1).add_suffix(" expression"))[:100]
    expected = fit_on_tpm().predict(flat_table)["risk"]
    together = fit_on_tpm().predict(write_files(tmp_path / "all", slice(100)))["risk"]
    alone = [
        fit_on_tpm().predict(write_files(tmp_path / str(row), [row], transpose=row % 2))["risk"]
        for row in range(100)
    ]
    np.testing.assert_allclose(together, expected, atol=1e-5)
    np.testing.assert_allclose(pd.concat(alone), expected, atol=1e-5)


def test_predict_is_independent_of_decimal_mark(tmp_path):
    expected = fit_on_tpm().predict(write_files(tmp_path / "all", slice(100)))["risk"]
    for row in range(3):
        toml = write_files(tmp_path / str(row), [row], sep=";", decimal=",", float_format="%.4f")
        assert fit_on_tpm().predict(toml)["risk"].item() == pytest.approx(expected.iloc[row])


def test_predict_undoes_inferred_log_of_frames():
    model, (clinical, tpm) = fit_on_tpm("none"), simulate_tables()
    expected = model.predict(clinical.join(tpm.add_suffix(" expression"))[:30])["risk"]
    np.testing.assert_allclose(predict_frame(model, tpm[:30]), expected, atol=1e-5)


def test_predict_rejects_second_log_transform():
    with pytest.raises(InputError, match="another scale"):
        predict_frame(fit_on_tpm(), np.log2(simulate_tables()[1][:30] + 1))


def test_rank_model_ignores_monotonic_transform_and_other_genes():
    model, (clinical, tpm) = fit_on_tpm("rank"), simulate_tables()
    quantiles = (tpm[:30].rank(axis=1) - 0.5) / tpm.shape[1]
    expected = model.predict(clinical[:30].join(quantiles.add_suffix(" expression")))["risk"]
    other_platform = (np.log(tpm[:30]) - 7).assign(EXTRA1=0.5, EXTRA2=-6.0)
    np.testing.assert_allclose(predict_frame(model, other_platform), expected, atol=1e-5)
    with pytest.raises(InputError, match="Training ranked 12 features"):
        predict_frame(model, tpm.iloc[:30, :6])


def predict_calls(directory, calls, extra_toml="", symbols="as-written", model=None):
    model = model or fit_model(featurizer="mutated:genes=MUT1;MUT2;MUT3", selector="none")
    (directory / "calls.csv").write_text(f"sample,gene,Variant_Classification\n{calls}")
    (directory / "clinical.csv").write_text("patient,age\nA,60\nB,60\nC,60\n")
    (directory / "new.toml").write_text(
        f'symbols = "{symbols}"\n[clinical]\npath = "clinical.csv"\n'
        f'[mutations]\npath = "calls.csv"\nall_sequenced = true\n{extra_toml}'
    )
    return model.predict(directory / "new.toml", max_absent=0.99)


@pytest.mark.parametrize("is_panel", [False, True])
@pytest.mark.parametrize("symbol", ["MUT1.", "mut1", "MUT 1", "", "ENSG00000134086"])
def test_predict_never_reads_unresolved_symbol_as_wild_type(symbol, is_panel, tmp_path):
    (tmp_path / "panel.txt").write_text("MUT1\nMUT2\nMUT3\n")
    calls = f"A,{symbol},Splice_Site\nB,MUT2,Splice_Site\nB,MUT3,Splice_Site\nC,,Intron\n"
    table = predict_calls(tmp_path, calls, 'panels = "panel.txt"' * is_panel)
    assert table.loc["C", ["absent", "note", "warning"]].tolist() == [0, "", ""]
    assert table.loc["A", "risk"] != table.loc["C", "risk"]
    assert "MUT1" in table.loc["A", "warning"] or "names no gene" in table.loc["A", "note"]


def test_predict_never_reads_ambiguous_alias_as_wild_type(tmp_path, mirror):
    training = load_cohort_pair()[0]
    features = training.mutations.features.str.replace("GENE00036", "KMT2D")
    training = replace(
        training, blocks={"mutations": replace(training.mutations, features=features)}
    )
    components = {"featurizer": "mutated:genes=MUT1;KMT2D", "selector": "none", "model": "cox"}
    model = oncobench.fit(training, task="survival", **components, **FAST_OPTIONS)
    table = predict_calls(tmp_path, "A,MLL4,Missense_Mutation\n", symbols="hgnc", model=model)
    assert "may lie in KMT2D" in table.loc["A", "warning"]


def test_predict_reads_uncalled_gene_of_exome_beside_panel_as_wild_type(tmp_path):
    calls = "A,MUT2,Missense_Mutation\nB,MUT1,Missense_Mutation\n"
    exomes = predict_calls(tmp_path, calls)
    (tmp_path / "small.txt").write_text("MUT1\n")
    (tmp_path / "panels.csv").write_text("sample,panel\nA,WXS\nB,small\nC,WXS\n")
    mixed = predict_calls(tmp_path, calls, 'panel_matrix = "panels.csv"\npanels = "small.txt"')
    pd.testing.assert_frame_equal(mixed.drop("B"), exomes.drop("B"))
    assert mixed.loc["B", "absent"] > 0


def test_predict_rejects_covariate_column_chosen_by_missing_value(tmp_path):
    model, toml = fit_model(featurizer="clinical"), tmp_path / "new.toml"
    (tmp_path / "new.csv").write_text(
        "patient,age,sex,pathologic_stage,clinical_stage\nA,60,M,,IV\n"
    )
    toml.write_text('[clinical]\npath = "new.csv"\n')
    with pytest.raises(InputError, match='only because "pathologic_stage" is empty'):
        model.predict(toml)
    toml.write_text('[clinical]\npath = "new.csv"\ncovariates = ["age", "sex", "clinical_stage"]')
    expected = model.predict(pd.DataFrame({"age": [60], "sex": "male", "stage": 4}))["risk"]
    assert model.predict(toml)["risk"].item() == pytest.approx(expected.item())


def test_predict_selects_each_patients_sample_independently(tmp_path):
    model, (clinical, tpm) = fit_on_tpm(), simulate_tables()
    types = ["Primary Tumor", "Metastatic", "Metastatic", "Metastatic", "Metastatic"]
    samples = pd.DataFrame({"patient": clinical.index[[0, 0, 1, 2, 3]], "sample_type": types})
    samples = samples.rename("S{}".format).rename_axis("sample")
    risks = []
    for n_patients in (2, 4):
        toml = write_files(tmp_path / str(n_patients), slice(n_patients))
        subset = samples[: n_patients + 1]
        subset.to_csv(toml.with_name("samples.csv"))
        tpm[: len(subset)].set_axis(subset.index).to_csv(toml.with_name("rna.csv"))
        toml.write_text(toml.read_text() + '[samples]\npath = "samples.csv"\n')
        risks.append(model.predict(toml)["risk"][:2])
    pd.testing.assert_series_equal(*risks)


def test_predict_flags_covariate_outside_training_range():
    ages = load_cohort_pair()[0].clinical["age"]
    table = pd.DataFrame({"age": [ages.max(), ages.max() + 1], "sex": "male", "stage": 2})
    predicted = fit_model(featurizer="clinical").predict(table)
    assert predicted["risk"].notna().all()
    assert predicted["warning"][0] == ""
    assert "outside the training range" in predicted["warning"][1]
