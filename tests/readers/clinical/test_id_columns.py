"""Joining of tables by the values of their id columns."""

import pytest

from oncobench.errors import InputError
from oncobench.readers import read_dataset
from tests.readers.factories import MATRIX_CSV_TOML, format_notes

OUTCOMES = "patient,os_months,os_status\nA1,5,1\nB2,9,0\nC3,14,1\n"


@pytest.fixture
def join_files(tmp_path):
    def read_cohort(*texts):
        for index, text in enumerate(texts):
            (tmp_path / f"{index}.csv").write_text(text)
        paths = [f"{index}.csv" for index in range(len(texts))]
        (tmp_path / "c.toml").write_text(f"[clinical]\npath = {paths}\n")
        return read_dataset(tmp_path / "c.toml").cohort

    return read_cohort


@pytest.mark.parametrize(
    "side_table",
    [
        ",age,sex\nC3,70,f\nA1,50,m\nB2,60,f\n",
        "id,code,age\n1,C3,70\n2,A1,50\n3,B2,60\n",
        "patient_id,Kennung,age\nx7,c3,70\nx8,a1,50\nx9,b2,60\n",
    ],
)
def test_read_clinical_joins_side_table_by_values(join_files, side_table):
    assert join_files(OUTCOMES, side_table).clinical["age"].to_dict() == {
        "A1": 50,
        "B2": 60,
        "C3": 70,
    }


def test_read_clinical_rejects_tables_without_shared_id(join_files):
    with pytest.raises(InputError, match=r"1\.csv shares no id"):
        join_files(OUTCOMES, "patient,age\nX,1\nY,2\n")


def test_read_clinical_reports_partial_join(join_files):
    cohort = join_files("Kennung,Labor,age\nA1,L1,50\nB2,L2,60\n", "patient,sex\nA1,f\nX,m\nY,f\n")
    assert list(cohort.patients) == ["A1", "B2", "X", "Y"]
    assert "2 of its 3 patients are in no earlier clinical table" in format_notes(cohort)


def test_read_clinical_does_not_join_row_counts(join_files):
    with pytest.raises(InputError, match="shares no id"):
        join_files(",age,grade\n1,50,1\n2,60,1\n", ",patient,sex\n1,X,f\n2,Y,m\n")


def test_read_clinical_prefers_barcode_to_its_last_characters(join_files):
    phenotype = "submitter_id.samples,patient_id,gender.demographic\nTCGA-AA-0012-01A,12,male\n"
    cohort = join_files(phenotype, "sample,age\nTCGA-AA-0012-01A,44\n")
    assert cohort.clinical.to_dict("index") == {"TCGA-AA-0012": {"age": 44, "sex": "male"}}


def test_read_clinical_reports_empty_side_table(join_files):
    cohort = join_files(OUTCOMES, "patient,smoking\n")
    assert len(cohort.patients) == 3
    assert "1.csv has a header but no rows" in format_notes(cohort)


def test_read_clinical_drops_biotab_header_rows(join_files):
    text = "bcr_patient_barcode,age\nbcr_patient_barcode,age_at\nCDE_ID:1,CDE_ID:2\nP1,40\nP2,41\n"
    assert join_files(text).clinical["age"].to_dict() == {"P1": 40, "P2": 41}


def test_matrix_joins_by_other_id_column(load_cohort):
    clinical = "patient,library,tissue\nA,L9,Normal\nA,L8,Tumor\nB,L7,Tumor\n"
    cohort = load_cohort(
        MATRIX_CSV_TOML, clinical, x_csv="gene,L7,L8,L9\nTP53,1.5,2.5,9\nMYC,1,2,3\n"
    )
    block = cohort.matrix("expression")
    assert dict(zip(block.patients, block.select(["TP53"])[:, 0], strict=True)) == {
        "A": 2.5,
        "B": 1.5,
    }


def test_matrix_ignores_letter_case_only_where_unambiguous(load_cohort):
    clinical = "patient,age\nAb,50\nAB,51\nCd,52\nEf,53\n"
    matrix = "gene,ab,cD,EF,Ef\nTP53,1.5,2.5,3.5,4.5\nMYC,1,2,3,4\n"
    block = load_cohort(MATRIX_CSV_TOML, clinical, x_csv=matrix).matrix("expression")
    assert dict(zip(block.patients, block.select(["TP53"])[:, 0], strict=True)) == {
        "Cd": 2.5,
        "Ef": 4.5,
    }
