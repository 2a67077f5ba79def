"""The start of follow-up, as the header of a cBioPortal clinical file describes it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

from oncobench.readers.spec import TaskSpec
from oncobench.readers.tabular.frames import is_frame_file
from oncobench.readers.tabular.streams import iterate_lines, open_text
from oncobench.readers.tabular.workbooks import SPREADSHEET_SUFFIXES

_MAX_HEADER_LINES = 6
_ORIGIN_PHRASE = re.compile(
    r"\b(?:since|from|after|following|(?:begins|starts|starting) (?:at|on))\s+"
    r"(?:the )?(?:(?:date|time|day) of )?(?:the )?(.+?)"
    r"(?=\s+(?:to|until|till|and ends|in months)\b|[.,;(]|$)"
)
# Canonical names, so that two studies' wordings compare equal. "diagonosis" is common.
_ORIGIN_PATTERNS = {
    "diagnosis of metastasis": r"metasta\w+ (disease )?diag|diag\w+ of .*metasta|stage iv diag",
    "diagnosis": r"^(?!.*(metasta|recurr|relaps)).*diago?nos",
    "surgery": r"surg|resection|operati|ectomy",
    "treatment": r"treatment|therapy|first dose|\b(ici|io|tki)\b",
    "sequencing": r"sequenc|impact|\bngs\b",
    "sample collection": r"sample|specimen|biopsy|blood draw",
    "enrollment": r"enrol|randomi[sz]|registration|study entry|consent",
}


def parse_time_origin(description: str) -> str:
    """Extract the start of follow-up from the description of a time column.

    Parameters
    ----------
    description : str
        For example "Overall survival in months since initial diagnosis."

    Returns
    -------
    str
        A canonical name such as "diagnosis", several joined by "or", else the phrase as written,
        or "" if the description states no origin.
    """
    text = " ".join(description.casefold().split())
    if not (match := _ORIGIN_PHRASE.search(re.sub(r"(death|died|free|freedom) from", "", text))):
        return ""
    origins = (
        next((name for name, regex in _ORIGIN_PATTERNS.items() if re.search(regex, part)), part)
        for part in match[1].split(" or ")
    )
    return " or ".join(dict.fromkeys(origins))


def add_time_origins(tasks: Mapping[str, TaskSpec], paths: Iterable[Path]) -> dict[str, TaskSpec]:
    """Set the `origin` of each task whose time column has a description that states one.

    Parameters
    ----------
    tasks : mapping of str to TaskSpec
        Tasks by name. An origin that is already set is kept.
    paths : iterable of Path
        The clinical files, in order of precedence.

    Returns
    -------
    dict of str to TaskSpec
        The tasks.
    """
    descriptions: dict[str, str] = {}
    for path in paths:
        descriptions = _read_descriptions(path) | descriptions
    return {
        name: replace(task, origin=parse_time_origin(descriptions[task.time.casefold()]))
        if task.time and not task.origin and task.time.casefold() in descriptions
        else task
        for name, task in tasks.items()
    }


def _read_descriptions(path: Path) -> dict[str, str]:
    """Read the second "#" line by case-folded column name, or nothing from any other format."""
    if not path.is_file() or is_frame_file(path) or path.suffix.lower() in SPREADSHEET_SUFFIXES:
        return {}
    with open_text(path) as text:
        lines = list(islice(iterate_lines(text, path), _MAX_HEADER_LINES))
    n_comments = next((n for n, line in enumerate(lines) if not line.startswith(("#", '"#'))), 0)
    if n_comments < 2:
        return {}
    names, descriptions = (lines[index].split("\t") for index in (n_comments, 1))
    return {
        name.strip('" ').casefold(): description.strip('#"')
        for name, description in zip(names, descriptions, strict=False)
    }
