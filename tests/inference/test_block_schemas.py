"""Checks of a new cohort's matrices and mutation calls."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import oncobench
from oncobench.cohort import Cohort, Matrix
from oncobench.errors import InputError
from oncobench.inference.block_schema import ValidationReport
from oncobench.inference.matrix_schema import MatrixSchema
from tests.inference.factories import FAST_OPTIONS, fit_model, load_cohort_pair

NEW = load_cohort_pair()[1]
EXPRESSION = NEW.blocks["expression"]
PANELS = 'panel_matrix = "panels.csv"\npanels = ["small.txt", "large.txt"]\n'


def write_cohort(directory, calls, patients="A", extra_toml="", symbols="as-written"):
    (directory / "calls.csv").write_text(calls)
    (directory / "clinical.csv").write_text(
        "patient,age\n" + "".join(f"{p},60\n" for p in patients)
    )
    (directory / "cohort.toml").write_text(
        f'symbols = "{symbols}"\n[clinical]\npath = "clinical.csv"\n'
        f'[mutations]\npath = "calls.csv"\n{extra_toml}'
    )
    return directory / "cohort.toml"


@pytest.mark.parametrize(("panel", "call"), [("small", "MUT1"), ("large", "KMT2D")])
def test_predict_ignores_panels_and_calls_of_other_patients(panel, call, tmp_path, mirror):
    block = load_cohort_pair()[0].mutations
    renamed = replace(block, features=block.features.str.replace("GENE00036", "KMT2D"))
    components = {"featurizer": "mutated:genes=MUT1;MUT2;KMT2D", "selector": "none", "model": "cox"}
    training = replace(load_cohort_pair()[0], blocks={"mutations": renamed})
    model = oncobench.fit(training, task="survival", **components, **FAST_OPTIONS)
    (tmp_path / "small.txt").write_text("MUT1\n")
    (tmp_path / "large.txt").write_text("MUT1\nMUT2\nMLL2\n")
    (tmp_path / "panels.csv").write_text(f"sample,panel\nA,large\nB,{panel}\n")
    calls = f"gene,sample\nMUT2,A\n{call},B\n"
    alone, together = (
        model.predict(write_cohort(tmp_path, calls, patients, PANELS, "hgnc"), max_absent=0.99)
        for patients in ("A", "AB")
    )
    assert together.loc["A", "risk"] == pytest.approx(alone.loc["A", "risk"])


def test_predict_rejects_ensembl_ids_and_unclassified_calls(tmp_path):
    with pytest.raises(InputError, match="like ENSG00000141510"):
        fit_model(featurizer="mutated").predict(
            write_cohort(tmp_path, "gene,sample\nENSG00000141510,A\n")
        )
    by_effect = fit_model(featurizer="gene-effects:genes=MUT1;MUT2")
    with pytest.raises(InputError, match="calls have no class"):
        by_effect.predict(write_cohort(tmp_path, "gene,sample\nMUT1,A\n"))


def get_rejection_hint(schema, matrix):
    """Return the hint if every patient is rejected, and "" if none is."""
    report = ValidationReport(pd.Series("", matrix.patients))
    schema.align_block(Cohort(NEW.clinical.loc[matrix.patients], {"expression": matrix}), report)
    assert len(report.accepted_patients) in (0, len(matrix.patients))
    return " ".join(diagnostic.hint for diagnostic in report.diagnostics.values())


def test_matrix_schema_distinguishes_counts_from_linear_values():
    schema = replace(fit_model().contents.pipeline.schemas["expression"], transform="log2-cpm")
    assert 'transform = "log2-cpm"' in get_rejection_hint(
        schema, replace(EXPRESSION, transform="log2")
    )
    small = Matrix(NEW.patients, pd.Index(["EXP1"]), np.ones((150, 1), np.float32), "log2-cpm")
    assert "give every gene" in get_rejection_hint(schema, small)


def test_matrix_schema_rejects_linear_values_read_as_logs():
    linear = np.random.default_rng(0).lognormal(1, 0.5, (150, 3)).astype(np.float32)
    genes = pd.Index(["A", "B", "C"])
    logged = Matrix(NEW.patients, genes, np.log2(linear + 1), "log2")
    schema = MatrixSchema.from_matrix("expression", logged, genes, False)
    assert not get_rejection_hint(schema, replace(logged, transform="none"))
    assert 'transform = "log2"' in get_rejection_hint(schema, Matrix(NEW.patients, genes, linear))


def test_matrix_schema_rejects_extra_log_transform_within_range():
    linear = np.random.default_rng(0).lognormal(1, 0.8, (150, 30)).astype(np.float32)
    genes = pd.Index([f"G{n:02d}" for n in range(30)])
    schema = MatrixSchema.from_matrix(
        "expression", Matrix(NEW.patients, genes, linear), genes, False
    )
    logged = Matrix(NEW.patients, genes, np.log2(linear + 1), "log2")
    assert not schema.scales[0].detect_outliers(logged.values).any()
    assert 'transform = "none"' in get_rejection_hint(schema, logged)


def test_matrix_schema_accepts_log_transform_matching_training_scale():
    schema = fit_model().contents.pipeline.schemas["expression"]
    assert not get_rejection_hint(schema, replace(EXPRESSION, transform="log2"))


def test_matrix_schema_detects_mismatch_despite_unexpressed_genes():
    rng, genes = np.random.default_rng(0), pd.Index([f"G{n:03d}" for n in range(500)])
    unexpressed, expressed = rng.exponential(0.1, (150, 500)), rng.normal(8, 1, (150, 500))
    logs = np.where(np.arange(500) % 3, unexpressed, expressed).astype(np.float32)
    schema = MatrixSchema.from_matrix("expression", Matrix(NEW.patients, genes, logs), genes, False)
    assert not get_rejection_hint(schema, Matrix(NEW.patients[:1], genes, logs[:1]))
    assert get_rejection_hint(schema, Matrix(NEW.patients[:1], genes, np.exp2(logs[:1]) - 1))


def test_matrix_schema_rejects_ratios_without_negative_values():
    genes = pd.Index([f"G{n:03d}" for n in range(200)])
    ratios = np.random.default_rng(0).standard_normal((150, 200), np.float32)
    schema = MatrixSchema.from_matrix(
        "expression", Matrix(NEW.patients, genes, ratios), genes, False
    )
    assert not get_rejection_hint(schema, Matrix(NEW.patients[:1], genes, -ratios[:1]))
    assert "negative" in get_rejection_hint(
        schema, Matrix(NEW.patients[:1], genes, np.exp2(ratios[:1]))
    )
