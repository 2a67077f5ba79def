"""Column names and value spellings of clinical files. The tables are in vocabulary.toml."""

import re
import tomllib
from importlib.resources import files
from typing import Any

from oncobench.readers.tabular.cells import normalize_header

VOCABULARY: dict[str, Any] = tomllib.loads(
    files("oncobench.readers.clinical").joinpath("vocabulary.toml").read_text("utf-8")
)
COLUMN_KEYS: dict[str, list[str]] = VOCABULARY["columns"]
COVARIATE_ALIASES = {role: entry["names"] for role, entry in VOCABULARY["covariates"].items()}
PATIENT_ID_KEYS = tuple(COLUMN_KEYS["patient_id"])
SAMPLE_ID_KEYS = tuple(COLUMN_KEYS["sample_id"])
SAMPLE_TYPE_KEYS = tuple(COLUMN_KEYS["sample_type"])
LABEL_KEYS = tuple(COLUMN_KEYS["label"])
OUTCOME_KEYS = (*LABEL_KEYS, *COLUMN_KEYS["outcome"])
ROMAN_NUMERALS = ("0", "I", "II", "III", "IV")

_ENTITY = "|".join(VOCABULARY["entities"])
_ENTITY_AFFIX = re.compile(rf"^({_ENTITY})\.|\.({_ENTITY})$")
_ORDINAL = re.compile(
    r"(?:stage|grade|g|p|c)?[\s_]*(iv|i{1,3}|[0-4])(?:[.,]0)?\s*(?:[a-es]\d?|is)?"
)
_UNASSESSED = re.compile(r"(?:stage|grade|g)?[\s_]*x|gb|i/ii nos")
_GRADES_BY_DIFFERENTIATION = {"well": 1.0, "moderately": 2.0, "poorly": 3.0, "un": 4.0}
_CATEGORY_PATTERNS = {
    "sex": {"female": r"f|female|woman", "male": r"m|male|man"},
    "smoking": {
        "never": r"(lifelong )?(never|non)[ -]?(smok\w+)?",
        "former": r"(current reformed|former|ex)[ -]?(smoker.*)?",
        "current": r"current( smoker)?",
        "ever": r"ever( smoker)?",
    },
}
_TIME_UNIT_PATTERNS = {"days": "days?", "months": "months?|mos?", "years": "years?|yrs?"}


def get_covariate_role(key: str) -> str | None:
    """Look up the default covariate that a column holds.

    Parameters
    ----------
    key : str
        Normalized column name.

    Returns
    -------
    str or None
        A key of `COVARIATE_ALIASES`, or None for any other column.
    """
    return next((role for role, aliases in COVARIATE_ALIASES.items() if key in aliases), None)


def to_term(name: str) -> str:
    """Convert a column name to the form in which the vocabulary lists it.

    Parameters
    ----------
    name : str
        Column name as written.

    Returns
    -------
    str
        Snake case without a GDC entity: "vital_status" for ``vital_status.demographic`` and for
        ``VitalStatus``.
    """
    return normalize_header(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", _ENTITY_AFFIX.sub("", name)))


def matches_pattern(pattern_name: str, term: str) -> bool:
    """Test a column name against one of the vocabulary's ``[patterns]``.

    Parameters
    ----------
    pattern_name : str
        Key of the pattern.
    term : str
        Result of `to_term`.

    Returns
    -------
    bool
    """
    return bool(re.search(VOCABULARY["patterns"][pattern_name], term))


def rank_covariate_term(role: str, term: str) -> int | None:
    """Rank a column as the source of a default covariate.

    Parameters
    ----------
    role : str
        A key of `COVARIATE_ALIASES`.
    term : str
        Result of `to_term`.

    Returns
    -------
    int or None
        Lower is better, and None if the column holds something else.
    """
    entry = VOCABULARY["covariates"][role]
    terms = entry["names"] + entry.get("synonyms", [])
    if term in terms:
        return int(terms.index(term))
    return len(terms) + ("clin" in term) if re.fullmatch(entry["pattern"], term) else None


def guess_covariate_role(name: str) -> str | None:
    """Find the default covariate that a column could supply, under any known spelling.

    Parameters
    ----------
    name : str
        Column name as written.

    Returns
    -------
    str or None
        A key of `COVARIATE_ALIASES`, or None for any other column.
    """
    term = to_term(name)
    roles = (role for role in COVARIATE_ALIASES if rank_covariate_term(role, term) is not None)
    return next(roles, None)


def parse_ordinal(text: str) -> float | None:
    """Parse a stage or grade.

    Parameters
    ----------
    text : str
        Lowercase cell text, such as ``"stage iiia"`` or ``"g2"``.

    Returns
    -------
    float or None
        0 to 4, NaN if unassessed (``"gx"``), or None if unrecognized.
    """
    if _UNASSESSED.fullmatch(text):
        return float("nan")
    if match := _ORDINAL.fullmatch(text):
        return float(match[1] if match[1].isdigit() else ROMAN_NUMERALS.index(match[1].upper()))
    degree = text.removesuffix("differentiated")
    return None if degree == text else _GRADES_BY_DIFFERENTIATION.get(degree.strip(" -"))


def normalize_category(role: str | None, text: str) -> str:
    """Map a sex or smoking history to one spelling, so that cohorts are comparable.

    Parameters
    ----------
    role : str or None
        Result of `get_covariate_role` for the column.
    text : str
        Lowercase cell text.

    Returns
    -------
    str
        The canonical category, or else `text` with normalized whitespace.
    """
    patterns, text = _CATEGORY_PATTERNS.get(role or "", {}), " ".join(text.split()).rstrip(".")
    return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, text)), text)


def detect_time_unit(key: str) -> str | None:
    """Detect the time unit that a column name states.

    Parameters
    ----------
    key : str
        Normalized column name.

    Returns
    -------
    {"days", "months", "years"} or None
        None if the name states no unit.
    """
    if key in COLUMN_KEYS["days"]:
        return "days"
    for unit, pattern in _TIME_UNIT_PATTERNS.items():
        if re.search(f"(^|_)({pattern})(_|$)", key):
            return unit
    return None
