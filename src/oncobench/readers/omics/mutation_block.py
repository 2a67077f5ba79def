"""Conversion of variant calls to a Mutations block: joined to patients, filtered and counted."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from oncobench.cohort import EFFECTS, MUTATIONS, Mutations
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.clinical.samples import SampleIndex
from oncobench.readers.format_1 import USES_FORMAT_1_RULES
from oncobench.readers.omics.call_filters import CallFilter
from oncobench.readers.omics.maf import CallBatch, VariantCalls
from oncobench.readers.omics.panels import (
    GenePanels,
    compute_coverage,
    mask_unassayed_genes,
    select_assayed_genes,
)
from oncobench.readers.omics.symbols import SymbolMapper, normalize_feature_name
from oncobench.readers.omics.unmatched_calls import find_blank_calls, iterate_uncertain_calls
from oncobench.readers.spec import MutationsSpec

_CALLS_PER_CHUNK = 1_000_000  # Bounds the memory that deduplication needs.


def build_mutation_block(
    calls: VariantCalls,
    spec: MutationsSpec,
    sample_index: SampleIndex,
    mapper: SymbolMapper,
    *,
    file_name: str,
    sequenced: Collection[str] | None,
    panels: GenePanels | None = None,
) -> Mutations:
    """Count the calls of each sequenced patient by gene and effect.

    Parameters
    ----------
    calls : VariantCalls
        Its batches are released.
    spec : MutationsSpec
        Class filters and panel settings.
    sample_index : SampleIndex
        Joins ids to patients, and receives diagnostics.
    mapper : SymbolMapper
        Maps gene names.
    file_name : str
        Name for messages.
    sequenced : collection of str or None
        Ids of the sequenced samples. If None, only samples with a call count as sequenced.
    panels : GenePanels, optional
        By default every sample is a whole exome.

    Returns
    -------
    Mutations
        With sorted patients and genes.

    Raises
    ------
    InputError
        If no id matches a patient, or there are no calls and no panel.
    """
    if not calls.n_calls and not (panels and (sequenced is not None or spec.all_sequenced)):
        raise InputError(
            f"{file_name} has a header but no calls. Check the file or, if no patient has a "
            "mutation, give `sequenced` and the `panels` (`panel` in cohort_from_frames)."
        )
    if calls.n_calls and all(locus.startswith("\t") for locus in calls.locus_codes):
        raise InputError(
            f"{file_name}: the gene column is empty. Fill it in, or name another as `gene` under "
            "[mutations] in the TOML."
        )
    for sample_id, case_id in calls.case_ids.items():
        if not sample_index.has_id(sample_id) and sample_index.has_id(case_id):
            sample_index.add_sample(sample_id, sample_index.resolve_id(case_id).patient)
    diagnostics, called_ids = sample_index.diagnostics, list(calls.sample_codes)
    patient_by_sample = _join_sequenced(called_ids, sequenced, spec, sample_index, file_name)
    patients = pd.Index(sorted(set(patient_by_sample.values())), dtype=object)
    called_patients = pd.Index([patient_by_sample.get(sample_id) for sample_id in called_ids])
    row_by_sample = patients.get_indexer(called_patients).astype(np.int32)
    gene_by_locus = _map_loci(calls, row_by_sample, mapper)
    call_filter = CallFilter(calls, spec)
    call_filter.check_counts(calls.count_annotations(), file_name)
    dropped_mask = call_filter.build_drop_table(pd.Index([""]))[0]
    unmatched = [
        (patients[row], "") for row in find_blank_calls(calls, row_by_sample, dropped_mask)
    ]
    counts = _count_calls(
        calls, row_by_sample, gene_by_locus, len(patients), call_filter, diagnostics
    )
    block = Mutations(patients, gene_by_locus.categories, counts)
    coverage = {}
    if panels:
        coverage = compute_coverage(
            _tabulate_calls(block),
            patient_by_sample,
            panels,
            mapper,
            per_patient=spec.genes == "own",
        )
    if panels or mapper.ambiguous:
        unmatched += iterate_uncertain_calls(_tabulate_calls(block), coverage, mapper)
    block = replace(block, unmatched_calls=tuple(unmatched))
    diagnostics += mapper.pop_diagnostics(MUTATIONS)
    if not any(coverage.values()):
        column_totals = np.ones(len(patients), np.float32) @ counts
        called_mask = column_totals.reshape(-1, len(EFFECTS)).any(axis=1)
        return _reindex_genes(block, block.features[called_mask], is_panel=False)
    assayed = select_assayed_genes(coverage, _tabulate_calls(block), spec, diagnostics)
    block = _reindex_genes(block, pd.Index(sorted(assayed), dtype=object), is_panel=True)
    return block if spec.genes == "common" else mask_unassayed_genes(block, coverage)


def _join_sequenced(
    called_ids: list[str],
    sequenced: Collection[str] | None,
    spec: MutationsSpec,
    sample_index: SampleIndex,
    file_name: str,
) -> dict[str, str]:
    """Return the patient of each selected sample. The other patients' status is unknown."""
    if called_ids and not any(map(sample_index.has_id, called_ids)):
        raise sample_index.create_mismatch_error(called_ids, file_name)
    if sequenced is not None and not any(map(sample_index.has_id, sequenced)):
        source = spec.sequenced.name if spec.sequenced else "`sequenced`"
        raise sample_index.create_mismatch_error(sequenced, source)
    listed_ids = sample_index.patients if spec.all_sequenced else sequenced
    sample_ids = list(dict.fromkeys([*called_ids, *(() if listed_ids is None else listed_ids)]))
    patient_by_sample = sample_index.join_block(sample_ids, MUTATIONS, file_name)
    patients = set(patient_by_sample.values())
    if listed_ids is None:
        n_unknown = len(sample_index.patients) - len(patients)
        hint = f"The other {n_unknown} are unknown, not wild type; give `sequenced` if they were."
        message = (
            f"{MUTATIONS}: with no list of sequenced samples, it is assumed that only the "
            f"{len(patients)} patients who have a call were sequenced."
        )
        sample_index.diagnostics.append(
            Diagnostic("sequenced-assumed", message, hint if n_unknown else "")
        )
    elif unlisted := patients - {sample_index.resolve_id(name).patient for name in listed_ids}:
        message = (
            f"{MUTATIONS}: {len(unlisted)} patients have calls but are not in the list of "
            "sequenced samples; they count as sequenced."
        )
        sample_index.diagnostics.append(Diagnostic("sequenced-unlisted", message))
    return patient_by_sample


