"""Tables from text, spreadsheets and Parquet."""

from contextlib import suppress

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from oncobench.errors import InputError
from oncobench.readers.omics.maf import VariantCalls
from oncobench.readers.tabular.tables import read_table
from tests.readers.factories import fuzz_settings


def test_read_table_converts_spreadsheet_and_parquet_to_text(tmp_path):
    frame = pd.DataFrame({"id": ["007", 8], "age": [61.0, 50.5]})
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    frame.astype({"id": str}).set_index("id").to_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        table = read_table(tmp_path / name)
        assert table.header == ["id", "age"]
        assert table.cells.to_numpy().tolist() == [["007", "61"], ["8", "50.5"]]


@fuzz_settings
@given(st.binary(max_size=60) | st.text('a1,;\t"#\n\r ').map(str.encode))
def test_readers_raise_only_input_error_on_arbitrary_bytes(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed.tsv"
    path.write_bytes(data)
    with suppress(InputError):
        table = read_table(path)
        assert table.cells.shape[1] == len(table.header)
    path.write_bytes(b"gene\teffect\tsample\nTP53\tSilent\tA\n" + data)
    with suppress(InputError):
        calls = VariantCalls()
        calls.add_file(path)
        assert "TP53\t" in calls.locus_codes
