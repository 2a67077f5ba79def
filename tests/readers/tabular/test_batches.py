"""Batched reading gives the same rows as the row reader."""

import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncobench.errors import InputError
from oncobench.readers.tabular import batches
from oncobench.readers.tabular.rows import open_rows

CELLS = st.sampled_from(["a", "7", "", "a,b", 'say "x"', "two\nlines", "#x", "Total", "gene"])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=8),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 40),
)
def test_read_batches_matches_row_reader(tmp_path_factory, rows, quoting, size):
    path = tmp_path_factory.getbasetemp() / "batched.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, quoting=quoting).writerows([["gene", "x", "y"], *[[1, 2, 3]] * 30, *rows])
    with open_rows(path) as stream, pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "_CHARACTERS_PER_BATCH", size)
        parsed = [
            row
            for batch in batches.read_batches(path, stream, [2, 0])
            for row in zip(
                batch.row_numbers,
                *(batch.get_column(index).to_pylist() for index in (0, 1)),
                strict=True,
            )
        ]
        assert parsed == [(number, cells[2], cells[0]) for number, cells in stream.rows]


def test_read_batches_rejects_truncated_file(load_cohort):
    with pytest.raises(InputError, match="truncated in row 3"):
        load_cohort('[matrices.x]\npath = "x.csv"', x_csv="gene,007,7,C\nA,1.5,2.5,3.5\nB,1.5,2")
