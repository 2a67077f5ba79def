"""One-to-one mapping of Ensembl and Entrez gene ids to symbols, by a pinned GRCh38 table.

The mapping does not depend on a file's other genes, so it can be inverted for a saved model that
names genes by id.
"""

import functools
import re
from collections.abc import Collection

import pandas as pd

from oncobench.readers.published import GENE_ID_FILE, published_table

_ENSEMBL_ID = re.compile(r"ENSG\d{11}")
_ENTREZ_ID = re.compile(r"[1-9]\d{0,8}")
# Integers are taken for Entrez ids if this fraction is in the table. Probe numbers fall short.
_MIN_KNOWN_FRACTION = 0.75


def map_gene_ids(names: Collection[str], *, has_entrez_ids: bool = False) -> dict[str, str]:
    """Look up the symbols of the names that are gene ids.

    Parameters
    ----------
    names : collection of str
        The distinct feature names of a block, without Ensembl versions.
    has_entrez_ids : bool, default=False
        Whether integers are known to be Entrez ids. Otherwise they are if they are the majority,
        are not a numbering of the features, and are mostly in the table.

    Returns
    -------
    dict of str to str
        Symbol by id, for the ids that have one.

    Raises
    ------
    DownloadError
        If there are ids, and the table is unavailable.
    """
    ensembl_ids = list(filter(_ENSEMBL_ID.fullmatch, names))
    integers = list(filter(_ENTREZ_ID.fullmatch, names))
    if integers and not has_entrez_ids:
        numbers = list(map(int, integers))
        is_numbering = max(numbers) - min(numbers) < 2 * len(numbers)
        if is_numbering or 2 * len(integers) <= len(names):
            integers = []
    if not (ensembl_ids or integers):
        return {}
    table = _load_symbols_by_id()
    known = [name for name in integers if name in table]
    if not has_entrez_ids and len(known) < _MIN_KNOWN_FRACTION * len(integers):
        known = []
    return {name: table[name] for name in (*ensembl_ids, *known) if name in table}


@functools.cache
def _load_symbols_by_id() -> dict[str, str]:
    genes = published_table(GENE_ID_FILE)
    genes = genes[genes["symbol"].fillna("") != ""]
    # A gene is repeated, under other ids, on alternate haplotypes and patches.
    is_reference = genes["chr"].str.fullmatch(r"\d\d?|X|Y|MT")
    ranked = genes.assign(is_alternate=~is_reference).sort_values(["is_alternate", "ensgene"])
    ranked = ranked.drop_duplicates("symbol")
    return dict(zip(ranked["ensgene"], ranked["symbol"], strict=True)) | _index_by_entrez(genes)


def _index_by_entrez(genes: pd.DataFrame) -> dict[str, str]:
    """Take each symbol's oldest id. An id that paralogs share is omitted."""
    pairs = genes.dropna(subset="entrez").sort_values("entrez").drop_duplicates("symbol")
    is_read_through = pairs["entrez"].duplicated(keep=False) & pairs["symbol"].str.contains("-")
    pairs = pairs[~is_read_through].drop_duplicates("entrez", keep=False)
    return dict(zip(pairs["entrez"].astype(int).astype(str), pairs["symbol"], strict=True))
