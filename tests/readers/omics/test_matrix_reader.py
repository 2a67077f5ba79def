"""Layouts and formats of numeric matrices."""

import io

import numpy as np
import pandas as pd
import pytest

from oncobench import cohort_from_frames
from oncobench.errors import InputError
from tests.readers.factories import CLINICAL_CSV, MATRIX_CSV_TOML, MATRIX_TSV_TOML
from tests.support import get_expression_frame

NUMERIC_ID_CSV = CLINICAL_CSV.replace("\nP", "\n")
EXPECTED_EXPRESSION = pd.DataFrame({"EGFR": [1.5, 2.5], "MYC": [11.5, 12.5]}, ["1", "2"])


@pytest.fixture(params=["text", "parquet", "frame"])
def read_in_format(request, load_cohort):
    """Read a CSV matrix as text, or as the Parquet file or DataFrame that pandas makes of it."""

    def read_cohort(text, index_col=None):
        if request.param == "text":
            return load_cohort(MATRIX_CSV_TOML, NUMERIC_ID_CSV, x_csv=text)
        frame = pd.read_csv(io.StringIO(text), index_col=index_col)
        if request.param == "parquet":
            toml = MATRIX_CSV_TOML.replace("csv", "parquet")
            return load_cohort(toml, NUMERIC_ID_CSV, x_parquet=frame.to_parquet())
        clinical, original = pd.read_csv(io.StringIO(NUMERIC_ID_CSV)), frame.copy()
        cohort = cohort_from_frames(
            clinical, id="Patient", matrices={"expression": frame}, symbols="as-written"
        )
        pd.testing.assert_frame_equal(frame, original)
        return cohort

    return read_cohort


@pytest.mark.parametrize(
    "table",
    [
        "gene\t007\tC\nA\t1.5\t2.5\nB\tNA\t4.5\n",
        "007\tC\nA\t1.5\t2.5\nB\tNA\t4.5\n",
        "id;B;A\nC;4,5;2,5\n007;;1,5\n",
        "Hugo_Symbol\tEntrez_Gene_Id\tC\t007\nA\t1\t2\t1\nA\t1\t3\t2\n\t2\t9\t9\nB|7\t7\t4.5\t\n",
        "007\tC\tgene\n1.5\t2.5\tA\n[Not Available]\t4.5\tB\n",
    ],
)
def test_read_matrix_accepts_any_layout(load_cohort, table):
    expected = pd.DataFrame({"A": [1.5, 2.5], "B": [np.nan, 4.5]}, ["007", "C"], dtype="float32")
    pd.testing.assert_frame_equal(
        get_expression_frame(load_cohort(MATRIX_TSV_TOML, x_tsv=table)), expected
    )


def test_read_matrix_errors_locate_problem(load_cohort):
    with pytest.raises(InputError, match=r'x.tsv, row 3, column "C": "high"'):
        load_cohort(MATRIX_TSV_TOML, x_tsv="gene\t7\tC\nA\t1\t2\nB\t3\thigh\n")
    with pytest.raises(InputError, match="none of its ids"):
        load_cohort(MATRIX_TSV_TOML, x_tsv="gene\tX\tY\nA\t1\t2\n")


@pytest.mark.parametrize(
    "matrix",
    [
        '"",Patient,EGFR,MYC\n1,2,2.5,12.5\n2,9,9.5,9.5\n3,1,1.5,11.5\n',
        '"",gene,1,2\n1,EGFR,1.5,2.5\n2,MYC,11.5,12.5\n3,Unknown,0.5,0.5\n',
        "Hugo_Symbol,Entrez_Gene_Id,1,2\nEGFR,1,1.5,2.5\nMYC,2,11.5,12.5\nUnknown,3,0.5,0.5\n",
        "gene,EGFR,MYC\n1,1.5,11.5\n2,2.5,12.5\n",
        '"",EGFR,MYC\n2,2.5,12.5\n1,1.5,11.5\n',
    ],
)
def test_read_matrix_ignores_row_counter_and_entrez_ids(matrix, load_cohort):
    assert (
        get_expression_frame(load_cohort(MATRIX_CSV_TOML, NUMERIC_ID_CSV, x_csv=matrix)).to_dict()
        == EXPECTED_EXPRESSION.to_dict()
    )


def test_read_matrix_accepts_clinical_id_column_name(load_cohort):
    matrix = '"",Study no,EGFR,MYC\n1,2,2.5,12.5\n2,1,1.5,11.5\n'
    cohort = load_cohort(
        f'id = "Study no"\n{MATRIX_CSV_TOML}',
        NUMERIC_ID_CSV.replace("Patient", "Study no"),
        x_csv=matrix,
    )
    assert get_expression_frame(cohort).to_dict() == EXPECTED_EXPRESSION.to_dict()


