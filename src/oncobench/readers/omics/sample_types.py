"""Classification of sample types, by the vocabulary in sample_types.toml."""

import functools
import re
import tomllib
from pathlib import Path
from typing import Any


@functools.cache
def parse_sample_kind(sample_type: str) -> str | None:
    """Classify a sample type as a whole value, or else by its words.

    Parameters
    ----------
    sample_type : str
        For example ``"Solid Tissue Normal"``.

    Returns
    -------
    {"primary", "recurrence", "metastasis", "normal", "model"} or None
        None if the text states no kind.
    """
    text, vocabulary = _normalize_words(sample_type), _load_vocabulary()
    for kind, entry in vocabulary.items():
        if text in map(_normalize_words, entry["values"]):
            return None if kind == "unstated" else kind
    for kind, entry in vocabulary.items():
        if any(re.search(rf"\b(?:{word})\b", text) for word in entry["words"]):
            return kind
    return None


@functools.cache
def get_tcga_sample_kind(code: int) -> str:
    """Look up the sample type code of a TCGA barcode.

    Parameters
    ----------
    code : int
        The two digits that follow the patient.

    Returns
    -------
    str
        The sample kind; "normal" for an unassigned code, so that the sample is not used.
    """
    kinds = (kind for kind, entry in _load_vocabulary().items() if code in entry["tcga_codes"])
    return next(kinds, "normal")


def _normalize_words(text: str) -> str:
    """Split camel case, and drop digits and punctuation: "PrimaryTumor_2" is "primary tumor"."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold()))


@functools.cache
def _load_vocabulary() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
