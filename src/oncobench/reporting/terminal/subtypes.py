"""The table and notes of a subtype analysis."""

from collections.abc import Sequence

from oncobench.reporting.formatting import TableRow
from oncobench.stats.subtypes import Clustering, get_most_significant

_SIGNIFICANCE_LEVEL = 0.05
_MIN_STABILITY = 0.7


def build_subtype_rows(clusterings: Sequence[Clustering]) -> list[TableRow]:
    """Build one row per clustering, with its sizes, stability and log-rank p-values.

    Parameters
    ----------
    clusterings : sequence of Clustering
        The clusterings.

    Returns
    -------
    list of TableRow
    """
    return [
        {
            "method": clustering.method,
            "k": clustering.k,
            "sizes": " / ".join(map(str, clustering.sizes)),
            "untested": len(clustering.labels)
            if clustering.is_collapsed
            else int((clustering.grouping < 0).sum()),
            "collapsed": clustering.is_collapsed,
            # Rounding avoids scientific notation near zero, and adding 0.0 normalizes -0.0.
            "stability": None
            if clustering.stability is None
            else round(clustering.stability, 3) + 0.0,
            "p_value": clustering.p_value,
            "p_corrected": clustering.p_corrected,
        }
        for clustering in clusterings
    ]


def format_subtype_notes(clusterings: Sequence[Clustering]) -> list[str]:
    """Interpret the strongest clustering, and explain untested clusterings and patients.

    Parameters
    ----------
    clusterings : sequence of Clustering
        The clusterings.

    Returns
    -------
    list of str
        Paragraphs.
    """
    best = get_most_significant(clusterings)
    if best is None or best.p_corrected is None:
        return ["Every clustering collapsed to one cluster and a few outliers: no subtypes."]
    collapsed_count = sum(clustering.is_collapsed for clustering in clusterings)
    tested_count = len(clusterings) - collapsed_count
    is_significant = best.p_corrected <= _SIGNIFICANCE_LEVEL
    conclusion = "Survival differs" if is_significant else "No clear difference in survival"
    lines = [
        f"{conclusion} between clusters. The strongest clustering is {best.name}: "
        f"p = {best.p_corrected:.2g}, corrected for the {tested_count} tested "
        f"({best.p_value:.2g} uncorrected)."
    ]
    if best.stability is not None and best.stability < _MIN_STABILITY:
        lines.append(f"It is unstable under resampling (stability {best.stability:.2f}).")
    if collapsed_count:
        lines.append(
            f"{collapsed_count} of {len(clusterings)} clusterings collapsed to one cluster and a "
            "few outliers, and were not tested."
        )
    if any(
        (clustering.grouping < 0).any() for clustering in clusterings if not clustering.is_collapsed
    ):
        lines.append(
            "Untested patients are in a cluster too small to test or, under NMF, have none of the "
            "mutations that load on its factors."
        )
    return lines
