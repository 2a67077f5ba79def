"""The vocabulary of variant classes, and the filters on classes and quality flags."""

from itertools import permutations

import pytest

from oncobench.cohort import EFFECTS
from oncobench.errors import InputError
from oncobench.readers.omics.variant_classes import classify_variant
from tests.readers.factories import MUTATIONS_TOML, format_notes, get_mutation_counts

KEPT_TERMS = {
    "missense": "missense_variant rare_amino_acid_variant Missense_Mutation nonsynonymous_SNV",
    "nonsense": "stop_gained stopgain_SNV Nonsense",
    "shift": "frameshift_variant Frame_Shift_Ins frameshift_substitution FRAME_SHIFT",
    "splice": "splice_acceptor_variant splice_donor_variant Splice_Site_SNP Essential_splice",
    "inframe": "inframe_insertion disruptive_inframe_deletion conservative_inframe_insertion "
    "In_Frame_Del nonframeshift_deletion CODON_DELETION",
    "other": "transcript_ablation transcript_amplification stop_lost start_lost feature_truncation "
    "feature_elongation protein_altering_variant incomplete_terminal_codon_variant "
    "coding_sequence_variant exon_loss_variant initiator_codon_variant Start_Codon_SNP "
    "Stop_Codon_Del De_novo_Start_InFrame startloss stoploss Targeted_Region sequence_variant",
}
DROPPED_TERMS = (
    "splice_donor_5th_base_variant splice_region_variant splice_donor_region_variant "
    "splice_polypyrimidine_tract_variant start_retained_variant stop_retained_variant "
    "synonymous_variant mature_miRNA_variant 5_prime_UTR_variant 3_prime_UTR_variant "
    "non_coding_transcript_exon_variant intron_variant NMD_transcript_variant "
    "non_coding_transcript_variant upstream_gene_variant downstream_gene_variant TFBS_ablation "
    "TFBS_amplification TF_binding_site_variant regulatory_region_ablation intergenic_variant "
    "intergenic_region intragenic_variant conserved_intron_variant gene_fusion Splice_Region "
    "5_prime_UTR_premature_start_codon_gain_variant lincRNA ncRNA_splicing UTR5;UTR3 3'Flank"
)


def format_calls(*rows, header="gene\teffect"):
    """Format tab-separated rows as the calls of patient 007."""
    return f"sample\t{header}\n" + "".join(f"007\t{row}\n" for row in rows)


