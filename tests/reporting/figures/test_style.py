from xml.etree import ElementTree

import numpy as np

from oncobench.reporting.figures.confusion import plot_confusion_matrix
from oncobench.reporting.figures.style import render_png, render_svg


def test_render_svg_is_valid_with_control_character_in_label():
    figure = plot_confusion_matrix(np.eye(2, dtype=int), ["a\x01b", "c"])
    assert "a b" in ElementTree.fromstring(render_svg(figure)).itertext()


def test_confusion_matrix_shows_zero_and_hundred_percent_only_if_exact():
    figure = plot_confusion_matrix(np.array([[416, 1], [0, 30]]), ["a", "b"])
    cell_texts = [text.get_text() for text in figure.texts[:4]]
    assert cell_texts == ["416\n>99%", "1\n<1%", "0\n0%", "30\n100%"]


def test_figure_labels_escape_mathtext_and_markup():
    figure = plot_confusion_matrix(np.array([[3, 1], [0, 0]]), [r"$\no_$", "<b>腎臓"])
    assert render_png(figure).startswith(b"\x89PNG")
    assert r">$\no_$<" in render_svg(figure).decode()
    assert "&lt;b&gt;腎臓" in render_svg(figure).decode()
