"""A saved model reads new files by the rules that it was trained under."""

import numpy as np
import pandas as pd
import pytest

import oncobench
from oncobench.readers import read_dataset
from oncobench.readers.format_1 import use_format_1_rules
from oncobench.readers.omics import gene_ids
from tests.inference.factories import FAST_OPTIONS

SYMBOLS = {"ENSG00000000001": "ZZZ", "ENSG00000000002": "AAA", "ENSG00000000003": "MMM"}
TOML = """symbols = "as-written"
[clinical]
path = "clinical.csv"
[mutations]
path = "calls.tsv"
[matrices.expression]
path = "counts.csv"
"""


def test_format_1_rules_keep_every_call_and_plain_log(tmp_path):
    files = {
        "cohort.toml": TOML,
        "clinical.csv": "patient,age\nP1,50\n",
        "calls.tsv": "sample\tgene\teffect\tFILTER\nP1\tA;B\tmissense\tPASS\n"
        "P1\tC\tSplice_Region\tPASS\nP1\tD\tmissense\toxog\n",
        "counts.csv": "gene,P1\nA,300.5\nB,400\nC,500\nD,600\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    current = read_dataset(tmp_path / "cohort.toml").cohort
    with use_format_1_rules(True):
        old = read_dataset(tmp_path / "cohort.toml").cohort
    assert list(current.mutations.features) == ["A", "B"]
    assert list(old.mutations.features) == ["A;B", "C", "D"]
    assert old.mutations.counts(effects=["splice"]).toarray().tolist() == [[0, 1, 0]]
    assert [c.matrix("expression").transform for c in (current, old)] == ["log2-cpm", "log2"]


@pytest.mark.parametrize("featurizer", ["expression", "mutated"])
def test_model_trained_on_gene_ids_predicts_from_symbols(monkeypatch, featurizer):
    monkeypatch.setattr(gene_ids, "_load_symbols_by_id", lambda: SYMBOLS)
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(size=(60, 3)), [f"P{i}" for i in range(60)], list(SYMBOLS))
    calls = values.stack().loc[lambda x: x > 0].rename_axis(["sample", "gene"]).reset_index()

    def build_cohort(names):
        return oncobench.cohort_from_frames(
            pd.DataFrame({"y": values.iloc[:, 0] + rng.normal(size=60) > 0}),
            tasks={"y": {"label": "y"}},
            matrices={"expression": values.rename(columns=names)},
            mutations=calls[["sample", "gene"]].replace(names),
            sequenced=values.index,
            symbols="as-written",
        )

    by_id = build_cohort({})
    model = oncobench.fit(
        by_id, task="y", featurizer=featurizer, selector="none", model="logistic", **FAST_OPTIONS
    )
    expected = model.predict(by_id)
    assert expected.select_dtypes(float).nunique().max() > 1
    pd.testing.assert_frame_equal(model.predict(build_cohort(SYMBOLS)), expected)
