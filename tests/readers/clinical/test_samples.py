"""Barcodes and sample selection."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncobench.readers.clinical.samples import SampleIdentity, parse_tcga_barcode
from tests.readers.factories import (
    CLINICAL_CSV,
    MATRIX_CSV_TOML,
    MATRIX_TXT_TOML,
    MUTATIONS_TOML,
    format_maf,
    fuzz_settings,
    get_mutation_counts,
)
from tests.support import get_expression_frame


@fuzz_settings
@given(st.integers(3, 7), st.sampled_from("-."), st.sampled_from([str.lower, str.upper]))
def test_parse_tcga_barcode_accepts_any_length(parts, mark, case):
    barcode = case(mark.join(["TCGA", "A3", "33B8", "11A", "01D", "0966", "08"][:parts]))
    normal = SampleIdentity("TCGA-A3-33B8", "TCGA-A3-33B8-11", "normal")
    assert parse_tcga_barcode(barcode) == (SampleIdentity("TCGA-A3-33B8") if parts == 3 else normal)


@pytest.mark.parametrize(
    ("column", "other", "tumor"),
    [
        ("sample_type", "a,P1,Adjacent non-tumor", "b,P1,Tumor"),
        ("sample_type", "a,P1,Blood", "b,P1,Tumour"),
        ("sample_type", "a,P1,N", "b,P1,T"),
        ("sample_type", "a,P1,Met", "b,P1,Primary"),
        ("Tissue", "a,P1,Normal", "b,P1,Tumor"),
        ("Tissue", "P1-N,P1,Lung", "P1-T,P1,Lung"),
    ],
)
def test_select_samples_prefers_tumor(column, other, tumor, load_cohort):
    samples = f"sample_id,patient_id,{column}\n{other}\n{tumor}\n"
    matrix = f"gene,{other.split(',')[0]},{tumor.split(',')[0]}\nEGFR,0.5,9.5\n"
    cohort = load_cohort(
        f'[samples]\npath = "s.csv"\n{MATRIX_CSV_TOML}', CLINICAL_CSV, s_csv=samples, x_csv=matrix
    )
    assert get_expression_frame(cohort).to_dict() == {"EGFR": {"P1": 9.5}}


def test_select_samples_merges_aliquots_of_one_primary_sample(load_cohort):
    samples = {
        "A": "0001-01A-01D",
        "B": "0001-01B-02W",
        "C": "0001-06A",
        "D": "0001-05",
        "E": "0002-11A",
    }
    calls = format_maf(
        *(f"{gene} Missense_Mutation TCGA-AA-{patient} 1" for gene, patient in samples.items())
    )
    clinical = "id,age\ntcga.aa.0001,1\nTCGA-AA-0002,2\n"
    cohort = load_cohort(MUTATIONS_TOML + "all_sequenced = true", clinical, m_maf=calls)
    assert get_mutation_counts(cohort).to_dict("index") == {"TCGA-AA-0001": {"A": 1, "B": 1}}


def test_join_block_reports_lost_leading_zeros(load_cohort):
    matrix = "gene,099,100\nA,1.5,2.5\n"
    notes = load_cohort(MATRIX_TXT_TOML, "id,age\n99,61\n100,50\n", x_txt=matrix).notes
    assert any('"099" is not "99"' in str(note) for note in notes)
