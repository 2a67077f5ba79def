"""Reading of MAFs and similar mutation tables into dictionary-encoded calls."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from oncobench.errors import InputError
from oncobench.readers.format_1 import USES_FORMAT_1_RULES
from oncobench.readers.omics.call_columns import QUALITY_COLUMNS, select_call_columns
from oncobench.readers.omics.variant_classes import classify_variant
from oncobench.readers.spec import MutationsSpec
from oncobench.readers.tabular.batches import read_batches
from oncobench.readers.tabular.cells import (
    MISSING_MARKERS,
    create_cell_error,
    to_text,
)
from oncobench.readers.tabular.frames import is_frame_file, read_frame
from oncobench.readers.tabular.rows import open_rows
from oncobench.readers.tabular.streams import iterate_lines, open_text

MAX_CALLS = 100_000_000
_MAF_SUFFIXES = (".maf", ".maf.gz", ".maf.txt", ".maf.tsv", ".maf.bz2", ".maf.xz")
_TRIMMED_CHARACTERS = ' "\u00a0'
_MISSING_MARKERS = pa.array(sorted({*MISSING_MARKERS, *map(str.upper, MISSING_MARKERS), "NaN"}))
_PREVIEW_ROWS = 200
_SEQUENCED_LINE = re.compile(r'"?#\s*sequenced_samples\s*:(.*)', re.IGNORECASE)
# ANNOVAR joins overlapping genes, and may follow each with details: "A(dist=5),B(dist=9)".
_GENE_SEPARATOR, _GENE_DETAILS = r"[;,&]|\\x3b", r"\([^)]*\)"


class CallBatch(NamedTuple):
    """Encoded calls, as arrays of shape (n_calls,).

    Attributes
    ----------
    sample, locus, annotation : ndarray of unsigned int
        Codes from the dictionaries of `VariantCalls`.
    site : ndarray of uint32
        Odd hash of the position and allele, or 0 if the call has no position.
    """

    sample: NDArray[Any]
    locus: NDArray[Any]
    annotation: NDArray[Any]
    site: NDArray[np.uint32]


@dataclass(eq=False)
class VariantCalls:
    """Mutation calls in about 9 bytes each, because a narrow 1 GB MAF holds tens of millions.

    Attributes
    ----------
    spec : MutationsSpec
        Column settings.
    sample_codes, locus_codes, annotation_codes : dict of str to int
        Consecutive codes by text. A locus is a gene and a chromosome, and an annotation is a
        class and the cells of `QUALITY_COLUMNS`, joined by tabs.
    sequenced : list of str
        The ids on the files' ``#sequenced_samples:`` lines.
    unrecognized_locations : dict of str to str
        The file, row and column where each unrecognized class first occurs.
    has_entrez_ids : bool
        Whether a gene column is named for Entrez ids.
    batches : list of CallBatch
        The calls.
    case_ids : dict of str to str
        GDC case UUID by sample id, where the file has one.
    n_calls : int
        Number of calls.
    """

    spec: MutationsSpec = field(default_factory=lambda: MutationsSpec(path=[]))
    sample_codes: dict[str, int] = field(default_factory=dict)
    locus_codes: dict[str, int] = field(default_factory=dict)
    annotation_codes: dict[str, int] = field(default_factory=dict)
    sequenced: list[str] = field(default_factory=list)
    unrecognized_locations: dict[str, str] = field(default_factory=dict)
    has_entrez_ids: bool = False
    batches: list[CallBatch] = field(default_factory=list)
    case_ids: dict[str, str] = field(default_factory=dict)
    n_calls: int = 0

    def add_file(self, path: Path, sample_id: str | None = None) -> None:
        """Append the calls of a file.

        Parameters
        ----------
        path : Path
            Delimited text, a spreadsheet or a Parquet file.
        sample_id : str, optional
            Id from a sample sheet, which replaces those in the file.

        Raises
        ------
        InputError
            If a required column is absent, or an id is empty.
        """
        if is_frame_file(path):
            self.add_frame(read_frame(path), path.name, sample_id)
            return
        with open_rows(path) as stream:
            preview = list(islice(stream.rows, _PREVIEW_ROWS))
            stream = replace(stream, rows=chain(preview, stream.rows))
            indices = self._select_columns(
                stream.header, lambda index: [row[index].strip() for _, row in preview], path.name
            )
            if stream.delimiter is not None and not sample_id:
                self.sequenced += _read_sequenced_line(path, stream.delimiter)
            column_names = {name: stream.header[index] for name, index in indices.items()}
            for batch in read_batches(path, stream, list(indices.values())):
                columns = {name: batch.get_column(index) for index, name in enumerate(indices)}
                self._add_batch(columns, column_names, batch.row_numbers, path.name, sample_id)

    def add_frame(self, frame: pd.DataFrame, file_name: str, sample_id: str | None = None) -> None:
        """Append the calls of a DataFrame, with the checks of `add_file`.

        Parameters
        ----------
        frame : DataFrame
            One row per call, with a MAF's columns.
        file_name : str
            Name for messages.
        sample_id : str, optional
            As in `add_file`.
        """
        header = [to_text(name) for name in frame.columns]

        def get_cells(index: int, n_rows: int | None = None) -> list[str]:
            return list(map(to_text, frame.iloc[:n_rows, index].tolist()))

        indices = self._select_columns(header, lambda i: get_cells(i, _PREVIEW_ROWS), file_name)
        columns = {name: pa.array(get_cells(index), pa.string()) for name, index in indices.items()}
        column_names = {name: header[index] for name, index in indices.items()}
        self._add_batch(columns, column_names, range(1, len(frame) + 1), file_name, sample_id)

    def count_annotations(self) -> NDArray[np.intp]:
        """Count the calls that have each annotation.

        Returns
        -------
        ndarray of int of shape (n_annotations,)
        """
        counts = np.zeros(len(self.annotation_codes), np.intp)
        for batch in self.batches:
            counts += np.bincount(batch.annotation, minlength=len(counts))
        return counts

    def _select_columns(
        self, header: Sequence[str], get_preview: Callable[[int], list[str]], file_name: str
    ) -> dict[str, int]:
        named = {"sample": self.spec.id, "gene": self.spec.gene, "class": self.spec.variant_class}
        indices = select_call_columns(header, get_preview, named, file_name)
        self.has_entrez_ids |= "entrez" in header[indices["gene"]].lower()
        return indices

    def _add_batch(
        self,
        columns: Mapping[str, pa.Array],
        column_names: Mapping[str, str],
        row_numbers: Sequence[int],
        file_name: str,
        sample_id: str | None,
    ) -> None:
        self.n_calls += len(row_numbers)
        if self.n_calls > MAX_CALLS:
            raise InputError(f"{file_name} exceeds the limit of {MAX_CALLS:,} calls. Filter it.")
        fields: dict[str, pa.Array] = defaultdict(lambda: pa.repeat("", len(row_numbers)))
        fields |= {
            name: pc.utf8_trim(cells, _TRIMMED_CHARACTERS) for name, cells in columns.items()
        }
        if sample_id:
            fields["sample"] = pa.repeat(sample_id, len(row_numbers))
        if "location" in columns and "start" not in columns and not USES_FORMAT_1_RULES.get():
            is_position = pc.match_substring_regex(fields["location"], r"^\w+:\d")
            fields["start"] = pc.if_else(is_position, fields["location"], "")
        if "region" in columns:
            fields["class"] = _fill_class_from_region(fields["class"], fields["region"])
        if "consequence" in columns and "class" in columns:
            fields["class"] = _refine_splice_region(fields["class"], fields["consequence"])
        if (row := fields["sample"].index("").as_py()) >= 0:
            problem = "the sample id is empty. Fill it in, or delete the row."
            raise create_cell_error(file_name, row_numbers[row], column_names["sample"], problem)
        if self.spec.split_genes and _has_joined_genes(fields["gene"]):
            genes, classes, rows = _split_genes(fields["gene"], fields["class"])
            row_numbers = np.asarray(row_numbers)[rows].tolist()
            fields |= {name: cells.take(rows) for name, cells in fields.items()}
            fields |= {"gene": genes, "class": classes}
        for text in fields["class"].unique().to_pylist():
            if not (classify_variant(text).is_recognized or text in self.unrecognized_locations):
                row_number = row_numbers[fields["class"].index(text).as_py()]
                column = column_names.get("class") or column_names["region"]
                location = f'{file_name}, row {row_number}, column "{column}"'
                self.unrecognized_locations[text] = location
        if "case" in columns:
            sample_ids, case_ids = fields["sample"].to_pylist(), fields["case"].to_pylist()
            self.case_ids |= zip(sample_ids, case_ids, strict=True)
        quality_cells = [fields[name] for name in QUALITY_COLUMNS]
        annotations = pc.binary_join_element_wise(fields["class"], *quality_cells, "\t")
        loci = pc.binary_join_element_wise(fields["gene"], fields["chromosome"], "\t")
        self.batches.append(
            CallBatch(
                _encode_cells(fields["sample"], self.sample_codes),
                _encode_cells(loci, self.locus_codes),
                _encode_cells(annotations, self.annotation_codes),
                _hash_sites(fields["start"], fields["allele"]),
            )
        )


def find_maf_files(paths: Iterable[Path]) -> list[Path]:
    """Expand directories to the MAFs that they hold at any depth.

    Parameters
    ----------
    paths : iterable of Path
        Files, which are kept whatever their names, and directories.

    Returns
    -------
    list of Path
        The files.

    Raises
    ------
    InputError
        If a directory holds no MAF.
    """
    files = []
    for path in paths:
        matches = sorted(filter(is_maf_name, path.rglob("*"))) if path.is_dir() else [path]
        if not matches:
            raise InputError(f"{path} holds no .maf or .maf.gz file. List the files in `path`.")
        files += matches
    return files


def is_maf_name(path: Path) -> bool:
    """Test whether a path has a MAF suffix and is not hidden.

    Parameters
    ----------
    path : Path
        It need not exist.

    Returns
    -------
    bool
        True for names such as ``a.maf`` and ``a.maf.gz``.
    """
    return path.name.lower().endswith(_MAF_SUFFIXES) and not path.name.startswith(".")


def _read_sequenced_line(path: Path, delimiter: str) -> list[str]:
    """Read the ids of a ``#sequenced_samples:`` comment above the header."""
    with open_text(path) as text:
        lines = (line for line in iterate_lines(text, path) if line.strip())
        comments = takewhile(lambda line: line.startswith(("#", '"#')), lines)
        matches = list(filter(None, map(_SEQUENCED_LINE.match, comments)))
    pattern = rf'[^\s,;"{re.escape(delimiter)}]+'
    return [sample_id for match in matches for sample_id in re.findall(pattern, match[1])]


