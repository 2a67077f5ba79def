"""Selection of one matrix per block among the molecular profiles of a cBioPortal study."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.clinical.samples import SampleIndex
from oncobench.readers.tabular.cells import format_examples
from oncobench.readers.tabular.rows import open_rows

type MetaFile = dict[str, str]

_BLOCKS_BY_ALTERATION_TYPE = {
    "MRNA_EXPRESSION": "expression",
    "COPY_NUMBER_ALTERATION": "copy-number",
    "METHYLATION": "methylation",
    "PROTEIN_LEVEL": "protein",
}
_CONTINUOUS_DATATYPES = ("CONTINUOUS", "LOG2-VALUE")
Z_SCORE_NAME = re.compile(r"z[ _-]?scores?")
_NOT_MEASUREMENTS = re.compile(r"outlier|normals/|normal_samples")
# Ties in the number of samples are broken by the first pattern that only one profile matches.
_PREFERRED_PATTERNS = ("discrete", "gistic", "seq", "rsem|tpm", "[rf]pkm", "log2", "hm450|epic")


def select_profiles(
    profiles: Iterable[MetaFile],
    directory: Path,
    sample_index: SampleIndex,
    diagnostics: list[Diagnostic],
) -> dict[str, MetaFile]:
    """Select, for each block, the profile of measurements that covers the most patients.

    Z-scores and outlier calls are never selected, because they were derived from all patients.

    Parameters
    ----------
    profiles : iterable of dict of str to str
        Meta files whose data file exists.
    directory : Path
        The study's directory.
    sample_index : SampleIndex
        The study's patients and samples.
    diagnostics : list of Diagnostic
        Receives each rejected profile and the reason.

    Returns
    -------
    dict of str to dict
        The selected meta file by block name.
    """
    candidates: dict[str, list[tuple[int, MetaFile]]] = defaultdict(list)
    z_score_files = []
    for meta in profiles:
        block, name, text = _get_block_name(meta), meta["data_filename"], _join_names(meta)
        datatypes = (*_CONTINUOUS_DATATYPES, *["DISCRETE"] * (block == "copy-number"))
        if not block:
            continue
        if Z_SCORE_NAME.search(text):
            z_score_files.append(name)
        elif meta.get("datatype") in datatypes and not _NOT_MEASUREMENTS.search(text):
            try:
                candidates[block].append((_count_patients(directory / name, sample_index), meta))
            except InputError as error:
                diagnostics.append(Diagnostic("file-unused", f"Not read: {name}. {error}"))
    if z_score_files:
        names = format_examples(z_score_files, len(z_score_files))
        message = f"Z-scores are skipped, as they were scaled on all patients: {names}."
        diagnostics.append(Diagnostic("z-scores-skipped", message))
    selected = {}
    for block in filter(candidates.get, (*_BLOCKS_BY_ALTERATION_TYPE.values(), "mirna")):
        ranked = sorted(
            candidates[block], key=lambda pair: _get_rank(pair[0], pair[1], directory), reverse=True
        )
        selected[block] = ranked[0][1]
        if len(ranked) > 1:
            best, *others = (f"{meta['data_filename']} ({n} patients)" for n, meta in ranked)
            message = f"{block}: {best} is read, and not {' or '.join(others)}."
            hint = "To use another, `import` the study and change its `path`."
            diagnostics.append(Diagnostic("profile-selected", message, hint))
    return selected


def _join_names(meta: MetaFile) -> str:
    keys = "datatype", "data_filename", "stable_id", "profile_name"
    return " ".join(meta.get(key, "") for key in keys).lower()


def _get_block_name(meta: MetaFile) -> str | None:
    block = _BLOCKS_BY_ALTERATION_TYPE.get(meta.get("genetic_alteration_type", ""))
    return (
        "mirna" if block == "expression" and re.search("mi(cro)?rna", _join_names(meta)) else block
    )


def _count_patients(path: Path, sample_index: SampleIndex) -> int:
    with open_rows(path) as stream:
        sample_ids = filter(sample_index.has_id, stream.header)
        return len({sample_index.resolve_id(sample_id).patient for sample_id in sample_ids})


def _get_rank(n_patients: int, meta: MetaFile, directory: Path) -> tuple[int, ...]:
    """Rank by patients, then by assay, and then by file size, which tracks the number of genes."""
    preferences = (bool(re.search(pattern, _join_names(meta))) for pattern in _PREFERRED_PATTERNS)
    return n_patients, *preferences, (directory / meta["data_filename"]).stat().st_size
