"""Redaction of patient ids, file paths and credentials, so that a report can be shared."""

import re
from collections.abc import Iterable

import pandas as pd

_URL_OR_DIRECTORY_PATTERN = re.compile(
    r"""(?P<scheme>\b[a-z][\w+]+://)(?!/)(?:\S*@)?(?P<address>[^\s?#]+)(?:[?#]\S*)?
    | (?<![\w<>./\\]) (?<!\w[+-]) (?:[a-z]:|~)? [\\/]+ (?=\S) (?:[^\\/\n"<>,;:]+[\\/]+)+""",
    re.IGNORECASE | re.VERBOSE,
)
_SECRET_PATTERN = re.compile(
    r"""((?:token|secret|passw(?:or)?d|pwd|credential|authorization|(?<![a-z])key|apikey)s?
    ["']? (?:\s*=\s*|:\s*(?!\w+=)) (?:bearer\s+|basic\s+)? | \bbearer\s+)
    (?:"[^"]*"|'[^']*'|(?:(?!:\w+=)\S)+)""",
    re.IGNORECASE | re.VERBOSE,
)
# A shorter id is redacted only as a whole word, because "P1" is also a suffix of "BAP1".
_MIN_SUBSTRING_ID_LENGTH = 6
_MIN_LEVEL_COUNT, _MAX_LEVELS = 3, 12
POOLED_LEVEL = "rarer values"


def redact_paths_and_secrets(text: str) -> str:
    """Remove credentials and URL queries, and reduce absolute paths to file names.

    Parameters
    ----------
    text : str
        Any user-supplied text.

    Returns
    -------
    str
    """
    text = _URL_OR_DIRECTORY_PATTERN.sub(r"\g<scheme>\g<address>", text)
    return _SECRET_PATTERN.sub(r"\1[hidden]", text)


def redact_message(text: str, patient_ids: Iterable[str]) -> str:
    """Replace patient ids with "[id]", then apply `redact_paths_and_secrets`.

    Parameters
    ----------
    text : str
        A message from a plugin or a library, which may quote any of its inputs.
    patient_ids : iterable of str
        The ids to redact, matched case-insensitively.

    Returns
    -------
    str
    """
    lowercase_text = text.lower()
    mentioned_ids = sorted(
        (patient_id for patient_id in patient_ids if patient_id.lower() in lowercase_text),
        key=len,
        reverse=True,
    )
    patterns = [
        re.escape(patient_id)
        if len(patient_id) >= _MIN_SUBSTRING_ID_LENGTH
        else rf"(?<![^\W_]){re.escape(patient_id)}(?![^\W_])"
        for patient_id in mentioned_ids
    ]
    return redact_paths_and_secrets(
        re.sub("|".join(patterns), "[id]", text, flags=re.I) if mentioned_ids else text
    )


def pool_rare_levels(covariates: pd.DataFrame) -> pd.DataFrame:
    """Replace rare categorical levels, which may be names or barcodes, with `POOLED_LEVEL`.

    Parameters
    ----------
    covariates : DataFrame of shape (n_patients, n_covariates)
        Indexed by patient id.

    Returns
    -------
    DataFrame of shape (n_patients, n_covariates)
        A copy that keeps each column's 12 most frequent levels with at least 3 patients, redacted
        by `redact_message`.
    """
    pooled = covariates.copy()
    # Skip short numeric ids: the level "Type 2" does not identify patient 2.
    patient_ids = [
        patient_id
        for patient_id in covariates.index
        if len(patient_id) >= _MIN_SUBSTRING_ID_LENGTH or not patient_id.isdigit()
    ]
    for name in covariates.select_dtypes(exclude=["number", "bool"]):
        values = covariates[name].astype(object)
        counts = values.value_counts().head(_MAX_LEVELS)
        frequent_levels = counts.index[counts >= _MIN_LEVEL_COUNT]
        labels = dict(
            zip(
                frequent_levels,
                deduplicate_labels(
                    [redact_message(str(level), patient_ids) for level in frequent_levels]
                ),
                strict=True,
            )
        )
        pooled[name] = values.map(labels).fillna(POOLED_LEVEL).where(values.notna())
    return pooled


def deduplicate_labels(texts: list[str]) -> list[str]:
    """Number the labels that redaction made identical, so that they stay distinct.

    Parameters
    ----------
    texts : list of str

    Returns
    -------
    list of str
    """
    occurrences = (texts[:index].count(text) for index, text in enumerate(texts))
    return [
        f"{text} ({count + 1})" if count else text
        for text, count in zip(texts, occurrences, strict=True)
    ]
