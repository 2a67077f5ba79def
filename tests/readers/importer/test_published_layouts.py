"""Import of invented data in the layouts of annotators, featureCounts, Biotab and GEO."""

import numpy as np
import pytest

from oncobench.cohort import EFFECTS
from oncobench.errors import InputError
from oncobench.readers import read_dataset
from oncobench.readers.format_1 import use_format_1_rules
from tests.readers.factories import CLINICAL_CSV


def format_tsv(*rows):
    return "".join(row.replace(" ", "\t") + "\n" for row in rows)


def list_calls(cohort):
    block = cohort.mutations
    counts = block.calls.toarray().reshape(len(block.patients), -1, len(EFFECTS))
    return {
        f"{block.patients[row]} {block.features[gene]} {EFFECTS[effect]}": counts[row, gene, effect]
        for row, gene, effect in np.argwhere(counts)
    }


@pytest.fixture
def import_calls(import_cohort):
    return lambda *rows: import_cohort({"c.csv": CLINICAL_CSV, "m.tsv": format_tsv(*rows)})


@pytest.mark.parametrize("step", [1, -1])
def test_vep_variant_takes_most_severe_transcript(import_calls, step):
    rows = [
        "v1 17:5 G missense_variant TP53 P1",
        "v1 17:5 G stop_gained TP53 P1",
        "v1 17:5 G intron_variant TP53 P1",
        "v2 17:9 G missense_variant TP53 P2",
        "v3 17:19 G missense_variant TP53 P2",
    ]
    header = "#Uploaded_variation Location Allele Consequence SYMBOL IND"
    cohort = import_calls("##VEP", header, *rows[::step])
    assert list_calls(cohort) == {"P1 TP53 nonsense": 1, "P2 TP53 missense": 2}


def test_format_1_variant_takes_first_row(import_calls, tmp_path):
    import_calls("sample gene pos effect", "P1 TP53 5 missense", "P1 TP53 5 stop_gained")
    with use_format_1_rules(True):
        assert list_calls(read_dataset(tmp_path / "cohort.toml").cohort) == {"P1 TP53 missense": 1}


def test_parallel_lists_pair_each_gene_with_its_class(import_calls):
    cohort = import_calls(
        "SAMPLE POS ANN[*].EFFECT ANN[*].GENE",
        "P1 5 missense_variant,upstream_gene_variant,stop_gained TP53,WRAP53,TP53",
        "P2 9 missense_variant KRAS,EGFR",
    )
    assert list(list_calls(cohort)) == ["P1 TP53 nonsense", "P2 EGFR missense", "P2 KRAS missense"]


def test_icgc_unverified_call_is_dropped(import_cohort):
    calls = "icgc_donor_id,gene,consequence_type,verification_status\n"
    calls += "P1,TP53,stop_gained,not tested\nP2,TP53,stop_gained,tested and not verified\n"
    cohort = import_cohort({"c.csv": CLINICAL_CSV, "m.csv": calls})
    assert list(list_calls(cohort)) == ["P1 TP53 nonsense"]


def test_mutation_sample_column_is_found_by_values(import_calls):
    cohort = import_calls("Gene Effect Biopsy VAF", "TP53 missense P1 0.2", "KRAS missense P3 0.4")
    assert list(list_calls(cohort)) == ["P1 TP53 missense", "P3 KRAS missense"]


def test_mutation_table_without_samples_is_error(import_calls):
    with pytest.raises(InputError, match="has no sample column"):
        import_calls("Gene Effect VAF", "TP53 missense 0.2")


def test_feature_counts_paths_join_to_patients(import_cohort):
    counts = format_tsv(
        "Geneid Chr Length bam/P1.sorted.bam P2/Aligned.sortedByCoord.out.bam P3_N.bam",
        "TP53 17;17 90 300 100 5",
        "EGFR 7 80 100 300 5",
    )
    block = import_cohort({"c.csv": CLINICAL_CSV, "counts.txt": counts}).blocks["expression"]
    assert list(block.patients) == ["P1", "P2"]
    np.testing.assert_allclose(block.values, np.log2([[25e4, 75e4], [75e4, 25e4]]), atol=1e-4)


def test_biotab_patients_are_barcodes(import_cohort):
    header = "bcr_patient_barcode gender patient_id"
    rows = "CDE_ID:1 CDE_ID:2 CDE_ID:", "TCGA-ZZ-0001 MALE 0001", "TCGA-ZZ-A002 FEMALE A002"
    cohort = import_cohort({"patient.txt": format_tsv(header, header, *rows)})
    assert list(cohort.clinical.index) == ["TCGA-ZZ-0001", "TCGA-ZZ-A002"]


def test_target_normal_sample_is_excluded(import_cohort):
    samples = "TARGET-99-AAAAAA-01A", "TARGET-99-BBBBBB-10A", "TARGET-99-CCCCCC-09A"
    clinical = format_tsv("sample _PATIENT age", *(f"{name} {name[:16]} 9" for name in samples))
    matrix = format_tsv(f"gene {' '.join(samples)}", "TP53 1.5 2.5 3.5")
    block = import_cohort({"c.tsv": clinical, "expression.tsv": matrix}).blocks["expression"]
    assert list(block.patients) == ["TARGET-99-AAAAAA", "TARGET-99-CCCCCC"]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [("os_time os_status", ["S2", "S3", "S4"]), ("weight label", ["S1", "S2", "S3", "S4"])],
)
def test_unlinked_normal_samples_have_no_survival(import_cohort, columns, expected):
    rows = "S1 Normal 3 1", "S2 Tumor 3 1", "S3 Tumor 5 0", "S4 NA 7 0"
    cohort = import_cohort({"samples.tsv": format_tsv(f"sample tissue {columns}", *rows)})
    assert list(cohort.clinical.index) == expected


@pytest.mark.parametrize("other_column", ["batch", "age"])
def test_few_genes_form_block_or_are_named(import_cohort, caplog, other_column):
    probes = "ENSG00000999991 ENSG00000999992"
    rows = "P1 3 1 50 1.5 2.5", "P2 5 0 60 2.5 1.5", "P3 9 1 70 0.5 3.5"
    cohort = import_cohort(
        {"t.tsv": format_tsv(f"id futime fustat {other_column} {probes}", *rows)}
    )
    assert list(cohort.blocks) == (["expression"] if other_column == "batch" else [])
    assert "ENSG00000999992" in caplog.text


def test_single_gene_is_not_normalized_for_depth(import_cohort):
    rows = "id futime fustat ENSG00000999991", "P1 3 1 150", "P2 5 0 900", "P3 9 1 40"
    block = import_cohort({"t.tsv": format_tsv(*rows)}).blocks["expression"]
    assert block.values.ravel().tolist() == [150, 900, 40]
