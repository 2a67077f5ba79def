"""The genes that one fold selected, over all of a candidate's branches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

from oncobench.engine.preparation import PreparedBranch
from oncobench.storage.schema import SelectedFeature


@dataclass(frozen=True)
class GeneReport:
    """The genes that one fold selected.

    Parameters
    ----------
    genes : list of SelectedFeature
        Best first. The rankings of a per-block selector are interleaved.
    n_available_genes : int
        Number of genes in the selector's input. A column without a gene counts as one.
    has_tie_at_cutoff : bool
        Whether the last selected column and the first dropped one have equal scores.
    """

    genes: list[SelectedFeature]
    n_available_genes: int
    has_tie_at_cutoff: bool


def report_genes(branches: Sequence[PreparedBranch], params: Mapping[str, Any]) -> GeneReport:
    """Describe the selected genes.

    Parameters
    ----------
    branches : sequence of PreparedBranch
        A candidate's branches.
    params : mapping of str to object
        The best trial's parameters.

    Returns
    -------
    GeneReport
        Empty if no branch selects anything.
    """
    rankings, genes, has_tie = [], list[str](), False
    if any(branch.is_selective for branch in branches):
        for branch in branches:
            if k := branch.outer.get_width(params) - branch.outer.n_clinical:
                rankings.append(_describe_features(branch, k))
                genes += branch.selection.input_columns.gene.tolist()
                has_tie = has_tie or branch.selection.is_tied_at(k)
    features = list(filter(None, chain.from_iterable(zip_longest(*rankings))))
    return GeneReport(features, len(set(genes) - {""}) + genes.count(""), has_tie)


def _describe_features(branch: PreparedBranch, k: int) -> list[SelectedFeature]:
    columns, counts = branch.selection.input_columns, branch.carrier_counts
    return [
        SelectedFeature(
            gene=columns.gene[index] or columns.name[index],
            column=columns.name[index],
            block=columns.block[index],
            direction=0 if branch.directions is None else int(branch.directions[index]),
            n_carriers=(
                None
                if counts is None or columns.kind[index] == "continuous"
                else int(counts[index])
            ),
        )
        for index in branch.selection.get_source_indices(k)
    ]
