"""Reading of mutation tables."""

import gzip

import pytest

from oncobench.errors import InputError
from oncobench.readers.omics.maf import VariantCalls
from tests.readers.factories import (
    CLINICAL_CSV,
    MUTATIONS_TOML,
    format_maf,
    get_mutation_counts,
)


def test_variant_calls_use_nine_bytes_per_call(tmp_path):
    rows = "".join(f"G{n % 900}\tP{n % 700}\tSilent\t{n}\n" for n in range(5000))
    (tmp_path / "m.maf").write_text("gene\tsample\teffect\tstart\n" + rows)
    calls = VariantCalls()
    calls.add_file(tmp_path / "m.maf")
    assert sum(codes.nbytes for batch in calls.batches for codes in batch) == 9 * 5000


@pytest.mark.parametrize(
    ("maf", "calls"),
    [
        ("Gene,Sample\nTP53,007\nKRAS,007\n", 2),
        ("Gene,Sample,Type\nA,007,stopgain\nB,007,nonsynonymous SNV\nC,007,synonymous SNV\n", 2),
        ("gene,sample,effect,start\nA,007,missense,NA\nA,007,nonsense,NA\nA,007,nonsense,NA\n", 2),
    ],
)
def test_maf_reader_accepts_minimal_columns(load_cohort, maf, calls):
    assert load_cohort(MUTATIONS_TOML, m_maf=maf).blocks["mutations"].calls.sum() == calls


def test_maf_reader_rejects_unrecognized_class_column(load_cohort):
    with pytest.raises(InputError, match="Variant_Classification"):
        load_cohort(MUTATIONS_TOML, m_maf="gene,sample,func\nTP53,007,Silent\n")


def test_maf_reader_reports_row_of_unknown_class(load_cohort):
    with pytest.raises(InputError, match=r'm.maf, row 4, column "Variant_Classification": "SNP"'):
        load_cohort(
            MUTATIONS_TOML, m_maf=format_maf("TP53 Silent 7 1", "TP53 SNP 7 2", "A SNP 7 3")
        )


def test_maf_reader_searches_directory_of_gzipped_files(load_cohort, tmp_path):
    for patient in ("007", "C"):
        (tmp_path / "mafs" / patient).mkdir(parents=True)
        data = gzip.compress(format_maf(f"VHL Splice_Site {patient} 1").encode())
        (tmp_path / "mafs" / patient / "calls.maf.gz").write_bytes(data)
    assert get_mutation_counts(load_cohort('[mutations]\npath = "mafs"')).VHL.to_dict() == {
        "007": 1,
        "C": 1,
    }


@pytest.mark.parametrize(
    "calls",
    [
        "Sample,Gene.refGene,Func.refGene,ExonicFunc.refGene\nP1,TP53,exonic,nonsynonymous SNV\n"
        "P2,TP53,intronic,.\nP2,KRAS,UTR3,.\nP3,MET,splicing,.\n",
        "Sample,Gene,Consequence,SYMBOL\nP1,ENSG00000141510,missense_variant,TP53\n"
        "P2,ENSG00000133703,intron_variant,KRAS\nP3,ENSG00000105976,splice_donor_variant,MET\n",
    ],
)
def test_maf_reader_uses_annovar_regions_and_vep_symbols(calls, import_cohort):
    block = import_cohort({"clinical.csv": CLINICAL_CSV, "variants.csv": calls}).mutations
    patient, gene = block.counts().nonzero()
    assert list(block.patients[patient] + " " + block.features[gene]) == ["P1 TP53", "P3 MET"]


def test_maf_reader_rejects_empty_gene_column(load_cohort):
    with pytest.raises(InputError, match="gene column is empty"):
        load_cohort(MUTATIONS_TOML, m_maf="sample,gene,effect\n007,,missense\n7,,nonsense\n")
