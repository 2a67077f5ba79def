"""Rendering of self-contained HTML pages that make no network request.

A template extends templates/base.html and uses the macros of templates/macros.html. Values are
autoescaped, and an undefined name raises.
"""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from oncobench import __version__
from oncobench.reporting.formatting import format_value, is_numeric_column
from oncobench.serialization import to_jsonable

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")


def render_page(template: str, *, title: str, **variables: object) -> str:
    """Render a template to a complete HTML page.

    Parameters
    ----------
    template : str
        File name in the templates directory.
    title : str
        Page title.
    **variables : object
        Template variables.

    Returns
    -------
    str

    Raises
    ------
    jinja2.UndefinedError
        If the template reads a variable or attribute that does not exist.
    """
    return _create_environment().get_template(template).render(title=title, **variables)


@cache
def _create_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = (_TEMPLATE_DIRECTORY / "sort.js").read_text(encoding="utf-8")
    environment.globals.update(
        version=__version__,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        is_numeric_column=is_numeric_column,
    )
    environment.filters.update(
        format_value=format_value,
        to_jsonable=to_jsonable,
        embed_svg=_embed_svg,
        get_svg_width=_get_svg_width,
    )
    return environment


def _get_svg_width(svg: bytes) -> str:
    match = re.search(rb'<svg[^>]* width="([\d.]+pt)"', svg)
    return match[1].decode() if match else "0pt"


def _embed_svg(svg: bytes) -> Markup:
    """Strip the prolog, metadata and group ids, which repeat across figures, from escaped SVG."""
    text = svg.decode()
    text = text[text.index("<svg") :]
    text = re.sub(r"<metadata>.*?</metadata>|<!--.*?-->", "", text, flags=re.DOTALL)
    return Markup(re.sub(r'<g id="[^"]*"', "<g", text))
