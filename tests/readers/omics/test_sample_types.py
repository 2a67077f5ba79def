"""Sample kinds, and the reasons for excluding a patient's samples."""

import pytest

from oncobench.cohort import Exclusion
from oncobench.readers.omics.sample_types import parse_sample_kind
from tests.readers.factories import MUTATIONS_TOML

SAMPLE_TYPES = {
    "primary": ["Primary Tumor", "PrimaryTumour", "T2", "Non-metastatic tumor", "TP"],
    "normal": ["Peritumoral", "Tumor Adjacent Normal", "para-cancerous", "Granulocytes", "N1"],
    "metastasis": ["Additional Metastatic", "Tumor Metastatic", "liver met"],
    "recurrence": ["FFPE Recurrent", "Relapsed tumor"],
    "model": ["Primary Xenograft Tissue", "Next Generation Cancer Model", "Cell Lines"],
    None: ["Abnormal", "Not Reported", "Uncontrolled", ""],
}


@pytest.mark.parametrize("kind", SAMPLE_TYPES)
def test_parse_sample_kind_matches_whole_values_and_words(kind):
    assert {parse_sample_kind(text) for text in SAMPLE_TYPES[kind]} == {kind}


@pytest.mark.parametrize(
    ("types", "setting", "patients", "excluded"),
    [
        ("Primary Primary Metastasis", "", ["007", "7"], [("only metastasis samples", 1)]),
        ("Primary Metastasis Metastasis", "", ["007", "7", "C"], []),
        ("Normal Metastasis Metastasis", "", ["7", "C"], [("only normal samples", 1)]),
        ("Primary Met Met", 'keep = ["primary"]', ["007"], [("only metastasis samples", 2)]),
    ],
)
def test_sample_selection_reports_true_reason(load_cohort, types, setting, patients, excluded):
    rows = zip(["007", "7", "C"], types.split(), strict=True)
    cohort = load_cohort(
        f'{MUTATIONS_TOML}[samples]\npath = "s.csv"\n{setting}',
        s_csv="sample,patient,sample_type\n" + "".join(f"S{p},{p},{kind}\n" for p, kind in rows),
        m_maf="gene,sample\nA,S007\nA,S7\nA,SC\n",
    )
    assert list(cohort.mutations.patients) == patients
    absent = cohort.count_absent("mutations", cohort.patients, "not sequenced")
    assert absent == [Exclusion(*item) for item in excluded]
