"""The plot of nested score against gene panel size."""

from typing import Any

from matplotlib.figure import Figure

from oncobench.reporting.figures.style import BLUE, GRAY, create_figure, truncate_label


def plot_panel_curve(curve: dict[str, Any]) -> Figure:
    """Plot the scores of selected and random gene panels against panel size.

    Parameters
    ----------
    curve : dict
        A stored curve from `oncobench.experiments.panel_curve.load_curve`.

    Returns
    -------
    Figure
    """
    columns = {key: [row[key] for row in curve["rows"]] for key in curve["rows"][0]}
    sizes, random_label = columns["size"], f"Random: mean and range of {curve['panels']} panels"
    with create_figure(6.4, 4.2, layout="constrained") as figure:
        axes = figure.add_subplot()
        for (center, low, high), color, style, label in (
            (("score", "low", "high"), BLUE, "o-", "Selected, with 95% interval"),
            (("random", "random_lowest", "random_highest"), GRAY, "s--", random_label),
        ):
            axes.fill_between(sizes, columns[low], columns[high], color=color, alpha=0.16, lw=0)
            axes.plot(sizes, columns[center], style, color=color, markersize=4.5, label=label)
        axes.set_xscale("log")
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()
        axes.set(xlabel="Panel size", ylabel=f"Nested {curve['metric_title']}")
        axes.set_title(truncate_label(curve["candidate"], 70))
        figure.legend(loc="outside lower center", ncols=2)
    return figure