def _has_joined_genes(genes: pa.Array) -> bool:
    pattern = f"{_GENE_SEPARATOR}|{_GENE_DETAILS}"
    return bool(pc.any(pc.match_substring_regex(genes.unique(), pattern)).as_py())


def _split_genes(genes: pa.Array, classes: pa.Array) -> tuple[pa.Array, pa.Array, NDArray[np.intp]]:
    """Return each distinct gene of each row, its class, and the index of its row."""
    encoded = pc.binary_join_element_wise(genes, classes, "\t").dictionary_encode()
    calls = [_pair_gene_classes(*text.split("\t", 1)) for text in encoded.dictionary.to_pylist()]
    gene_lists = pa.array([list(call) for call in calls]).take(encoded.indices)
    class_lists = pa.array([list(call.values()) for call in calls]).take(encoded.indices)
    rows = pc.list_parent_indices(gene_lists).to_numpy()
    return gene_lists.flatten(), class_lists.flatten(), rows


def _pair_gene_classes(gene_text: str, class_text: str) -> dict[str, str]:
    """Return the class of each gene in a cell. Parallel lists, as SnpSift writes, pair by index."""
    if gene_text.count("(dist=") > 1:  # An intergenic call, with its two nearest genes.
        return {"Unknown": class_text}
    bare_text = re.sub(_GENE_DETAILS, "", gene_text)
    pairs = [(bare_text, class_text)]
    for separator in ",;":
        if bare_text.count(separator) == class_text.count(separator) > 0:
            pairs = list(zip(bare_text.split(separator), class_text.split(separator), strict=True))
    classes_by_gene = defaultdict(list)
    for names, variant_class in pairs:
        for name in {name.strip() for name in re.split(_GENE_SEPARATOR, names)} - {"", "NONE"}:
            classes_by_gene[name].append(variant_class.strip())
    return {
        name: ",".join(dict.fromkeys(classes_by_gene[name])) for name in sorted(classes_by_gene)
    } or {"Unknown" if gene_text else "": class_text}


