"""Listing of the tables in files, directories, archives and files with several sheets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from filecmp import cmp
from pathlib import Path

from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.omics.maf import is_maf_name
from oncobench.readers.sources.archives import extract_archive, is_archive, list_data_files
from oncobench.readers.tabular.frames import FRAME_SUFFIXES
from oncobench.readers.tabular.sheets import format_table_name
from oncobench.readers.tabular.tables import list_sheets
from oncobench.readers.tabular.workbooks import SPREADSHEET_SUFFIXES

_TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".gz", ".bz2", ".xz", ".zip", ".maf", ".gct", ".tab", ""),
    *SPREADSHEET_SUFFIXES,
    *FRAME_SUFFIXES,
)
_DOCUMENT_NAME = re.compile(r"readme|licen[sc]e|manifest|annotations\.txt|~\$", re.IGNORECASE)
_MAX_ARCHIVE_DEPTH = 2


@dataclass
class TableListing:
    """The candidate tables of an import, and what is known not to be used.

    Attributes
    ----------
    archives : dict of Path to Path
        Each extracted archive, by the directory of its files.
    named : set of Path
        The tables that the user named, as opposed to those found inside a source.
    errors : dict of Path to InputError
        The cause for each unreadable file or sheet.
    unused : dict of str to list of str
        Names of the other unused files and sheets, by reason.
    """

    archives: dict[Path, Path] = field(default_factory=dict)
    named: set[Path] = field(default_factory=set)
    errors: dict[Path, InputError] = field(default_factory=dict)
    unused: dict[str, list[str]] = field(default_factory=dict)

    def list_tables(self, sources: Sequence[Path]) -> list[Path]:
        """Expand the sources. Of identical files, such as an archive and its copy, keep one.

        Parameters
        ----------
        sources : sequence of Path
            Files, archives, and directories to search recursively.

        Returns
        -------
        list of Path
            Files, and ``FILE/SHEET`` for each sheet of a file that has several.
        """
        self.named.update(sources)
        tables: list[Path] = []
        files_by_name: dict[str, list[Path]] = {}
        for file in (file for source in sources for file in self._list_files(source, 0)):
            namesakes = files_by_name.setdefault(file.name, [])
            if any(cmp(file, other) for other in namesakes):
                self.add_unused(file, "a copy of another file")
                continue
            namesakes.append(file)
            try:
                sheets = [] if is_maf_name(file) else list_sheets(file)
            except InputError as error:
                self.errors[file] = error
            else:
                tables += [file / sheet for sheet in sheets] if len(sheets) > 1 else [file]
        return tables

    def add_unused(self, path: Path, reason: str) -> None:
        """Record a file or sheet that is not used.

        Parameters
        ----------
        path : Path
            A file, or ``FILE/SHEET``.
        reason : str
            Phrase that completes "Not used, as ...".
        """
        self.unused.setdefault(reason, []).append(format_table_name(path))

    def create_diagnostics(self) -> list[Diagnostic]:
        """Name every unused file and sheet.

        Returns
        -------
        list of Diagnostic
            One for each unreadable table, and one for each other reason.
        """
        messages = [
            *(f"{format_table_name(path)} is not used. {why}" for path, why in self.errors.items()),
            *(
                f"Not used ({reason}): {', '.join(dict.fromkeys(names))}."
                for reason, names in self.unused.items()
            ),
        ]
        return [Diagnostic("file-unused", message) for message in messages]

    def _list_files(self, path: Path, depth: int) -> Iterator[Path]:
        if is_archive(path) and depth < _MAX_ARCHIVE_DEPTH:
            try:
                directory = extract_archive(path)
            except InputError as error:
                self.errors[path] = error
                return
            self.archives[directory] = path
            if path in self.named and len(files := list_data_files(directory)) == 1:
                self.named.update(files)
            yield from self._list_files(directory, depth + 1)
        elif path.is_dir():
            for file in sorted(list_data_files(path), key=is_archive):
                if "mlruns" not in file.relative_to(path).parts and file.suffix != ".toml":
                    yield from self._list_files(file, depth)
        elif path in self.named or _has_table_name(path):
            yield path
        else:
            self.add_unused(path, "not a data table")


def _has_table_name(path: Path) -> bool:
    return path.suffix.lower() in _TABLE_SUFFIXES and not _DOCUMENT_NAME.match(path.name)
