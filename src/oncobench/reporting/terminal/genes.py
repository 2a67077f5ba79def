"""Terminal output of selected genes, selector agreement and the panel curve."""

import math
from collections.abc import Mapping
from typing import Any

from oncobench.reporting.formatting import TableRow, format_value
from oncobench.reporting.task_views import get_task_view
from oncobench.reporting.terminal.output import print_json, print_rows, print_text
from oncobench.stats.agreement import GeneLists, compute_overlaps, find_shared_genes
from oncobench.stats.genes import SelectionStability, compute_stability, create_gene_table
from oncobench.storage import Board, CandidateRecord


def print_genes(board: Board, record: CandidateRecord, max_genes: int, output_format: str) -> None:
    """Print a candidate's selected genes and their selection stability.

    Parameters
    ----------
    board : Board
        The board.
    record : CandidateRecord
        A scored candidate that selects genes.
    max_genes : int
        Maximum number of genes in a table. JSON and CSV hold all genes.
    output_format : {"table", "markdown", "json", "csv"}
        Output format.
    """
    rows, gene_stability = create_gene_table(record).to_dict("records"), compute_stability(record)
    assert gene_stability is not None
    if output_format == "json":
        header = {"task": board.info.task, "candidate": record.name}
        print_json({**header, "stability": gene_stability.to_json(), "genes": rows})
        return
    if output_format == "csv":
        print_rows(rows, output_format)
        return
    negative_label, positive_label = get_task_view(board).direction_labels
    direction_labels = {-1: negative_label, 0: "(varies)", 1: positive_label}
    has_carriers = any(row["carriers"] is not None for row in rows[:max_genes])
    display_rows = [
        {
            "gene": row["gene"],
            "block": row["block"],
            "folds": f"{row['folds']}/{gene_stability.n_folds}",
            "mean rank": f"{row['mean_rank']:.1f}",
            "associated with": direction_labels[row["direction"]],
            **({"carriers": row["carriers"]} if has_carriers else {}),
        }
        for row in rows[:max_genes]
    ]
    print_rows(display_rows, output_format, title=f"{board.title}: genes of {record.name}")
    if len(rows) > max_genes:
        print_text([f"{len(rows) - max_genes} more genes are in --format csv."], output_format)
    print_text(format_stability(gene_stability), output_format)


def format_stability(gene_stability: SelectionStability) -> list[str]:
    """Describe the stability of gene selection across outer folds.

    Parameters
    ----------
    gene_stability : SelectionStability
        The stability statistics.

    Returns
    -------
    list of str
        A summary, followed by a warning if any fold's cutoff split tied scores.
    """
    summary = (
        f"On average, a fold selected {gene_stability.mean_size:.1f} of "
        f"{gene_stability.n_available_genes} genes."
    )
    if not math.isnan(gene_stability.index):
        summary += (
            f" Stability (Nogueira): {gene_stability.index:.2f}, 95% interval "
            f"{gene_stability.low:.2f} to {gene_stability.high:.2f}, where 1 is the same genes in "
            "every fold. Training sets overlap, so even noise scores above 0."
        )
    if not gene_stability.n_ties_at_cutoff:
        return [summary]
    return [
        summary,
        f"In {gene_stability.n_ties_at_cutoff} of {gene_stability.n_folds} folds "
        "the selection cutoff "
        "split tied scores, so the last genes selected are no better than the first ones dropped.",
    ]


def print_agreement(
    board: Board,
    featurizer: str,
    gene_lists: GeneLists,
    available_count: int,
    max_genes: int,
    output_format: str,
) -> None:
    """Print the overlap between each pair of selectors, and the genes that they share.

    Parameters
    ----------
    board : Board
        The board.
    featurizer : str
        Name of the featurizer that the selectors ran on.
    gene_lists : GeneLists
        Each selector's genes, in rank order.
    available_count : int
        Number of genes available for selection, which determines the overlap expected by chance.
    max_genes : int
        Maximum number of shared genes in a table.
    output_format : {"table", "markdown", "json", "csv"}
        CSV holds the pairs only.
    """
    pairs, genes = compute_overlaps(gene_lists, available_count), find_shared_genes(gene_lists)
    if output_format == "json":
        header = {"task": board.info.task, "featurizer": featurizer}
        print_json({**header, "lists": gene_lists, "pairs": pairs, "genes": genes})
        return
    if output_format == "csv":
        print_rows(pairs, output_format)
        return
    display_rows = [
        {
            "first": pair["first"],
            "second": pair["second"],
            "genes": f"{pair['first_genes']}, {pair['second_genes']}",
            "shared": pair["shared"],
            "by chance": pair["by_chance"],
            "Jaccard": pair["jaccard"],
            "order": pair["order"],
        }
        for pair in pairs
    ]
    print_rows(display_rows, output_format, title=f"{board.title}: selectors on {featurizer}")
    title = f"Genes selected by several selectors: {len(genes)}. Ranks in each list:"
    print_rows(
        genes[:max_genes], output_format, title=title if genes else "No gene is in two lists."
    )
    note = (
        "Each list holds the most frequently selected genes of the selector's best candidate, "
        "truncated to its mean panel size. Order is Kendall's tau over the shared genes."
    )
    print_text([note], output_format)


def print_panel_curve(board: Board, curve: Mapping[str, Any], output_format: str) -> None:
    """Print the nested score of selected and random panels at each panel size.

    Parameters
    ----------
    board : Board
        The board.
    curve : mapping
        The contents of a candidate's panel-curve.json.
    output_format : {"table", "markdown", "json", "csv"}
        Output format.
    """
    if output_format == "json":
        print_json({key: value for key, value in curve.items() if key != "key"})
        return
    if output_format == "csv":
        print_rows(curve["rows"], output_format)
        return
    display_rows: list[TableRow] = [
        {
            "size": row["size"],
            "genes": float(row["genes"]) if row["genes"] % 1 else int(row["genes"]),
            curve["metric"]: row["score"],
            "95% interval": f"{format_value(row['low'])}–{format_value(row['high'])}",
            "random": row["random"],
            f"range of {curve['panels']}": (
                f"{format_value(row['random_lowest'])}–{format_value(row['random_highest'])}"
            ),
        }
        for row in curve["rows"]
    ]
    title = f"{board.title}: panel sizes for {curve['candidate']}"
    print_rows(display_rows, output_format, title=title)
    note = (
        "The best size's score is optimistic, because the size is selected on test scores. For a "
        "score to report, sweep with --max-genes, which tunes the size on training patients."
    )
    print_text([note], output_format)
