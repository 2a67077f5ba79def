"""The matching of candidates across cohorts that have different blocks."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self

from oncobench.cohort import CLINICAL
from oncobench.plugins.candidate import NONE_NAME
from oncobench.storage import Board, CandidateRecord

# One record per board, or None where the candidate was not run.
type SuiteRow = list[CandidateRecord | None]
# The blocks that each featurizer reads, by its name.
type _Requirements = dict[str, frozenset[str]]

_CLINICAL_ONLY = frozenset({CLINICAL})


class _Components(NamedTuple):
    featurizers: frozenset[str]
    selector: str
    model: str

    @classmethod
    def from_record(cls, record: CandidateRecord) -> Self:
        names = frozenset(step.name for step in record.config.steps if step.kind == "featurizer")
        return cls(names, record.config.selector, record.config.model)


def match_candidates(
    boards: Sequence[Board], records: Sequence[Sequence[CandidateRecord]]
) -> dict[str, SuiteRow]:
    """Arrange records in one row per candidate.

    On a board that lacks a block, a candidate is represented by the record that omits exactly the
    featurizers of that block. A record that occurs only as such a substitute has no row of its own.

    Parameters
    ----------
    boards : sequence of Board
    records : sequence of sequence of CandidateRecord
        The records of each board.

    Returns
    -------
    dict of str to list of CandidateRecord or None
        By the candidate's name with all of its featurizers.
    """
    tables = [{_Components.from_record(record): record for record in group} for group in records]
    requirements = {
        step.name: frozenset(step.blocks)
        for group in records
        for record in group
        for step in record.config.steps
        if step.blocks
    }
    available = [frozenset(board.latest_sweep.blocks) for board in boards]

    def find_records(components: _Components) -> SuiteRow:
        return [
            table.get(components) or table.get(_restrict_blocks(components, blocks, requirements))
            for table, blocks in zip(tables, available, strict=True)
        ]

    names = {key: record.name for table in tables for key, record in table.items()}
    # Every cohort may lack some block, so that no record has the candidate's full name.
    unions = defaultdict[tuple[str, str], frozenset[str]](frozenset)
    for key in names:
        unions[key.selector, key.model] |= key.featurizers
    for (selector, model), featurizers in unions.items():
        if all(find_records(key := _Components(featurizers, selector, model))):
            ordered = sorted(featurizers, key=lambda n: (requirements.get(n) != _CLINICAL_ONLY, n))
            names.setdefault(key, f"{'+'.join(ordered)} > {selector} > {model}")
    rows = {key: find_records(key) for key in names}
    substitutes = {
        record
        for key, row in rows.items()
        for record in row
        if record and _Components.from_record(record) != key
    }
    recorded = {key for table in tables for key, r in table.items() if r not in substitutes}
    synthesized = {key for key in rows if not any(key in table for table in tables)}
    return {names[key]: row for key, row in rows.items() if key in recorded | synthesized}


def _restrict_blocks(
    components: _Components, blocks: frozenset[str], requirements: _Requirements
) -> _Components:
    """Drop the featurizers that read a block outside `blocks`, which is empty if unrecorded."""
    if not blocks:
        return components
    kept = frozenset(n for n in components.featurizers if requirements.get(n, blocks) <= blocks)
    has_omics = any(requirements.get(name) != _CLINICAL_ONLY for name in kept)
    return _Components(kept, components.selector if has_omics else NONE_NAME, components.model)
