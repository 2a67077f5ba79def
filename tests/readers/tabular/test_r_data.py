"""R's .rds and .RData files, and text with R's row names."""

import gzip
import sys

import numpy as np
import pandas as pd
import pytest
import rdata

from oncobench.errors import InputError
from oncobench.readers.tabular import r_parsers, streams
from oncobench.readers.tabular.frames import read_frame
from oncobench.readers.tabular.tables import list_sheets, read_table

CLINICAL = pd.DataFrame(
    {
        "age": pd.array([61, None, 73], "Int32"),
        "os_months": [14.5, 60.0, np.nan],
        "stage": pd.Categorical(["II", None, "I"]),
        "dead": pd.array([True, False, None], "boolean"),
        "site": pd.array(["Zürich", None, "Oslo"], "string"),
    },
    index=["P1", "P2", "P3"],
)
CLINICAL_ROWS = [
    ["P1", "61", "14.5", "II", "True", "Zürich"],
    ["P2", "", "60", "", "False", ""],
    ["P3", "73", "", "I", "", "Oslo"],
]
R_FILES = rdata.TESTDATA_PATH / "generated"  # Written by R itself.


@pytest.mark.parametrize(
    ("name", "version", "compression"),
    [("c.rds", 2, "gzip"), ("c.rds", 3, "xz"), ("c.RData", 2, "bzip2"), ("c.RData", 3, None)],
)
def test_read_table_reads_r_data_without_slow_parser(
    tmp_path, monkeypatch, name, version, compression
):
    monkeypatch.delattr(r_parsers, "_parse_with_rdata")
    write, content = (
        (rdata.write_rds, CLINICAL) if name == "c.rds" else (rdata.write_rda, {"c": CLINICAL})
    )
    write(tmp_path / name, content, compression=compression, format_version=version)
    table = read_table(tmp_path / name)
    assert "rds2py" not in sys.modules  # Importing it breaks Matplotlib.
    assert table.header == ["", *CLINICAL]
    assert table.cells.to_numpy().tolist() == CLINICAL_ROWS


@pytest.mark.parametrize("options", [{"file_format": "ascii"}, {"encoding": "cp1252"}])
def test_read_table_reads_r_data_that_fast_parser_rejects(tmp_path, options):
    rdata.write_rda(tmp_path / "c.rda", {"c": CLINICAL}, **options)
    assert read_table(tmp_path / "c.rda").cells.to_numpy().tolist() == CLINICAL_ROWS


@pytest.mark.parametrize("file_format", ["xdr", "ascii"])
def test_read_frame_keeps_r_matrix_orientation(file_format):
    frame = read_frame(R_FILES / f"test_named_matrix__{file_format}__version_3.rds")
    assert frame.loc["dim0_0"].to_dict() == {"dim1_0": 1, "dim1_1": 2, "dim1_2": 3}


@pytest.mark.parametrize("file_format", ["xdr", "ascii"])
def test_read_table_omits_default_row_names(file_format):
    assert read_table(R_FILES / f"test_dataframe__{file_format}__version_3.rds").header == [
        *("class", "value")
    ]


def test_read_table_selects_r_object_by_name(tmp_path):
    path = tmp_path / "w.RData"
    rdata.write_rda(path, {"seed": 1, "study": {"train": CLINICAL[:2], "test": CLINICAL[2:]}})
    assert list_sheets(path) == ["study$train", "study$test"]
    assert read_table(path / "study$test").cells.to_numpy().tolist() == CLINICAL_ROWS[2:]
    assert read_table(path, "study$train").cells.to_numpy().tolist() == CLINICAL_ROWS[:2]
    with pytest.raises(InputError, match="sheet"):
        read_table(path / "study$tset")


def test_read_table_explains_unusable_r_files(tmp_path, monkeypatch):
    path = tmp_path / "a.rds"
    rdata.write_rds(path, CLINICAL, compression=None)
    complete = path.read_bytes()
    for content, message in [(b"id,age\n", "is not R data"), (complete[:150], "as R data")]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_table(path)
    rdata.write_rds(path, [1, 2])
    with pytest.raises(InputError, match="no data frame"):
        read_table(path)
    monkeypatch.setattr(streams, "_RATIO_EXEMPT_BYTES", 0)
    path.write_bytes(gzip.compress(complete + bytes(5 << 20)))
    with pytest.raises(InputError, match="size limit"):
        read_table(path)


@pytest.mark.parametrize(
    "text",
    [
        "sex\tstage\tsite\nP1\tM\tII\t\nP2\tF\tIII\tlung\n",
        '"sex" "stage" "site"\n"P1" "M" "II" ""\n"P2" "F" "III" "lung"\n',
        "sex,stage,site\nP1,M,II,\nP2,F,III,lung\n",
    ],
)
def test_read_table_aligns_header_without_row_name_cell(tmp_path, text):
    (tmp_path / "c.txt").write_text(text)
    table = read_table(tmp_path / "c.txt")
    assert table.header == ["", "sex", "stage", "site"]
    assert table.cells.to_numpy().tolist() == [["P1", "M", "II", ""], ["P2", "F", "III", "lung"]]


def test_read_table_keeps_two_column_header_with_blank_id_name(tmp_path):
    (tmp_path / "c.csv").write_text(",age\nP1,70\nP2,61\n")
    assert read_table(tmp_path / "c.csv").header == ["", "age"]
