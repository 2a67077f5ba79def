"""Classification of a call's consequence, by the vocabulary in variant_classes.toml."""

import functools
import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from oncobench.readers.spec import NON_CODING_CLASSES
from oncobench.readers.tabular.cells import MISSING_MARKERS, normalize_header

SPLICE_REGION = "splice_region"
_UNCLASSIFIED_RANK = 255
_TERM_SEPARATOR = re.compile(r"[,;&|+/]")
_NON_CODING_KEYS = frozenset(map(normalize_header, NON_CODING_CLASSES))


class VariantClass(NamedTuple):
    """The interpretation of a cell of the class column.

    Attributes
    ----------
    effect : str
        One of `oncobench.cohort.EFFECTS`.
    keys : frozenset of str
        The results of `normalize_variant_class` that select it in ``drop`` and ``keep``.
    is_recognized : bool
        False if none of its terms is in the vocabulary.
    rank : int
        Lower is more severe.
    """

    effect: str
    keys: frozenset[str]
    is_recognized: bool = True
    rank: int = _UNCLASSIFIED_RANK


class _ClassEntry(NamedTuple):
    rank: int
    key: str
    effect: str


@functools.cache
def classify_variant(text: str) -> VariantClass:
    """Classify a call by the most severe of its terms.

    A splice-region call is not a splice-site mutation. It also has the class of its next most
    severe term, or Intron if there is none, so it is dropped and kept with that class.

    Parameters
    ----------
    text : str
        One term, or several in any order, such as "splice_region_variant&intron_variant".

    Returns
    -------
    VariantClass
    """
    text_key = normalize_header(text)
    if text.casefold() in MISSING_MARKERS:
        return VariantClass("other", frozenset({text_key, "unknown"}))
    terms = set(map(normalize_header, _TERM_SEPARATOR.split(text)))
    matches = sorted((entry, term) for term in terms if (entry := _find_entry(term)))
    if not matches:
        return VariantClass("other", frozenset({text_key, *terms}), is_recognized=False)
    most_severe = matches[0][0]
    keys = {text_key, most_severe.key, *(term for entry, term in matches if entry == most_severe)}
    if most_severe.key == SPLICE_REGION:
        keys.add(next((entry.key for entry, _ in matches if entry != most_severe), "intron"))
    return VariantClass(most_severe.effect, frozenset(keys), rank=most_severe.rank)


def normalize_variant_class(text: str) -> str:
    """Convert an entry of ``drop`` or ``keep`` to the key that calls are matched against.

    Parameters
    ----------
    text : str
        A class or a term, as written.

    Returns
    -------
    str
        In snake case. A non-coding term stands for its class: "silent" for "synonymous_variant".
    """
    key = normalize_header(text)
    entry = _find_entry(key)
    return entry.key if entry and entry.key in _NON_CODING_KEYS else key


def _find_entry(term: str) -> _ClassEntry | None:
    """Look up a normalized term exactly, or else by its longest listed prefix."""
    by_term, by_prefix = _load_vocabulary()
    prefix = max(filter(term.startswith, by_prefix), key=len, default="")
    return by_term.get(term) or by_prefix.get(prefix)


@functools.cache
def _load_vocabulary() -> tuple[dict[str, _ClassEntry], dict[str, _ClassEntry]]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    by_term: dict[str, _ClassEntry] = {}
    by_prefix: dict[str, _ClassEntry] = {}
    for rank, (name, fields) in enumerate(table.items()):
        entry = _ClassEntry(rank, normalize_header(name), fields.get("effect", "other"))
        by_term |= dict.fromkeys(map(normalize_header, [name, *fields["terms"]]), entry)
        by_prefix |= dict.fromkeys(fields.get("prefixes", []), entry)
    return by_term, by_prefix
