"""The elements of a report section: text, tables and figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from matplotlib.figure import Figure

from oncobench.reporting.figures.style import render_svg
from oncobench.reporting.formatting import TableRow


@dataclass(frozen=True)
class TextElement:
    """Paragraphs, styled by `css_class` of page.css."""

    paragraphs: Sequence[str]
    css_class: str = ""


@dataclass(frozen=True)
class TableElement:
    """A table with a caption above it and an optional note below it."""

    rows: Sequence[TableRow]
    caption: str
    note: str = ""
    sortable: bool = False


@dataclass(frozen=True, eq=False)
class FigureElement:
    """A figure with a caption.

    Attributes
    ----------
    name : str
        Suffix of the SVG file's name.
    full_width : bool, default=True
        If False, consecutive figures are laid out in two columns.
    """

    name: str
    figure: Figure
    caption: str
    full_width: bool = True

    @cached_property
    def svg(self) -> bytes:
        """The rendered figure."""
        return render_svg(self.figure)


type ReportElement = TextElement | TableElement | FigureElement


def create_note(text: str) -> TextElement:
    """Create a de-emphasized paragraph, such as the reason that a figure is omitted.

    Parameters
    ----------
    text : str
        The paragraph.

    Returns
    -------
    TextElement
    """
    return TextElement([text], "note")