def test_read_matrix_handles_parquet_index_and_infinity(import_cohort):
    clinical = pd.DataFrame({"Patient": [1, 2], "Age": [50, 60]}).set_index("Patient", drop=False)
    matrix = EXPECTED_EXPRESSION.assign(Patient=[1, 2], KRAS=[-np.inf, 3.5]).set_axis([2, 1])
    actual = get_expression_frame(
        import_cohort({"clinical.parquet": clinical, "expression.parquet": matrix})
    )
    assert np.isnan(actual.pop("KRAS")["1"])
    assert actual.to_dict() == EXPECTED_EXPRESSION.to_dict()


def test_read_matrix_joins_star_counts_by_sample_sheet(load_cohort, tmp_path):
    (tmp_path / "star").mkdir()
    for name, first in (("t.tsv", 100), ("n.tsv", 5)):
        (tmp_path / "star" / name).write_text(
            "# gene-model: GENCODE v36\ngene_id\tgene_name\tunstranded\nN_unmapped\t\t999\n"
            f"ENSG1.1\tA\t{first}\nENSG2.1\tB\t300\nENSG2.1_PAR_Y\tB\t0\n"
        )
    sheet = "File Name\tCase ID\tSample ID\tSample Type\n"
    sheet += "n.tsv\tC\tC-1\tSolid Tissue Normal\nt.tsv\tC\tC-2\tPrimary Tumor\n"
    cohort = load_cohort(
        '[matrices.expression]\npath = "star"\nsample_sheet = "s.tsv"', s_tsv=sheet
    )
    np.testing.assert_allclose(
        get_expression_frame(cohort), np.log2([[250_001, 750_001]]), rtol=1e-6
    )


@pytest.mark.parametrize("index_col", [None, 0])
@pytest.mark.parametrize(
    "text",
    [
        ",Patient,EGFR,MYC\n0,2,2.5,12.5\n1,1,1.5,11.5\n",
        "Unnamed: 0,Patient,EGFR,MYC\n1,2,2.5,12.5\n2,1,1.5,11.5\n",
        ",EGFR,MYC,Patient\n1,2.5,12.5,2\n2,1.5,11.5,1\n",
        ",gene,1,2\n0,EGFR,1.5,2.5\n1,MYC,11.5,12.5\n",
        ",EGFR,MYC\n2,2.5,12.5\n1,1.5,11.5\n",
        "Hugo_Symbol,Entrez_Gene_Id,1,2\nEGFR,1,1.5,2.5\nMYC,2,11.5,12.5\n",
        "Patient,site,EGFR,batch,MYC\n1,Leeds,1.5,a,11.5\n2,York,2.5,b,12.5\n",
    ],
)
def test_matrix_formats_agree_on_values(read_in_format, text, index_col):
    assert (
        get_expression_frame(read_in_format(text, index_col)).to_dict()
        == EXPECTED_EXPRESSION.to_dict()
    )


def test_matrix_formats_agree_on_invalid_cell(read_in_format):
    with pytest.raises(InputError, match='column "MYC": "high" is not a number'):
        read_in_format("Patient,EGFR,MYC\n1,1.5,11.5\n2,2.5,high\n")


def test_read_matrix_frame_uses_default_index_as_ids():
    frame = EXPECTED_EXPRESSION.reset_index(drop=True)
    cohort = cohort_from_frames(frame[[]], matrices={"expression": frame}, symbols="as-written")
    assert get_expression_frame(cohort).to_dict() == frame.rename(index=str).to_dict()


@pytest.mark.parametrize("setting", ['include = ["g_*"]', 'exclude = ["Purity", "batch"]'])
def test_matrix_reader_selects_columns(load_cohort, setting):
    matrix = "id,g_1,purity,batch,g_2\n007,1.5,0.9,1,2.5\n7,3.5,0.8,2b,4.5\n"
    block = load_cohort(MATRIX_CSV_TOML + setting, x_csv=matrix).matrix("expression")
    assert (list(block.features), block.values.tolist()) == (
        ["g_1", "g_2"],
        [[1.5, 2.5], [3.5, 4.5]],
    )
    with pytest.raises(InputError, match="g_3"):
        load_cohort(MATRIX_CSV_TOML + 'exclude = ["g_3"]', x_csv=matrix)


def test_matrix_reader_ignores_mixed_columns_of_clinical_table(load_cohort):
    table = "id,age,cluster,EGFR\na,61,4ER+,1.5\nb,50,3,2.5\n"
    cohort = load_cohort('[matrices.expression]\npath = "clinical.csv"', table)
    assert list(cohort.matrix("expression").features) == ["EGFR"]
