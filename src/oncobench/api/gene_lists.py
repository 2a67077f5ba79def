"""Validation of user-supplied gene lists against a cohort's mutation calls."""

from collections.abc import Iterable

from oncobench.algorithms.featurizers.panel import describe_unmatched_genes
from oncobench.cohort import MUTATIONS, Cohort
from oncobench.diagnostics import Diagnostic
from oncobench.plugins.candidate import Candidate

_MAX_GENES_SHOWN = 8


def check_gene_lists(cohort: Cohort, candidates: Iterable[Candidate]) -> list[Diagnostic]:
    """Report the genes in a featurizer's ``genes`` option that have no mutation call.

    A misspelled or retired symbol would otherwise pass for a gene with no carriers.

    Parameters
    ----------
    cohort : Cohort
    candidates : iterable of Candidate

    Returns
    -------
    list of Diagnostic
        One per featurizer with such genes, with code "unmatched-genes".
    """
    featurizers = {step.name: step for candidate in candidates for step in candidate.omics}
    diagnostics = []
    for name, featurizer in featurizers.items():
        genes = featurizer.options.get("genes")
        if not isinstance(genes, str | list | tuple):
            continue
        uses_mutations = any(
            MUTATIONS in factory.blocks for factory in featurizer.plugin.load_factories()
        )
        if uses_mutations and (absent_genes := describe_unmatched_genes(cohort.mutations, genes)):
            symbols = ", ".join(absent_genes[:_MAX_GENES_SHOWN])
            if len(absent_genes) > _MAX_GENES_SHOWN:
                symbols += f" and {len(absent_genes) - _MAX_GENES_SHOWN} more"
            message = f"{name}: no patient has a call in {symbols}, which will add nothing."
            hint = "Check for a misspelled or retired symbol."
            diagnostics.append(Diagnostic("unmatched-genes", message, hint))
    return diagnostics