def _map_loci(
    calls: VariantCalls, row_by_sample: NDArray[np.int32], mapper: SymbolMapper
) -> pd.Categorical:
    """Return the symbol of each locus; "" for one that is called only outside the cohort."""
    used_mask = np.zeros(len(calls.locus_codes), bool)
    for batch in calls.batches:
        used_mask[batch.locus[row_by_sample[batch.sample] >= 0]] = True
    loci = [locus.rpartition("\t") for locus in calls.locus_codes]
    names = [
        normalize_feature_name(gene) if is_used else ""
        for (gene, _, _), is_used in zip(loci, used_mask, strict=True)
    ]
    symbols = mapper.map_ids(set(names) - {""}, has_entrez_ids=calls.has_entrez_ids)
    return pd.Categorical(
        [
            symbols.get(name) or mapper.map_symbol(name, chromosome)
            for name, (_, _, chromosome) in zip(names, loci, strict=True)
        ]
    )


def _count_calls(
    calls: VariantCalls,
    row_by_sample: NDArray[np.int32],
    gene_by_locus: pd.Categorical,
    n_patients: int,
    call_filter: CallFilter,
    diagnostics: list[Diagnostic],
) -> sparse.csr_array:
    """Count distinct, named, kept calls; shape (n_patients, n_genes * n_effects)."""
    genes, n_annotations = gene_by_locus.categories, len(calls.annotation_codes)
    n_columns = len(genes) * len(EFFECTS)
    if not calls.n_calls:
        return sparse.csr_array((n_patients, n_columns), dtype=np.float32)
    drop_table, effects = call_filter.build_drop_table(genes), call_filter.effect_codes
    n_dropped, n_kept = np.zeros((2, n_annotations), int)
    n_ignored, chunks = Counter[str](), []
    for rows, chunk in _iterate_patient_chunks(calls, row_by_sample, n_patients):
        row, annotation = row_by_sample[chunk.sample] - rows.start, chunk.annotation
        gene = gene_by_locus.codes[chunk.locus].astype(np.int32)
        dropped_mask = drop_table[gene, annotation]
        unnamed_mask = (genes == "")[gene] & ~dropped_mask
        # Duplicates share a site or, if they have none, a class. Site hashes are odd.
        site = np.where(chunk.site, chunk.site, call_filter.class_codes[annotation] * 2)
        kept = np.flatnonzero(~(dropped_mask | unnamed_mask))
        if not USES_FORMAT_1_RULES.get():  # Of a variant's transcripts, the most severe counts.
            kept = kept[np.argsort(call_filter.ranks[annotation[kept]], kind="stable")]
        keys = pd.DataFrame({"cell": row.astype(np.int64) * len(genes) + gene, "site": site})
        hashes = pd.util.hash_pandas_object(keys.take(kept), index=False)
        duplicate_mask = hashes.duplicated().to_numpy()
        n_dropped += np.bincount(annotation[dropped_mask], minlength=n_annotations)
        n_ignored['calls with a blank or "Unknown" gene dropped'] += unnamed_mask.sum()
        n_ignored["repeated calls count once"] += duplicate_mask.sum()
        kept = kept[~duplicate_mask]
        n_kept += np.bincount(annotation[kept], minlength=n_annotations)
        coordinates = row[kept], gene[kept] * len(EFFECTS) + effects[annotation[kept]]
        ones = np.ones(len(kept), np.float32)
        chunks.append(sparse.csr_array((ones, coordinates), shape=(len(rows), n_columns)))
    diagnostics += call_filter.report_counts(n_dropped, n_kept)
    diagnostics += [
        Diagnostic("calls-ignored", f"{MUTATIONS}: {count} {reason}.")
        for reason, count in n_ignored.items()
        if count
    ]
    calls.batches.clear()  # Release their memory before the result is allocated.
    return sparse.vstack(chunks, format="csr")


