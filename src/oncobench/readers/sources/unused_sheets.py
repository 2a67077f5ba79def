"""Reporting of the sheets that a dataset's files hold but that its settings do not name."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.omics.maf import is_maf_name
from oncobench.readers.spec import DatasetSpec, to_list
from oncobench.readers.tabular.cells import format_examples
from oncobench.readers.tabular.sheets import split_sheet
from oncobench.readers.tabular.tables import find_default_sheet, list_sheets


def report_unused_sheets(spec: DatasetSpec) -> list[Diagnostic]:
    """Name the worksheets, R objects and other sheets that are not read.

    Parameters
    ----------
    spec : DatasetSpec
        With absolute paths.

    Returns
    -------
    list of Diagnostic
        One for each file that has an unused sheet.
    """
    tables = [
        *((path, spec.clinical.sheet, True) for path in to_list(spec.clinical.path)),
        *((path, None, True) for path in filter(None, [spec.samples.path])),
        *((path, None, False) for path in (to_list(spec.mutations.path) if spec.mutations else [])),
        *((matrix.path, matrix.sheet, False) for matrix in spec.matrices.values()),
    ]
    requests: dict[Path, list[tuple[str | None, bool]]] = defaultdict(list)
    for path, default_sheet, prefer_samples in tables:
        file, sheet = split_sheet(path, default_sheet)
        if file.is_file() and not is_maf_name(file):
            requests[file].append((sheet, prefer_samples))
    diagnostics = []
    for file, sheets in requests.items():
        with suppress(InputError):  # The file's reader reports it.
            if len(names := list_sheets(file)) < 2:
                continue
            used = {sheet or find_default_sheet(file, prefer) for sheet, prefer in sheets}
            if unused := [name for name in names if name not in used]:
                message = f"{file.name}: not read: {format_examples(unused, len(unused))}."
                hint = f'To use one, name it as in path = "{file.name}/{unused[0]}".'
                diagnostics.append(Diagnostic("sheet-unused", message, hint))
    return diagnostics
