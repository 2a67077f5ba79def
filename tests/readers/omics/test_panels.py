"""Gene panels and name lists."""

import numpy as np
import pytest

from oncobench.errors import InputError
from tests.readers.factories import (
    CLINICAL_CSV,
    MUTATIONS_TOML,
    format_maf,
    format_notes,
    get_mutation_counts,
)


def test_panel_marks_unassayed_gene_unknown(load_cohort):
    files = {
        "m_maf": format_maf("A Missense_Mutation 7 1", "B Missense_Mutation C 1"),
        "p_tsv": "SAMPLE_ID\tmutations\n7\tsmall\nC\tlarge\n",
        "small_txt": "stable_id: small\ngene_list: A\n",
        "large_txt": "stable_id: large\ngene_list: A\tB\n",
    }
    toml = MUTATIONS_TOML + 'panel_matrix = "p.tsv"\npanels = ["small.txt", "large.txt"]\n'
    assert get_mutation_counts(load_cohort(toml, **files)).to_dict("list") == {"A": [1, 0]}
    np.testing.assert_array_equal(
        get_mutation_counts(load_cohort(toml + 'genes = "all"', **files)), [[1, np.nan], [0, 1]]
    )
    incomplete = load_cohort(toml.replace(', "large.txt"', ""), **files)
    incomplete.require_blocks(["clinical"])
    with pytest.raises(InputError, match=r'panels "large".*gene_panels'):
        incomplete.require_blocks(["mutations"])


def test_name_list_skips_header_and_rejects_empty_file(load_cohort):
    files = {"m_maf": "gene,sample\nTP53,007\n", "s_txt": "Sample ID\n007\nC\n", "p_txt": ""}
    assert not load_cohort(MUTATIONS_TOML + 'sequenced = "s.txt"', **files).excluded
    with pytest.raises(InputError, match="lists no names"):
        load_cohort(MUTATIONS_TOML + 'panels = "p.txt"', **files)


def test_panel_reports_called_gene_under_other_name(load_cohort):
    files = {"m_maf": "gene,sample\nTP53,007\nKMT2D,007\n", "p_txt": "TP53\nMLL2\n"}
    assert 'another name: "KMT2D"' in format_notes(
        load_cohort(MUTATIONS_TOML + 'panels = "p.txt"', **files)
    )


def test_panel_makes_patients_without_calls_wild_type(load_cohort):
    files = {"m_maf": "Hugo_Symbol\tTumor_Sample_Barcode\n", "p_txt": "TP53\nKRAS\n"}
    unlabeled = {"options": {"outcomes": False}}
    block = load_cohort(
        MUTATIONS_TOML + 'all_sequenced = true\npanels = "p.txt"', **files, **unlabeled
    ).mutations
    assert block.counts().toarray().tolist() == [[0, 0]] * 3
    with pytest.raises(InputError, match="no calls"):
        load_cohort(MUTATIONS_TOML + "all_sequenced = true", **files, **unlabeled)


def test_panel_rejects_multicolumn_table(load_cohort):
    files = {"m_maf": "gene,sample\nTP53,P1\n", "p_txt": "Gene,Transcript\nTP53,NM_000546\n"}
    with pytest.raises(InputError, match="one name per line"):
        load_cohort('[mutations]\npath = "m.maf"\npanels = "p.txt"\n', CLINICAL_CSV, **files)
