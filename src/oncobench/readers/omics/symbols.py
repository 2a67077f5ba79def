"""Mapping of gene names to approved HGNC symbols, so that cohorts of different years agree."""

import calendar
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from oncobench.diagnostics import Diagnostic
from oncobench.readers.codes import GENE_IDS_UNMAPPED
from oncobench.readers.downloads import DownloadError, download
from oncobench.readers.omics.gene_ids import map_gene_ids
from oncobench.readers.published import (
    HGNC_FILE,
    get_parsed_path,
    get_published_files,
    published_table,
)
from oncobench.readers.spec import SymbolMode
from oncobench.readers.tabular.cells import MISSING_MARKERS, format_examples

GENE_KEYS = ("hugo_symbol", "gene_symbol", "gene_name", "symbol", "gene")
SYMBOLS_UNMAPPED = Diagnostic(
    "symbols-unmapped",
    "Gene symbols are as written: the HGNC table could not be fetched, so old names and aliases "
    "were not mapped, and the genes may differ from a run that has it.",
    '`oncobench fetch` downloads it; symbols = "as-written" or "hgnc" fixes the choice.',
)
# A date as a spreadsheet saves it: 44811, 07.09.2022 or 01. Mrz.
_SPREADSHEET_DATE = re.compile(
    r"[345]\d{4}|\d\d?[-./]\d\d?[-./]\d{2,4}|\d\d?[-./ ]+[^\W\d]{3,4}\.?"
)


def resolve_symbol_mode(mode: SymbolMode) -> SymbolMode:
    """Fetch the HGNC table if the mode uses it, and resolve "auto".

    Parameters
    ----------
    mode : {"auto", "hgnc", "as-written"}
        The ``symbols`` setting.

    Returns
    -------
    {"auto", "hgnc", "as-written"}
        "auto" becomes "hgnc" unless the table is unavailable.

    Raises
    ------
    DownloadError
        If `mode` is "hgnc" and the table is unavailable.
    """
    if mode not in ("auto", "hgnc"):
        return mode
    if get_parsed_path(HGNC_FILE).is_file():
        return "hgnc"
    try:
        download(get_published_files()[HGNC_FILE])
    except DownloadError:
        if mode == "hgnc":
            raise
        return "auto"
    return "hgnc"


def normalize_feature_name(name: str) -> str:
    """Remove an Entrez suffix, an Ensembl version or a CDKN2A isoform from a name.

    Parameters
    ----------
    name : str
        Feature name as written.

    Returns
    -------
    str
        Empty if the name is a missing-value marker.
    """
    name = re.sub(r"\|\d+$", "", name.strip())
    name = re.sub(r"^(ENS[A-Z]+\d+)\.\d+$", r"\1", name)
    if name.casefold() in MISSING_MARKERS:
        return ""
    return "CDKN2A" if name.upper() in ("CDKN2AP14ARF", "CDKN2AP16INK4A") else name