def test_vocabulary_keeps_only_coding_terms(load_cohort):
    expected = {term: effect for effect, terms in KEPT_TERMS.items() for term in terms.split()}
    terms = [*expected, *DROPPED_TERMS.split()]
    calls = format_calls(*(f"G{index}\t{term}" for index, term in enumerate(terms)))
    cohort = load_cohort(MUTATIONS_TOML, m_maf=calls)
    block = cohort.mutations
    actual = {
        terms[int(block.features[column // len(EFFECTS)][1:])]: EFFECTS[column % len(EFFECTS)]
        for column in block.calls.indices
    }
    assert actual == expected
    assert "classes-unrecognized" not in [note.code for note in cohort.notes]


@pytest.mark.parametrize("separator", [",", "&", ";", "+", ", "])
@pytest.mark.parametrize(
    ("terms", "effect"),
    [
        (["intron_variant", "splice_donor_variant", "frameshift_variant"], "splice"),
        (["NMD_transcript_variant", "splice_region_variant", "missense_variant"], "missense"),
        (["inframe_insertion", "stop_gained"], "nonsense"),
        (["splice_region_variant", "synonymous_variant"], "other"),
    ],
)
def test_classify_variant_ignores_term_order(terms, effect, separator):
    assert {classify_variant(separator.join(p)).effect for p in permutations(terms)} == {effect}


@pytest.mark.parametrize(
    ("setting", "genes", "n_splice"),
    [
        ("", ["TP53"], 1),
        ('keep = { MET = ["Intron"] }', ["MET", "TP53"], 1),
        ('drop = ["Silent"]', ["MET", "TP53"], 1),
        ('keep = { "*" = ["Splice_Region"] }', ["KRAS", "MET", "TP53"], 3),
    ],
)
def test_splice_region_follows_its_consequence(load_cohort, setting, genes, n_splice):
    calls = format_calls(
        "TP53\tSplice_Site\tsplice_donor_variant",
        "MET\tSplice_Region\tsplice_region_variant,intron_variant",
        "KRAS\tSplice_Region\tsplice_region_variant;synonymous_variant",
        header="gene\tVariant_Classification\tConsequence",
    )
    block = load_cohort(MUTATIONS_TOML + setting, m_maf=calls).mutations
    assert list(block.features) == genes
    assert block.counts(effects=["splice"]).sum() == n_splice


def test_unrecognized_class_is_counted_and_droppable(load_cohort):
    calls = format_calls("A\tmissense", "B\tnonsense", "C\tComplex_Event")
    assert "Complex_Event (1)" in format_notes(load_cohort(MUTATIONS_TOML, m_maf=calls))
    dropped = load_cohort(MUTATIONS_TOML + 'drop = ["complex event"]', m_maf=calls)
    assert list(dropped.mutations.features) == ["A", "B"]


def test_class_column_is_selected_by_values(load_cohort):
    calls = format_calls(
        "A\tSNV\tmissense_variant",
        "B\tSNV\tintron_variant",
        header="gene\tmutationType\tconsequence_type",
    )
    assert list(load_cohort(MUTATIONS_TOML, m_maf=calls).mutations.features) == ["A"]


def test_toml_names_call_columns(load_cohort):
    calls = "who,locus,what,gene\n007,TP53,missense,x\n7,KRAS,silent,y\n"
    toml = MUTATIONS_TOML + 'id = "who"\ngene = "locus"\nvariant_class = "what"'
    assert get_mutation_counts(load_cohort(toml, m_maf=calls)).to_dict() == {
        "TP53": {"007": 1, "7": 0}
    }


def test_annovar_joined_genes_are_split(load_cohort):
    calls = format_calls(
        "A;A\texonic;splicing\tstopgain",
        "B;C\texonic\tnonsynonymous SNV",
        "D(NM_1:exon2:c.5+1G>A,NM_2:exon3:c.9+1G>A)\tsplicing\t.",
        "E(dist=5),NONE(dist=NONE)\tintergenic\t.",
        "F(dist=5);G(dist=9)\t.\t.",
        header="Gene.refGeneWithVer\tFunc.refGeneWithVer\tExonicFunc.refGeneWithVer",
    )
    counts = get_mutation_counts(load_cohort(MUTATIONS_TOML, m_maf=calls))
    assert counts.loc["007"].to_dict() == dict.fromkeys("ABCD", 1)


QUALITY_CALLS = format_calls(
    "A\tmissense\tPASS\tSOMATIC_VS_POOL\tValid",
    "B\tmissense\twga,nonpreferredpair\tUnknown\tUntested",
    "C\tmissense\t.\t\tInconclusive",
    "D\tmissense\twga,oxog\tSomatic\t",
    "E\tmissense\tPASS\tGERMLINE\t",
    "F\tmissense\tPASS\tSomatic\tInvalid",
    "G\tmissense\toxog\tSomatic\t",
    header="gene\teffect\tFILTER\tMutation_Status\tValidation_Status",
)


@pytest.mark.parametrize(
    ("setting", "genes"),
    [
        ("", "ABC"),
        ('accept = ["Germline", "oxog"]', "ABCDEG"),
        ("quality_filter = false", "ABCDEFG"),
    ],
)
def test_quality_filter_applies_settings(load_cohort, setting, genes):
    cohort = load_cohort(MUTATIONS_TOML + setting, m_maf=QUALITY_CALLS)
    assert list(cohort.mutations.features) == list(genes)


def test_quality_filter_counts_by_reason(load_cohort):
    notes = format_notes(load_cohort(MUTATIONS_TOML, m_maf=QUALITY_CALLS))
    assert "FILTER oxog (2), Mutation_Status GERMLINE (1), Validation_Status Invalid (1)" in notes


def test_quality_filter_rejects_column_without_passing_value(load_cohort):
    rows = (f"G{index}\tmissense\ttier1" for index in range(20))
    with pytest.raises(InputError, match=r"every call fails.*tier1.*accept"):
        load_cohort(MUTATIONS_TOML, m_maf=format_calls(*rows, header="gene\teffect\tfilter"))


@pytest.mark.parametrize("line", ["#sequenced_samples: 007 7", "#sequenced_samples:\t007\t7\t\t"])
def test_sequenced_samples_line_adds_wild_type_patients(load_cohort, line):
    calls = f"#version 2.4\n{line}\n" + format_calls("TP53\tmissense")
    counts = get_mutation_counts(load_cohort(MUTATIONS_TOML, m_maf=calls))
    assert counts.TP53.to_dict() == {"007": 1, "7": 0}
