"""cBioPortal studies and their tarballs."""

import os

import pytest

from oncobench.errors import InputError
from oncobench.readers import read_dataset
from oncobench.stats.describe import describe_dataset
from tests.readers.factories import format_notes, write_tarball
from tests.support import get_expression_frame

STUDY = {
    "s/meta_patients.txt": "datatype: PATIENT_ATTRIBUTES\ndata_filename: p.txt\n",
    "s/p.txt": "#a\n#b\nPATIENT_ID\tRFS_STATUS\tRFS_MONTHS\nA\t1:Yes\t1\nB\t0:No\t2\nC\t0:No\t3\n",
}


def test_study_id_downloads_again_after_truncation(loopback_mirror, tmp_path):
    write_tarball(loopback_mirror / "demo.tar.gz", STUDY)
    assert read_dataset("cbioportal:demo").cohort.outcomes["rfs"].table.event.sum() == 1
    os.truncate(tmp_path / "cache" / "downloads" / "demo.tar.gz", 100)
    assert len(read_dataset("cbioportal:demo").cohort.patients) == 3


def test_extract_archive_rejects_path_traversal(loopback_mirror, tmp_path):
    with pytest.raises(InputError, match="outside its directory"):
        read_dataset(write_tarball(tmp_path / "a.tgz", STUDY | {"../../../../escaped": "x"}))
    assert not list(tmp_path.rglob("escaped"))


def test_study_reports_empty_meta_file(tmp_path):
    meta = "datatype: PATIENT_ATTRIBUTES\ndata_filename: data.txt\n"
    (tmp_path / "meta_clinical.txt").write_text(meta)
    (tmp_path / "data.txt").write_text("PATIENT_ID\tAGE\na\t61\n")
    (tmp_path / "meta_mutations.txt").touch()
    assert "meta_mutations.txt has no" in format_notes(read_dataset(tmp_path).cohort)


def test_study_ranks_supplement_and_mirna_last(tmp_path):
    rna = "MRNA_EXPRESSION", "CONTINUOUS"
    for name, (kind, datatype), text in [
        ("clinical_patient", ("CLINICAL", "PATIENT_ATTRIBUTES"), "PATIENT_ID\tAGE\nP1\t61\n"),
        ("clinical_supp", ("CLINICAL", "PATIENT_ATTRIBUTES"), "PATIENT_ID\tHYPOXIA\nP1\t3\n"),
        ("expression_miRNA", rna, "Hugo_Symbol\tP1\nhsa-let-7a\t1.5\n"),
        ("mRNA", rna, "Hugo_Symbol\tP1\nEGFR\t2.5\n"),
    ]:
        (tmp_path / f"data_{name}.txt").write_text(text)
        keys = f"genetic_alteration_type: {kind}\ndatatype: {datatype}\n"
        (tmp_path / f"meta_{name}.txt").write_text(f"{keys}data_filename: data_{name}.txt\n")
    cohort = read_dataset(tmp_path).cohort
    assert (list(cohort.clinical), get_expression_frame(cohort).to_dict()) == (
        ["age"],
        {"EGFR": {"P1": 2.5}},
    )
    assert list(read_dataset(tmp_path, covariates=["HYPOXIA"]).cohort.clinical.iloc[:, 0]) == [3]


def test_study_with_panels_matches_reference_counts(formats):
    dataset = read_dataset(formats / "cbioportal" / "luad_mskcc_2020")
    tasks = describe_dataset(dataset)["tasks"]
    assert (tasks["survival"]["events"], tasks["rfs"]["events"]) == (45, 98)
    assert tasks["stage"]["classes"] == {"I": 447, "II": 95, "III": 62}
    assert list(dataset.cohort.clinical) == ["age", "sex", "stage", "smoking"]
    genes = dataset.cohort.mutations
    assert len(genes.patients) == 604
    assert "KMT2D" in genes.features  # The older panels misname it KMT2B, which they lack.
    assert "KMT2B" not in genes.features


def test_study_without_panels_matches_reference_counts(formats):
    kirc = read_dataset(formats / "cbioportal" / "kirc_pancan_clinical").cohort
    table = kirc.outcomes["survival"].table
    assert (len(table), table.event.sum(), (table.time == 0).sum()) == (512, 170, 2)
    test_study = read_dataset(formats / "cbioportal" / "study_es_0").cohort
    assert set(test_study.blocks) == {"mutations", "expression", "copy-number", "methylation"}
    assert test_study.matrix("expression").values.shape[1] == 6  # The z-scores have 5 genes.


@pytest.mark.parametrize(
    ("study", "n_patients", "n_sequenced", "counts_by_task"),
    [
        ("brca_sanger", 100, 100, {}),
        ("gct_msk_2016", 180, 108, {"survival": (179, 18)}),
        ("odg_msk_2017", 19, 19, {"survival": (19, 5), "pfs": (18, 14)}),
        ("skcm_ucla_2016", 38, 38, {"survival": (37, 19)}),
        ("skcm_vanderbilt_mskcc_2015", 66, 66, {"survival": (66, 45)}),
        ("stad_utokyo", 30, 30, {"stage": (10, None)}),
        ("thyroid_mskcc_2016", 117, 92, {"survival": (115, 47)}),
    ],
)
def test_study_tarball_matches_reference_counts(
    formats, study, n_patients, n_sequenced, counts_by_task
):
    dataset = read_dataset(formats / "cbioportal" / "tarballs" / f"{study}.tar.gz")
    summary = describe_dataset(dataset)
    assert summary["patients"] == n_patients
    assert summary["blocks"]["mutations"]["patients"] == n_sequenced
    assert not summary["unusable"]
    for name, expected in counts_by_task.items():
        assert (
            summary["tasks"][name]["patients"],
            summary["tasks"][name].get("events"),
        ) == expected
