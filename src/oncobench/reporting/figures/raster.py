"""Fast PNG rendering of figures without Axes, which a sweep draws for every candidate.

Most of ``savefig``'s time goes to laying out and rasterizing labels, and these repeat from one
candidate to the next, so their bitmaps are cached.
"""

import io
from functools import cache, lru_cache

from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from PIL import Image, ImageDraw, ImageFont

_POINTS_PER_INCH = 72
# The position of the anchor within a label, as a fraction of its width or height.
_ALIGNMENTS = {"left": 0.0, "top": 0.0, "center": 0.5, "right": 1.0, "bottom": 1.0, "baseline": 0.8}


def rasterize_figure(figure: Figure, dpi: int = 100) -> bytes:
    """Render a figure's artists, and then its texts, as PNG.

    Parameters
    ----------
    figure : Figure
        It has no Axes, and its texts are horizontal or rotated by 90 degrees.
    dpi : int, default=100
        Resolution in dots per inch.

    Returns
    -------
    bytes
    """
    figure.set_dpi(dpi)
    width, height = round(figure.bbox.width), round(figure.bbox.height)
    renderer = RendererAgg(width, height, dpi)
    for artist in (figure.patch, *figure.artists):
        artist.draw(renderer)
    image = Image.frombytes("RGB", (width, height), renderer.buffer_rgba(), "raw", "RGBX")
    for text in figure.texts:
        size = float(text.get_fontsize()) * dpi / _POINTS_PER_INCH
        mask = _render_label(text.get_text(), size, text.get_fontweight(), text.get_rotation())
        x, y = text.get_transform().transform(text.get_position())
        left = x - _ALIGNMENTS[text.get_horizontalalignment()] * mask.width
        top = height - y - _ALIGNMENTS[text.get_verticalalignment()] * mask.height
        image.paste(to_hex(text.get_color()), (round(left), round(top)), mask)
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


@lru_cache(maxsize=2048)
def _render_label(text: str, size: float, weight: str | int, rotation: float) -> Image.Image:
    font, lines = _load_font(size, weight), text.split("\n")
    width, line_height = int(max(map(font.getlength, lines))) + 2, sum(font.getmetrics())
    mask = Image.new("L", (width, line_height * len(lines)))
    for index, line in enumerate(lines):
        ImageDraw.Draw(mask).text((width / 2, index * line_height), line, 255, font, anchor="ma")
    return mask.rotate(rotation, expand=True)


@cache
def _load_font(size: float, weight: str | int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(
        str(findfont(FontProperties(family="DejaVu Sans", weight=weight))), size
    )
