"""Formatting of values and tables as text. User-supplied strings are escaped in every format."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence

from oncobench.serialization import to_jsonable

# A table row, keyed by column name. All rows of a table have the same keys in the same order.
type TableRow = Mapping[str, object]

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": "--"}
    # After a row's terminator, these would be read as its arguments.
    | {character: f"{{{character}}}" for character in "[]*"}
)


def format_value(value: object) -> str:
    """Format a value for display on one line.

    Parameters
    ----------
    value : object
        A Python or NumPy value.

    Returns
    -------
    str
        Empty for None and NaN, "yes" or "no" for a boolean, and three decimals for a float
        (scientific notation if that would round it to zero). Control characters become spaces.
    """
    value = to_jsonable(value)
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", str(value))


def format_interval(low: float | None, high: float | None, digits: int = 3) -> str:
    """Format an interval as "0.1–0.3", or as "-0.1 to 0.3" if it starts below zero.

    Parameters
    ----------
    low, high : float or None
        Bounds of the interval.
    digits : int, default=3
        Number of decimals.

    Returns
    -------
    str
        Empty if either bound is None.
    """
    if low is None or high is None:
        return ""
    return f"{low:.{digits}f}{' to ' if low < 0 else '–'}{high:.{digits}f}"


def format_p_value(p_value: float) -> str:
    """Format a p-value.

    Parameters
    ----------
    p_value : float
        The p-value, or NaN.

    Returns
    -------
    str
        Three decimals, "< 0.001" or "undefined".
    """
    if math.isnan(p_value):
        return "undefined"
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def capitalize_first(text: str) -> str:
    """Uppercase the first character only, which preserves acronyms such as AUC.

    Parameters
    ----------
    text : str
        Any string, possibly empty.

    Returns
    -------
    str
    """
    return text[:1].upper() + text[1:]


def format_csv(rows: Sequence[TableRow]) -> str:
    """Format a table as CSV at full precision.

    Parameters
    ----------
    rows : sequence of TableRow
        The table. A string that a spreadsheet would evaluate as a formula gets a leading quote.

    Returns
    -------
    str
        Empty if there are no rows.
    """
    buffer = io.StringIO()
    lines = [list(rows[0]), *(to_jsonable(list(row.values())) for row in rows)] if rows else []
    csv.writer(buffer, lineterminator="\n").writerows(map(_escape_formula, line) for line in lines)
    return buffer.getvalue()


def format_markdown(rows: Sequence[TableRow]) -> str:
    """Format a table as Markdown, with numeric columns right-aligned.

    Parameters
    ----------
    rows : sequence of TableRow
        The table.

    Returns
    -------
    str
        Empty if there are no rows.
    """
    if not rows:
        return ""
    alignments = ["---:" if is_numeric_column(rows, column) else "---" for column in rows[0]]
    lines: list[list[object]] = [list(rows[0]), *(list(row.values()) for row in rows)]
    header, *body = ([escape_markdown(format_value(value)) for value in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, alignments, *body))


def format_latex(rows: Sequence[TableRow]) -> str:
    """Format a table as a LaTeX ``tabular`` that uses the booktabs package.

    Parameters
    ----------
    rows : sequence of TableRow
        The table. Special characters are escaped, and numeric columns are right-aligned.

    Returns
    -------
    str
        Empty if there are no rows.
    """
    if not rows:
        return ""

    def format_line(values: Iterable[object]) -> str:
        line = " & ".join(format_value(value).translate(_LATEX_ESCAPES) for value in values)
        return re.sub(r"(?<!\S)-(?=\d)", "$-$", line) + r" \\"

    alignments = "".join("r" if is_numeric_column(rows, column) else "l" for column in rows[0])
    header = [rf"\begin{{tabular}}{{{alignments}}}", r"\toprule", format_line(rows[0]), r"\midrule"]
    body = [format_line(row.values()) for row in rows]
    return "\n".join([*header, *body, r"\bottomrule", r"\end{tabular}", ""])


def escape_markdown(text: str) -> str:
    """Escape Markdown and HTML metacharacters with backslashes.

    Parameters
    ----------
    text : str
        Literal text.

    Returns
    -------
    str
    """
    return re.sub(r"([\\|<>*`\[\]])", r"\\\1", text)


def is_numeric_column(rows: Sequence[TableRow], column: str) -> bool:
    """Check whether any value of a column is a number other than a boolean or NaN.

    Parameters
    ----------
    rows : sequence of TableRow
        The table.
    column : str
        Column name.

    Returns
    -------
    bool
    """
    return any(type(to_jsonable(row[column])) in (int, float) for row in rows)


def _escape_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES) else value