def _refine_splice_region(variant_class: pa.Array, consequence: pa.Array) -> pa.Array:
    """Append the consequence to Splice_Region, which covers both silent and intronic calls."""
    is_splice_region = pc.equal(variant_class, "Splice_Region")
    is_refined = pc.and_not(is_splice_region, pc.is_in(consequence, _MISSING_MARKERS))
    refined = pc.binary_join_element_wise(variant_class, consequence, "/")
    return pc.if_else(is_refined, refined, variant_class)


def _encode_cells(cells: pa.Array, dictionary: dict[str, int]) -> NDArray[Any]:
    """Encode in the smallest unsigned type, adding new texts to `dictionary`."""
    encoded = cells.dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    codes = [dictionary.setdefault(text, len(dictionary)) for text in texts]
    return np.array(codes, np.min_scalar_type(len(dictionary))).take(encoded.indices.to_numpy())


def _fill_class_from_region(variant_class: pa.Array, region: pa.Array) -> pa.Array:
    """Use the region as the class of non-exonic calls, which ANNOVAR leaves unclassified."""
    is_exonic = pc.starts_with(region, "exonic")
    uses_region = pc.and_(pc.is_in(variant_class, _MISSING_MARKERS), pc.invert(is_exonic))
    return pc.if_else(uses_region, region, variant_class)


def _hash_sites(start: pa.Array, allele: pa.Array) -> NDArray[np.uint32]:
    """Hash to 32 bits, which suffices as sites are compared within one gene of one patient."""
    has_position = ~np.asarray(pc.is_in(start, _MISSING_MARKERS))
    if not has_position.any():
        return np.broadcast_to(np.uint32(0), len(start))
    sites = pc.binary_join_element_wise(start, allele, ":").to_numpy(zero_copy_only=False)
    return (pd.util.hash_array(sites, categorize=False).astype(np.uint32) | 1) * has_position
