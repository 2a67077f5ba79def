"""Output files that several commands write."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from oncobench.errors import InputError
from oncobench.reporting.figures.style import render_png, render_svg
from oncobench.reporting.files import write_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RENDERERS = {".png": render_png, ".svg": render_svg}


def check_figure_path(path: Path | None) -> None:
    """Validate a figure's path before a long computation.

    Parameters
    ----------
    path : Path or None
        None is valid.

    Raises
    ------
    InputError
        If `path` is a directory, or its suffix is not .png or .svg.
    """
    if path is not None and (path.suffix.lower() not in _RENDERERS or path.is_dir()):
        raise InputError(f"--out must name a .png or .svg file, got {path}.")


def save_figure(figure: Figure, path: Path) -> None:
    """Write a figure in the format given by the path's suffix.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
    path : Path
        A path that passes `check_figure_path`.
    """
    write_output(path, _RENDERERS[path.suffix.lower()](figure))


def create_file_stem(*parts: str) -> str:
    """Join arbitrary strings into a portable file name.

    Parameters
    ----------
    *parts : str
        Each is reduced to at most 40 ASCII letters, digits and hyphens.

    Returns
    -------
    str
    """
    slugs = (re.sub(r"[^A-Za-z0-9]+", "-", part)[:40].strip("-") for part in parts)
    return "-".join(slugs).strip("-")