@dataclass(eq=False)
class SymbolMapper:
    """Maps gene names to HGNC symbols, and records the changes for one block at a time.

    Attributes
    ----------
    uses_hgnc : bool
        If False, every name maps to itself.
    renamed : dict of str to str
        New symbols by old name, since the last `pop_diagnostics`.
    ambiguous : set of str
        Names that could not be mapped, since the last `pop_diagnostics`.
    mapped_ids : dict of str to str
        Symbols by Ensembl or Entrez id, since the last `pop_diagnostics`.
    """

    uses_hgnc: bool
    renamed: dict[str, str] = field(default_factory=dict)
    ambiguous: set[str] = field(default_factory=set)
    mapped_ids: dict[str, str] = field(default_factory=dict)
    _has_unmapped_ids: bool = False

    @cached_property
    def _candidates_by_name(self) -> dict[str, dict[str, str]]:
        candidates: dict[str, dict[str, str]] = {}
        if self.uses_hgnc:
            for name, symbol, chromosome in published_table(HGNC_FILE).fillna("").to_numpy(object):
                candidates.setdefault(name.upper(), {})[symbol] = chromosome
        return candidates

    @cached_property
    def confusable_pairs(self) -> set[frozenset[str]]:
        """Pairs of genes that have shared a name, as KMT2B and KMT2D shared MLL2."""
        groups = self._candidates_by_name.values()
        return {frozenset(symbols) for symbols in groups if len(symbols) == 2}

    def get_candidates(self, name: str) -> dict[str, str]:
        """Look up the approved symbols that a name may refer to.

        Parameters
        ----------
        name : str
            Gene name in any case. An approved symbol refers only to itself.

        Returns
        -------
        dict of str to str
            The chromosome of each candidate symbol.
        """
        key = _normalize_date_symbol(name).upper()
        candidates = self._candidates_by_name.get(key, {})
        exact = {symbol: candidates[symbol] for symbol in candidates if symbol.upper() == key}
        return exact or candidates

    def map_symbol(self, name: str, chromosome: str = "") -> str:
        """Map a name to its approved symbol, and record the outcome.

        Parameters
        ----------
        name : str
            Gene name.
        chromosome : str, default=""
            Chromosome of the call, used to choose among candidates.

        Returns
        -------
        str
            The approved symbol if exactly one matches, otherwise `name`.
        """
        candidates = self.get_candidates(name)
        chromosome = chromosome.upper().removeprefix("CHR").replace("23", "X").replace("24", "Y")
        matches = [
            symbol
            for symbol, location in candidates.items()
            if symbol.upper() == name.upper()
            or not (chromosome and location)
            or chromosome in location.split(" and ")
        ]
        if len(matches) == 1:
            if matches[0] != name:
                self.renamed[name] = matches[0]
            return matches[0]
        if candidates or _SPREADSHEET_DATE.fullmatch(_normalize_date_symbol(name)):
            self.ambiguous.add(name)
        return name

    def map_ids(self, names: Collection[str], *, has_entrez_ids: bool = False) -> dict[str, str]:
        """Map the Ensembl and Entrez ids among names to symbols, and record the outcome.

        Parameters
        ----------
        names, has_entrez_ids
            As in `map_gene_ids`.

        Returns
        -------
        dict of str to str
            Symbol by id, for the ids that have one.
        """
        try:
            symbols = map_gene_ids(names, has_entrez_ids=has_entrez_ids) if self.uses_hgnc else {}
        except DownloadError:
            symbols, self._has_unmapped_ids = {}, True
        self.mapped_ids |= symbols
        return symbols

    def is_gene_list(self, names: Iterable[str]) -> bool:
        """Test whether names are genes, and not probes or metabolites that resemble aliases.

        Parameters
        ----------
        names : iterable of str
            Feature names.

        Returns
        -------
        bool
            True if at least a quarter are approved symbols.
        """
        is_approved = [name.upper() in map(str.upper, self.get_candidates(name)) for name in names]
        return 4 * sum(is_approved) >= len(is_approved)

    def pop_diagnostics(self, block: str) -> list[Diagnostic]:
        """Report and clear the recorded changes.

        Parameters
        ----------
        block : str
            Block name for the messages.

        Returns
        -------
        list of Diagnostic
        """
        diagnostics = []
        if self.mapped_ids:
            changes = (f"{old} to {new}" for old, new in sorted(self.mapped_ids.items()))
            message = (
                f"{block}: {len(self.mapped_ids)} gene ids mapped to symbols: "
                f"{format_examples(changes, 2)}. Any others are left as written."
            )
            diagnostics.append(Diagnostic("gene-ids-mapped", message))
        if self._has_unmapped_ids:
            message = (
                f"{block}: gene ids are as written, because the table of their symbols could not "
                "be fetched. The genes may differ from a run that has it."
            )
            diagnostics.append(
                Diagnostic(GENE_IDS_UNMAPPED, message, "`oncobench fetch` downloads it.")
            )
        if self.renamed:
            changes = (f"{old} to {new}" for old, new in sorted(self.renamed.items()))
            message = (
                f"{block}: {len(self.renamed)} symbols updated from HGNC: "
                f"{format_examples(changes, 3)}."
            )
            diagnostics.append(Diagnostic("symbols-renamed", message))
        if self.ambiguous:
            message = (
                f"{block}: {len(self.ambiguous)} ambiguous symbols are left as written: "
                f"{format_examples(sorted(self.ambiguous))}."
            )
            diagnostics.append(Diagnostic("symbols-ambiguous", message))
        self.renamed, self.ambiguous, self.mapped_ids, self._has_unmapped_ids = {}, set(), {}, False
        return diagnostics


def _normalize_date_symbol(name: str) -> str:
    """Convert a symbol that Excel turned into a date to the HGNC table's form, such as 2-Sep."""
    if match := re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])-(\d\d)", name):
        return f"{int(match[2])}-{calendar.month_abbr[int(match[1])]}"
    name = re.sub(r"(?i)^(Mar|Sep|Oct|Dec)-(\d\d?)$", r"\2-\1", name) if name.istitle() else name
    return re.sub(r"^0(\d-[A-Za-z]{3})$", r"\1", name)
