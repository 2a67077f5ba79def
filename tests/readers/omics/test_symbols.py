"""Mapping of gene names to HGNC symbols."""

import pytest

from oncobench.errors import InputError
from oncobench.readers.omics.symbols import _normalize_date_symbol
from tests.readers.factories import MATRIX_TSV_TOML, MUTATIONS_TOML, format_maf, get_mutation_counts
from tests.support import get_expression_frame


def test_symbol_mapper_renames_only_unambiguous_names(load_cohort, mirror):
    genes = {"MLL2": 12, "KMT2D": 12, "MET": 7, "MLL4": "", "1-Mar": 4}
    calls = format_maf(
        *(
            f"{g} Missense_Mutation 7 {n} {chromosome}"
            for n, (g, chromosome) in enumerate(genes.items())
        )
    )
    table = "gene\t7\tC\nMLL3\t1\t2\n7-Sep\t1\t2\n1-Mar\t1\t2\nTP53\t1\t2\n"
    cohort = load_cohort(MUTATIONS_TOML + MATRIX_TSV_TOML, symbols="auto", m_maf=calls, x_tsv=table)
    assert get_mutation_counts(cohort).loc["7"].to_dict() == {
        "KMT2D": 2,
        "MARCHF1": 1,
        "MET": 1,
        "MLL4": 1,
    }
    assert list(get_expression_frame(cohort)) == ["1-Mar", "KMT2C", "SEPTIN7", "TP53"]
    assert sum(note.code == "symbols-ambiguous" for note in cohort.notes) == 2


@pytest.mark.parametrize("date", ["44811", "07.09.2022", "9/7/22", "01. Mrz", "1-déc."])
def test_symbol_mapper_keeps_and_reports_unmatched_date(date, load_cohort, mirror):
    table = f"gene\t7\tC\nKRAS\t1\t2\n{date}\t1\t2\nTP53\t1\t2\n"
    cohort = load_cohort(MATRIX_TSV_TOML, symbols="auto", x_tsv=table)
    assert date in get_expression_frame(cohort)
    assert (
        sum(note.code == "symbols-ambiguous" and date in note.message for note in cohort.notes) == 1
    )


def test_symbol_mapper_reports_unavailable_table_on_every_load(load_cohort, loopback_mirror):
    calls = format_maf("MLL3 Missense_Mutation 7 1")
    for _ in range(2):
        cohort = load_cohort(MUTATIONS_TOML, symbols="auto", m_maf=calls)
        assert sum(note.code == "symbols-unmapped" for note in cohort.notes) == 1
    assert list(cohort.mutations.features) == ["MLL3"]
    with pytest.raises(InputError, match="ONCOBENCH_MIRROR"):
        load_cohort(MUTATIONS_TOML, symbols="hgnc", m_maf=calls)


def test_normalize_date_symbol_accepts_month_first():
    assert [_normalize_date_symbol(name) for name in ("Sep-07", "OCT-4")] == ["7-Sep", "OCT-4"]
