"""Gene panel coverage: which genes were assayed in which patient."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from oncobench.cohort import MUTATIONS, Mutations
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.omics.symbols import SymbolMapper, normalize_feature_name
from oncobench.readers.spec import MutationsSpec
from oncobench.readers.tabular.cells import format_examples

type Coverage = dict[str, frozenset[str] | None]
"""The assayed genes by patient; None for a whole exome."""


class MissingPanelError(InputError):
    """A sample's gene panel is not available, so unassayed genes would appear unaltered."""


@dataclass(frozen=True)
class GenePanels:
    """Panel definitions, and their assignment to samples.

    Attributes
    ----------
    genes : mapping of str to collection of str
        Gene names as written, by panel name.
    get_panel_name : callable
        Maps a sample id to its panel name, or to None for a whole exome.
    errors : tuple of str, default=()
        Why each unreadable panel file is not in `genes`.
    unprofiled : frozenset of str, default=frozenset()
        The samples that the panel matrix marks as not profiled.
    is_inferred : bool, default=False
        True if these are the panels of the mutations, and may not apply to a matrix.
    """

    genes: Mapping[str, Collection[str]]
    get_panel_name: Callable[[str], str | None]
    errors: tuple[str, ...] = ()
    unprofiled: frozenset[str] = frozenset()
    is_inferred: bool = False

    def require_panels(self, names: Iterable[str], block: str) -> None:
        """Check that panels are defined.

        Parameters
        ----------
        names : iterable of str
            The panels of the selected samples.
        block : str
            Block name for the message.

        Raises
        ------
        MissingPanelError
            If one is not in `genes`.
        """
        if missing := sorted(set(names) - self.genes.keys()):
            section = block if block == MUTATIONS else f"matrices.{block}"
            cause = f" {len(self.errors)} panel files are unreadable. " if self.errors else ""
            raise MissingPanelError(
                f"The {block} cannot be used without the gene panels "
                f"{format_examples(missing, 20)}. Get them from reference_data/gene_panels in "
                "cBioPortal's datahub repository, and put them in a directory named gene_panels "
                f"beside the study, or name their directory as `panels` under [{section}] in a "
                "TOML. A sweep with `--featurizers clinical` needs no panel."
                f"{cause}{''.join(self.errors[:1])}"
            )


def compute_coverage(
    call_counts: pd.DataFrame,
    patient_by_sample: Mapping[str, str],
    panels: GenePanels,
    mapper: SymbolMapper,
    *,
    per_patient: bool,
) -> Coverage:
    """Determine the assayed genes of each patient, correcting misnamed genes from the calls.

    Parameters
    ----------
    call_counts : DataFrame
        Columns "patient", "gene" and "n_calls", with a row for each mutated gene of a patient.
    patient_by_sample : mapping of str to str
        The selected samples.
    panels : GenePanels
        Panel definitions and assignments.
    mapper : SymbolMapper
        Maps the panels' gene names, and records corrections.
    per_patient : bool
        If True, a call corrects only its own patient's panel, so that no patient's data depends
        on another's. If False, it corrects the panel for everyone.

    Returns
    -------
    Coverage
        The assayed genes by patient.
    """
    panel_by_patient: dict[str, str | None] = {}
    for sample_id, patient in patient_by_sample.items():
        panel_by_patient[patient] = panel_by_patient.get(patient) or panels.get_panel_name(
            sample_id
        )
    used_panels = set(filter(None, panel_by_patient.values()))
    panels.require_panels(used_panels, MUTATIONS)
    genes_by_panel = {panel: _map_panel_genes(panels.genes[panel], mapper) for panel in used_panels}
    if not per_patient:
        call_panels = call_counts["patient"].map(panel_by_patient)
        called = {
            panel: set(call_counts["gene"][call_panels == panel].unique())
            for panel in genes_by_panel
        }
        corrections = {
            pair
            for panel, genes in genes_by_panel.items()
            for pair in _find_misnamed_genes(genes, called[panel], mapper)
        }
        genes_by_panel = {
            panel: _correct_panel(genes, called[panel], corrections, mapper)
            for panel, genes in genes_by_panel.items()
        }
    coverage = {
        patient: genes_by_panel.get(panel or "") for patient, panel in panel_by_patient.items()
    }
    if per_patient:
        for patient, called_genes in call_counts.groupby("patient")["gene"].agg(set).items():
            if (panel_genes := coverage[patient]) and called_genes - panel_genes:
                misnamed = _find_misnamed_genes(panel_genes, called_genes, mapper)
                coverage[patient] = _correct_panel(panel_genes, called_genes, misnamed, mapper)
    return coverage