def _iterate_patient_chunks(
    calls: VariantCalls, row_by_sample: NDArray[np.int32], n_patients: int
) -> Iterator[tuple[range, CallBatch]]:
    """Yield consecutive ranges of patient rows, each with all of its calls."""
    step = max(1, n_patients * _CALLS_PER_CHUNK // calls.n_calls)
    for start in range(0, n_patients, step):
        rows = range(start, min(start + step, n_patients))
        sample_mask = (row_by_sample >= rows.start) & (row_by_sample < rows.stop)
        indices = [np.flatnonzero(sample_mask.take(batch.sample)) for batch in calls.batches]
        fields = (
            np.concatenate(list(map(np.take, arrays, indices, strict=True)))
            for arrays in zip(*calls.batches, strict=True)
        )
        yield rows, CallBatch(*fields)


def _tabulate_calls(block: Mutations) -> pd.DataFrame:
    """Return the nonzero counts in long form: "patient", "gene" and "n_calls"."""
    counts = block.counts().tocoo()
    patients, genes = block.patients[counts.row], block.features[counts.col]
    return pd.DataFrame({"patient": patients, "gene": genes, "n_calls": counts.data.astype(int)})


def _reindex_genes(block: Mutations, genes: pd.Index, *, is_panel: bool) -> Mutations:
    """Reindex to the sorted `genes`. This reuses the memory of `block`, and invalidates it."""
    new_indices, calls, n_effects = genes.get_indexer(block.features), block.calls, len(EFFECTS)
    columns = np.add.outer(new_indices * n_effects, np.arange(n_effects)).ravel().astype(np.int32)
    calls.data[(columns < 0)[calls.indices]] = 0
    calls.eliminate_zeros()
    arrays = calls.data, columns[calls.indices], calls.indptr
    shape = len(block.patients), len(genes) * n_effects
    return replace(
        block, features=genes, calls=sparse.csr_array(arrays, shape=shape), panel=is_panel
    )
