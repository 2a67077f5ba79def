"""Interpretation of status words, whose meaning depends on the endpoint."""

import re
from typing import Literal

from oncobench.readers.clinical.vocabulary import VOCABULARY

type Status = Literal["event", "censored", "unknown", "ambiguous"]


def detect_endpoint(*terms: str) -> str | None:
    """Detect the endpoint that the first informative column name states.

    Parameters
    ----------
    *terms : str
        Names in snake case, in order of precedence.

    Returns
    -------
    str or None
        A key of the vocabulary's ``[endpoints]``, such as "dfs" for ``disease_free_status``.
    """
    for term in terms:
        # The longest match decides: "disease_specific_death" is not overall survival.
        matches = [
            (len(match[0]), name)
            for name, endpoint in VOCABULARY["endpoints"].items()
            if (match := re.search(f"(?<![a-z])({endpoint['words']})(?![a-z])", term))
        ]
        if specific := [match for match in matches if match[1] != "survival"] or matches:
            return max(specific)[1]
    return None


def parse_status(text: str, endpoint: str | None = None) -> Status:
    """Parse a survival status.

    Parameters
    ----------
    text : str
        Lowercase cell text, such as ``"dead of other causes"`` or ``"0:living"``.
    endpoint : str, optional
        Result of `detect_endpoint`.

    Returns
    -------
    {"event", "censored", "unknown", "ambiguous"}
        "ambiguous" if the text is unrecognized or, like ``"1:alive"``, contradicts itself.
    """
    coded = re.fullmatch(r"([01])\s*:\s*(.*)", text)
    words = re.sub(r"[\W_]+(?<!^-)", " ", re.sub(r"[.,]0+$", "", coded[2] if coded else text))
    entries = VOCABULARY["statuses"]
    entry: dict[str, Status] = next(
        (row for row in entries if re.fullmatch(row["pattern"], words.strip())), {}
    )
    event_type = VOCABULARY["endpoints"][endpoint]["events"] if endpoint else "default"
    status: Status = entry.get(event_type, entry.get("default", "ambiguous"))
    if not coded:
        return status
    # The publisher's code decides wherever the word's meaning depends on the endpoint.
    coded_status: Status = "event" if coded[1] == "1" else "censored"
    is_fixed = event_type == "death" or len({*entry.values()} & {"event", "censored"}) == 1
    is_contradicted = is_fixed and {status, coded_status} == {"event", "censored"}
    return "ambiguous" if is_contradicted else coded_status


def parse_event_status(text: str, endpoint: str | None = None) -> bool | None:
    """Parse a survival status as an event indicator.

    Parameters
    ----------
    text, endpoint
        See `parse_status`.

    Returns
    -------
    bool or None
        True for an event, False if censored, and otherwise None.
    """
    return {"event": True, "censored": False}.get(parse_status(text, endpoint))
