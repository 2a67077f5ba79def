"""Gene panels of a copy-number matrix, whose publishers write 0 for a gene that was not assayed."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.omics.panels import GenePanels
from oncobench.readers.omics.symbols import SymbolMapper, normalize_feature_name
from oncobench.readers.tabular.cells import format_examples

# The mutations' panels apply to a matrix whose rate of alterations outside them is at most this
# fraction of the rate inside. It is not zero, because some genes are listed under other names.
_MAX_OFF_PANEL_RATE_RATIO = 0.1
# Up to this fraction of samples may be excluded for an undefined panel, such as a misspelled one.
_MAX_UNDEFINED_FRACTION = 0.1


def apply_panels(
    values: NDArray[np.float32],
    sample_ids: Sequence[str],
    features: Collection[str],
    panels: GenePanels,
    mapper: SymbolMapper,
    *,
    block: str,
    common_only: bool,
) -> tuple[NDArray[np.bool_], list[Diagnostic]]:
    """Set the values that were not assayed to NaN, in place, and select the features.

    Parameters
    ----------
    values : ndarray of shape (n_samples, n_features)
        The matrix.
    sample_ids, features : sequence of str
        Its row and column names.
    panels : GenePanels
        Panel definitions and assignments.
    mapper : SymbolMapper
        Matches old and new names of a gene.
    block : str
        Block name for messages.
    common_only : bool
        If True, select the genes on all panels. Otherwise, or if there is none, select those
        assayed in any sample.

    Returns
    -------
    feature_mask : ndarray of bool of shape (n_features,)
        The selected features.
    diagnostics : list of Diagnostic
        What was selected.

    Raises
    ------
    InputError
        If the panels of many samples are not defined, or no feature is selected.
    """
    all_features = np.ones(len(features), bool)
    sample_panels = np.array([panels.get_panel_name(name) or "" for name in sample_ids], object)
    names = sorted(set(sample_panels) - {""})
    is_uniform = len(set(sample_panels)) == 1  # Unassayed genes are then constant, and harmless.
    if (missing := set(names) - panels.genes.keys()) and (is_uniform or panels.is_inferred):
        message = (
            f"{block}: used as given, because the gene panels {format_examples(sorted(missing))} "
            "are not available. A 0 may be a gene that was not assayed."
        )
        return all_features, [Diagnostic("panel-unavailable", message)]
    undefined_mask = np.array([name in missing for name in sample_panels])
    if undefined_mask.mean() > _MAX_UNDEFINED_FRACTION:
        panels.require_panels(names, block)
    names = [name for name in names if name not in missing]
    aliases = [_collect_aliases([feature], mapper) for feature in features]
    assayed_mask = np.ones(values.shape, bool)
    for name in names:
        panel_aliases = _collect_aliases(panels.genes[name], mapper)
        assayed_mask[sample_panels == name] = [not panel_aliases.isdisjoint(a) for a in aliases]
    altered_mask = np.nan_to_num(values) != 0
    if panels.is_inferred and not _is_consistent(altered_mask, assayed_mask):
        return all_features, []
    values[undefined_mask] = np.nan
    common_only = common_only and bool(assayed_mask.all(axis=0).any())
    feature_mask = assayed_mask.all(axis=0) if common_only else assayed_mask.any(axis=0)
    if not feature_mask.any():
        raise InputError(
            f"No gene of {block} is on its panels. Check the gene names, or set panels = [] under "
            f"[matrices.{block}]."
        )
    if not panels.is_inferred:
        assayed_mask[np.isin(sample_ids, list(panels.unprofiled)) & ~altered_mask.any(axis=1)] = 0
    values[~assayed_mask] = np.nan
    message = (
        f"{block}: the {feature_mask.sum()} genes on {'all' if common_only else 'any'} of the "
        f"{len(names)} panels are used; {(~feature_mask).sum()} other genes are dropped."
    )
    return feature_mask, [Diagnostic("panel-genes", message)] if names else []


def _collect_aliases(names: Collection[str], mapper: SymbolMapper) -> set[str]:
    """Return the names in uppercase, and the approved symbols that they may refer to."""
    normalized = list(map(normalize_feature_name, names))
    return {alias.upper() for name in normalized for alias in (name, *mapper.get_candidates(name))}


def _is_consistent(altered_mask: NDArray[np.bool_], assayed_mask: NDArray[np.bool_]) -> bool:
    """Test whether alterations are confined to the panels, as if the panels measured them."""
    if assayed_mask.all() or not assayed_mask.any():
        return False
    off_panel_rate = altered_mask[~assayed_mask].mean()
    return bool(off_panel_rate <= _MAX_OFF_PANEL_RATE_RATIO * altered_mask[assayed_mask].mean())
