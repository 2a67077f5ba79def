"""The tuning history as SVG text. A sweep draws it per candidate, where Axes are too slow."""

from html import escape

import numpy as np
from matplotlib.ticker import MaxNLocator

from oncobench.arrays import Array
from oncobench.reporting.figures.style import BLUE, GRAY, TEXT_COLOR

# In pixels.
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 600, 40, 250


def render_tuning_svg(scores: Array, running_best: Array, metric_title: str) -> bytes:
    """Draw each trial's inner score, and each outer fold's running best.

    Parameters
    ----------
    scores, running_best : ndarray of shape (n_folds, n_trials)
        NaN is not drawn. At least one score is finite.
    metric_title : str
        Metric name for the axis label.

    Returns
    -------
    bytes
    """
    finite_scores, n_trials = scores[np.isfinite(scores)], scores.shape[1]
    y_ticks = MaxNLocator(5).tick_values(finite_scores.min() - 1e-3, finite_scores.max() + 1e-3)
    x_ticks = MaxNLocator(6, integer=True).tick_values(0, n_trials + 1)
    x = np.linspace(_LEFT, _RIGHT, n_trials + 2)[1:-1]

    def scale_y(values: Array) -> Array:
        return np.interp(values, [y_ticks[0], y_ticks[-1]], [_BOTTOM, _TOP])

    def list_points(values: Array) -> list[tuple[float, float]]:
        mask = np.isfinite(values)
        return list(zip(x[mask].tolist(), scale_y(values[mask]).tolist(), strict=True))

    dots = "".join(f"M{a:.1f} {b:.1f}h0" for row in scores for a, b in list_points(row))
    steps = "".join(
        f"H{a:.1f}V{b:.1f}" if index else f"M{a:.1f} {b:.1f}"
        for row in running_best
        for index, (a, b) in enumerate(list_points(row))
    )
    labels = [
        f'<text x="{_LEFT - 6}" y="{y + 4:.1f}" text-anchor="end">{tick:.4g}</text>'
        for tick, y in zip(y_ticks, scale_y(np.asarray(y_ticks)), strict=True)
    ] + [
        f'<text x="{x[int(tick) - 1]:.1f}" y="{_BOTTOM + 17}">{tick:g}</text>'
        for tick in x_ticks
        if 1 <= tick <= n_trials
    ]
    return f"""<svg xmlns="http://www.w3.org/2000/svg" width="620" height="300" \
font-family="sans-serif" font-size="13" text-anchor="middle" fill="{TEXT_COLOR}">
<rect width="620" height="300" fill="white"/>
<path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}" fill="none" stroke="{GRAY}"/>
<path id="trials" d="{dots}" stroke="{GRAY}" stroke-width="4" stroke-linecap="round"/>
<path id="best" d="{steps}" fill="none" stroke="{BLUE}" stroke-width="1.5"/>
{"".join(labels)}
<text x="335" y="290">Trial</text>
<text transform="translate(16 145) rotate(-90)">Inner {escape(metric_title)}</text>
<text x="{_RIGHT}" y="22" text-anchor="end"><tspan fill="{GRAY}">● Trial</tspan>
<tspan dx="12" fill="{BLUE}">— Running best per outer fold</tspan></text>
</svg>""".encode()