def select_assayed_genes(
    coverage: Coverage,
    call_counts: pd.DataFrame,
    spec: MutationsSpec,
    diagnostics: list[Diagnostic],
) -> frozenset[str]:
    """Select the genes of the block: the intersection or the union of the panels.

    Parameters
    ----------
    coverage : Coverage
        With at least one panel.
    call_counts : DataFrame
        As in `compute_coverage`.
    spec : MutationsSpec
        ``spec.genes`` is "common" for the intersection. The union includes exomes' called genes.
    diagnostics : list of Diagnostic
        Receives the number of dropped calls, and the called genes that are on no panel.

    Returns
    -------
    frozenset of str
        Gene symbols.

    Raises
    ------
    InputError
        If the intersection is empty.
    """
    panels = {genes for genes in coverage.values() if genes}
    combine = frozenset.intersection if spec.genes == "common" else frozenset.union
    assayed = combine(*panels)
    if spec.genes != "common":
        exome_patients = [patient for patient, genes in coverage.items() if genes is None]
        assayed |= set(call_counts["gene"][call_counts["patient"].isin(exome_patients)])
    if not assayed:
        raise InputError('The gene panels share no gene. Set genes = "all" under [mutations].')
    relation = "common to the" if spec.genes == "common" else "on any of the"
    source = f"{relation} {len(panels)} panels" if len(panels) > 1 else "of the panel"
    n_dropped = call_counts["n_calls"][~call_counts["gene"].isin(assayed)].sum()
    message = (
        f"{MUTATIONS}: the {len(assayed)} genes {source} are used; "
        f"{n_dropped} calls in other genes are dropped."
    )
    diagnostics.append(Diagnostic("panel-genes", message))
    if all(coverage.values()) and (off_panel := set(call_counts["gene"]).difference(*panels)):
        message = (
            f"{MUTATIONS}: called genes that are on no panel, or are listed under another name: "
            f"{format_examples(sorted(off_panel))}."
        )
        diagnostics.append(Diagnostic("off-panel-genes", message))
    return assayed


def mask_unassayed_genes(block: Mutations, coverage: Coverage) -> Mutations:
    """Mark the genes outside each patient's panel as unknown.

    Parameters
    ----------
    block : Mutations
        Block over the union of the panels.
    coverage : Coverage
        With an entry for each of its patients.

    Returns
    -------
    Mutations
        The block, with its ``unknown`` mask set.
    """
    masks = {
        genes: ~block.features.isin(genes or block.features) for genes in set(coverage.values())
    }
    unknown = np.array([masks[coverage[patient]] for patient in block.patients])
    exomes = tuple(patient for patient in block.patients if coverage[patient] is None)
    return replace(block, unknown=sparse.csr_array(unknown), exome_patients=exomes)


def _map_panel_genes(genes: Collection[str], mapper: SymbolMapper) -> frozenset[str]:
    names = set(map(normalize_feature_name, genes)) - {""}
    symbols = mapper.map_ids(names)
    return frozenset(symbols.get(name) or mapper.map_symbol(name) for name in names)


def _find_misnamed_genes(
    panel_genes: frozenset[str], called_genes: set[str], mapper: SymbolMapper
) -> list[tuple[str, str]]:
    """Pair names on a panel with the off-panel called genes that they may refer to.

    Published panels list MLL2, or even KMT2B, where the sequenced gene is KMT2D.
    """
    candidates = {name: mapper.get_candidates(name) for name in panel_genes}
    return [
        (name, gene)
        for gene in called_genes - panel_genes
        for name in panel_genes
        if gene in candidates[name] or frozenset((gene, name)) in mapper.confusable_pairs
    ]


def _correct_panel(
    panel_genes: frozenset[str],
    called_genes: set[str],
    corrections: Collection[tuple[str, str]],
    mapper: SymbolMapper,
) -> frozenset[str]:
    for name, gene in sorted(corrections):
        mapper.ambiguous.discard(name)
        mapper.renamed[name] = gene
        if name in panel_genes and gene not in panel_genes:
            panel_genes = (panel_genes - ({name} - called_genes)) | {gene}
    return panel_genes
