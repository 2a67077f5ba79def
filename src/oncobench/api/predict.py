"""The CSV output of ``oncobench predict``."""

from pathlib import Path

import pandas as pd

from oncobench.errors import InputError
from oncobench.reporting.files import write_output
from oncobench.reporting.formatting import format_csv

_HEADER_PREFIX, _HEADER_SUFFIXES = b"patient,", (b",absent,note", b",absent,note,warning")
_MAX_HEADER_BYTES = 1 << 16


def check_predictions_path(path: Path, dataset: str) -> None:
    """Check that writing predictions would overwrite nothing but earlier predictions.

    Parameters
    ----------
    path : Path
        The output file.
    dataset : str
        The dataset's name or path. A file that its TOML mentions is never overwritten.

    Raises
    ------
    InputError
        If `path` is any other nonempty file.
    """
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        with path.open("rb") as file:
            header = file.readline(_MAX_HEADER_BYTES).rstrip()
        is_input = dataset.endswith(".toml") and path.name.encode() in Path(dataset).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    if is_input or not (header.startswith(_HEADER_PREFIX) and header.endswith(_HEADER_SUFFIXES)):
        raise InputError(f"{path} exists, and may be an input. Specify another file with --out.")


def write_predictions(predictions: pd.DataFrame, path: Path) -> None:
    """Write predictions as CSV, readable only by the user.

    Parameters
    ----------
    predictions : DataFrame
        The result of `FrozenModel.predict`.
    path : Path
        The output file.
    """
    records = predictions.reset_index().to_dict("records")
    rows = [{str(column): value for column, value in record.items()} for record in records]
    write_output(path, format_csv(rows), private=True)
