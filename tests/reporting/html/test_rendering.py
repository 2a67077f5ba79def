import jinja2
import pytest

from oncobench.reporting.html.rendering import render_page


def test_render_page_raises_on_undefined_variable():
    with pytest.raises(jinja2.UndefinedError, match="references"):
        render_page("report.html", title="Title", chapters=[])
