"""Which calls count as mutations, by their class and their quality flags."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncobench.cohort import EFFECTS, MUTATIONS
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.codes import UNCLASSIFIED_VARIANTS
from oncobench.readers.omics.call_columns import QUALITY_COLUMNS, find_failed_flags
from oncobench.readers.omics.maf import VariantCalls
from oncobench.readers.omics.variant_classes import (
    SPLICE_REGION,
    classify_variant,
    normalize_variant_class,
)
from oncobench.readers.spec import MutationsSpec
from oncobench.readers.tabular.cells import normalize_header

ALL_GENES = "*"
_MAX_LISTED = 20
# If a file has this many calls and all of them fail, its column means something else.
_MIN_CALLS_FOR_FAILURE_CHECK = 20


class CallFilter:
    """The settings of ``[mutations]``, evaluated once for each distinct annotation.

    Parameters
    ----------
    calls : VariantCalls
        Supplies the annotations.
    spec : MutationsSpec
        Class and quality settings.

    Attributes
    ----------
    class_codes, effect_codes : ndarray of int of shape (n_annotations,)
        A code for the class as written, and the index into `EFFECTS`.
    ranks : ndarray of uint8 of shape (n_annotations,)
        Lower is more severe.
    """

    def __init__(self, calls: VariantCalls, spec: MutationsSpec) -> None:
        annotations = [text.split("\t") for text in calls.annotation_codes]
        self._spec = spec
        self._locations = calls.unrecognized_locations
        self._texts = [cells[0] for cells in annotations]
        self._classes = list(map(classify_variant, self._texts))
        self._failures = [self._describe_failure(cells[1:]) for cells in annotations]
        self._failed_mask = np.array(list(map(bool, self._failures)), bool)
        self.class_codes = pd.factorize(np.array(self._texts, object))[0].astype(np.uint32)
        self.effect_codes = np.array([EFFECTS.index(c.effect) for c in self._classes], np.int32)
        self.ranks = np.array([entry.rank for entry in self._classes], np.uint8)
        if SPLICE_REGION in map(normalize_variant_class, spec.keep.get(ALL_GENES, [])):
            self.effect_codes[self._match_classes([SPLICE_REGION])] = EFFECTS.index("splice")

    def build_drop_table(self, genes: pd.Index) -> NDArray[np.bool_]:
        """Evaluate the settings for each gene.

        Parameters
        ----------
        genes : Index of shape (n_genes,)
            Gene symbols.

        Returns
        -------
        ndarray of bool of shape (n_genes, n_annotations)
            Whether a call is dropped.
        """
        drop_table = np.tile(self._match_classes(self._spec.drop), (len(genes), 1))
        for gene, kept_classes in self._spec.keep.items():
            drop_table[(genes == gene) | (gene == ALL_GENES)] &= ~self._match_classes(kept_classes)
        drop_table[:, self._failed_mask] = True
        return drop_table

    def check_counts(self, n_calls: NDArray[Any], file_name: str) -> None:
        """Reject a class column or a quality column that holds something else.

        Parameters
        ----------
        n_calls : ndarray of int of shape (n_annotations,)
            Number of calls with each annotation.
        file_name : str
            Name for messages.

        Raises
        ------
        InputError
            If most stated classes are unrecognized, or every call fails.
        """
        unrecognized = self._count_unrecognized(n_calls)
        if 2 * unrecognized.total() > n_calls[np.array(self._texts, object) != ""].sum():
            text = unrecognized.most_common()[0][0]
            raise InputError(
                f'{self._locations[text]}: "{text}" is not a variant class such as '
                f"Missense_Mutation or Silent, and neither is most of that column: "
                f"{_format_counts(unrecognized)}. Name the right column as `variant_class` under "
                "[mutations] in the TOML, or correct the values."
            )
        if self._failed_mask.all() and n_calls.sum() >= _MIN_CALLS_FOR_FAILURE_CHECK:
            raise InputError(
                f"{file_name}: every call fails a quality column: "
                f"{_format_counts(_sum_by_label(self._failures, n_calls))}. Under [mutations] in "
                "the TOML, list the passing values in `accept`, or set quality_filter = false."
            )

    def report_counts(self, n_dropped: NDArray[Any], n_kept: NDArray[Any]) -> Iterator[Diagnostic]:
        """Describe the dropped calls by reason, and the kept calls of unrecognized classes.

        Parameters
        ----------
        n_dropped, n_kept : ndarray of int of shape (n_annotations,)
            Number of calls with each annotation.

        Yields
        ------
        Diagnostic
        """
        if failures := _sum_by_label(self._failures, n_dropped * self._failed_mask):
            yield Diagnostic(
                "calls-failed",
                f"{MUTATIONS}: {failures.total()} calls dropped as failed or not somatic: "
                f"{_format_counts(failures)}.",
                "To keep some, list their values in `accept`; to keep all, set "
                "quality_filter = false.",
            )
        if dropped := _sum_by_label(self._texts, n_dropped * ~self._failed_mask):
            keep = self._spec.keep
            exceptions = "; ".join(f"{gene} {', '.join(kept)}" for gene, kept in keep.items())
            yield Diagnostic(
                "calls-dropped",
                f"{MUTATIONS}: {dropped.total()} calls dropped by the setting `drop`: "
                f"{_format_counts(dropped)}."
                + (f" Kept by `keep`: {exceptions}." if exceptions else ""),
            )
        if unrecognized := self._count_unrecognized(n_kept):
            yield Diagnostic(
                "classes-unrecognized",
                f"{MUTATIONS}: {unrecognized.total()} calls of an unrecognized class are kept, "
                f'with the effect "other": {_format_counts(unrecognized)}.',
                "To exclude a class, list it in `drop`.",
            )
        if not any(self._texts):
            message = f"{MUTATIONS}: the calls have no class, so none is dropped as silent."
            yield Diagnostic(UNCLASSIFIED_VARIANTS, message)

    def _match_classes(self, names: Sequence[str]) -> NDArray[np.bool_]:
        keys = set(map(normalize_variant_class, names))
        return np.array([not keys.isdisjoint(entry.keys) for entry in self._classes], bool)

    def _count_unrecognized(self, n_calls: NDArray[Any]) -> Counter[str]:
        """Count the calls of each class that neither the vocabulary nor `drop` lists."""
        mask = np.array([not entry.is_recognized for entry in self._classes], bool)
        return _sum_by_label(self._texts, n_calls * (mask & ~self._match_classes(self._spec.drop)))

    def _describe_failure(self, cells: Sequence[str]) -> str:
        """Return the first failing column and its values, or "" if the call passes."""
        accepted = set(map(normalize_header, self._spec.accept))
        for (field, column), cell in zip(QUALITY_COLUMNS.items(), cells, strict=False):
            flags = find_failed_flags(field, cell) if self._spec.quality_filter else []
            if flags := [flag for flag in flags if normalize_header(flag) not in accepted]:
                return f"{column} {';'.join(flags)}"
        return ""


def _sum_by_label(labels: Sequence[str], counts: NDArray[Any]) -> Counter[str]:
    totals = Counter[str]()
    for index in np.flatnonzero(counts).tolist():
        totals[labels[index]] += int(counts[index])
    return totals


def _format_counts(counts: Counter[str]) -> str:
    items = [f"{label} ({count})" for label, count in counts.most_common(_MAX_LISTED)]
    return ", ".join(items) + (f" and {len(counts) - len(items)} more" * (len(counts) > len(items)))
