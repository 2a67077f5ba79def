"""Filtering and counting of calls."""

from collections import Counter

import pandas as pd

from oncobench.cohort import EFFECTS
from oncobench.readers.codes import UNCLASSIFIED_VARIANTS
from oncobench.readers.omics import mutation_block
from oncobench.readers.tabular import batches
from tests.readers.factories import MUTATIONS_TOML, format_maf, format_notes, get_mutation_counts

CLASSES = {"Missense_Mutation": "missense", "Splice_Site": "splice", "Silent": None}


def test_mutation_block_deduplicates_across_batches(load_cohort, monkeypatch):
    monkeypatch.setattr(batches, "_CHARACTERS_PER_BATCH", 300)
    monkeypatch.setattr(mutation_block, "_CALLS_PER_CHUNK", 20)
    rows = [
        (f"G{n % 7}", ["007", "7", "C", "unmatched"][n % 4], list(CLASSES)[n % 5 % 3], n % 5)
        for n in range(200)
    ]
    maf = "gene,sample,effect,start\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    block = load_cohort('[mutations]\npath = "m.maf"', m_maf=maf).blocks["mutations"]
    actual = {
        (
            block.features[index // len(EFFECTS)],
            block.patients[row],
            EFFECTS[index % len(EFFECTS)],
        ): count
        for (row, index), count in block.calls.todok().items()
    }
    kept = (row for row in set(rows) if CLASSES[row[2]] and row[1] != "unmatched")
    assert actual == Counter((gene, patient, CLASSES[kind]) for gene, patient, kind, _ in kept)


def test_mutation_block_distinguishes_wild_type_from_unsequenced(load_cohort):
    calls = format_maf("TP53 Missense_Mutation 007 1")
    listed = load_cohort(MUTATIONS_TOML + 'sequenced = "s.txt"', m_maf=calls, s_txt="007\n7\n")
    assert get_mutation_counts(listed).TP53.to_dict() == {"007": 1, "7": 0}
    assumed = load_cohort(MUTATIONS_TOML, m_maf=calls)
    assert list(assumed.mutations.patients) == ["007"]
    assert "The other 2 are unknown" in format_notes(assumed)


def test_mutation_block_applies_drop_and_keep(load_cohort):
    calls = format_maf(
        'TP53 Missense_Mutation 007 1 17 "open',
        "TP53 Missense_Mutation 007 1 17 #again",
        'TP53 Nonsense_Mutation 007 2 17 5"',
        "TERT 5'Flank 007 3 5 x",
        "MET Intron 7 4 7 x",
        "KRAS Silent C 5 12 x",
        "Unknown Missense_Mutation C 6 1 x",
    )
    assert get_mutation_counts(load_cohort(MUTATIONS_TOML, m_maf=calls)).to_dict("list") == {
        "TERT": [1, 0, 0],
        "TP53": [2, 0, 0],
    }
    kept = load_cohort(MUTATIONS_TOML + 'keep = { MET = ["Intron"] }', m_maf=calls)
    assert list(kept.mutations.features) == ["MET", "TP53"]


def test_mutation_block_joins_gdc_case_uuids(formats, load_cohort):
    directory = formats / "gdc" / "maf"
    cases = [pd.read_csv(f, sep="\t", skiprows=7).case_id[0] for f in sorted(directory.iterdir())]
    clinical = "case_id,case_submitter_id\n{},A\n{},B\n".format(*cases)
    cohort = load_cohort(f'[mutations]\npath = "{directory.as_posix()}"\ndrop = []', clinical)
    assert sorted(cohort.mutations.calls.sum(axis=1)) == [10, 141]


def test_mutation_block_reports_unclassified_calls(load_cohort):
    notes = load_cohort(MUTATIONS_TOML, m_maf="gene,sample\nTP53,007\n").notes
    assert UNCLASSIFIED_VARIANTS in [note.code for note in notes]
