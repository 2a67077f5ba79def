"""The files, profiles and time origin that are read from a cBioPortal study."""

import pytest

from oncobench.readers import read_dataset
from oncobench.readers.sources.time_origin import parse_time_origin
from tests.readers.factories import format_notes

PATIENTS = (
    "#Id\tMonths\tStatus\n#Id\tSurvival in months since surgery.\tStatus\n#S\tN\tS\n#1\t1\t1\n"
    "PATIENT_ID\tOS_MONTHS\tOS_STATUS\nA\t1\t1:DECEASED\nB\t2\t0:LIVING\nC\t3\t1:DECEASED\n"
)
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"


@pytest.fixture
def read_study(tmp_path):
    """Write data files, as {name: (alteration type, datatype, text)}, and read the study."""

    def read_cohort(files):
        files = {"clinical_patient": ("CLINICAL", "PATIENT_ATTRIBUTES", PATIENTS), **files}
        for name, (alteration_type, datatype, text) in files.items():
            (tmp_path / f"data_{name}.txt").write_text(text)
            if alteration_type:
                (tmp_path / f"meta_{name}.txt").write_text(
                    f"genetic_alteration_type: {alteration_type}\ndatatype: {datatype}\n"
                    f"data_filename: data_{name}.txt\n"
                )
        return read_dataset(tmp_path).cohort

    return read_cohort


def create_profile(value, patients="ABC", datatype="CONTINUOUS"):
    rows = ["Hugo_Symbol", *patients], ["EGFR", *[str(value)] * len(patients)]
    return "MRNA_EXPRESSION", datatype, "".join("\t".join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "rejected"),
    [
        ("a_seq_rpkm", create_profile(1.5, "AB")),
        ("z_seq_rpkm", create_profile(1.5, "ABXYZ")),
        ("a_seq_outliers", create_profile(1)),
        ("a_seq_calls", create_profile(1, datatype="DISCRETE")),
        ("a_seq_scaled", create_profile(1.5, datatype="Z-SCORE")),
        ("a_seq_Zscores", create_profile(1.5)),
        ("a_seq_normal_samples", create_profile(1.5)),
        ("a_seq_rsem", ("MRNA_EXPRESSION", "CONTINUOUS", LFS_POINTER)),
    ],
)
def test_study_selects_measurements_of_most_patients(read_study, name, rejected):
    cohort = read_study({"microarray": create_profile(8.5), name: rejected})
    assert cohort.blocks["expression"].values.ravel().tolist() == [8.5] * 3
    assert f"data_{name}.txt" in format_notes(cohort)


def test_study_prefers_sequencing_among_equally_large_profiles(read_study):
    cohort = read_study({"array": create_profile(8.5), "rna_seq": create_profile(2.5)})
    assert cohort.blocks["expression"].values[0, 0] == 2.5


def test_study_reads_supplements_and_names_unused_files(read_study):
    cohort = read_study(
        {
            "clinical_supp_age": ("", "", "PATIENT_ID\tAGE\nC\t70\nA\t50\nB\t60\n"),
            "clinical_supp_sex": (
                "CLINICAL",
                "PATIENT_ATTRIBUTES",
                "PATIENT_ID\tSEX\nA\tF\nB\tM\n",
            ),
            "clinical_supp_other": ("CLINICAL", "PATIENT_ATTRIBUTES", "PATIENT_ID\tGRADE\nX\t1\n"),
            "timeline": ("CLINICAL", "TIMELINE", "PATIENT_ID\tSTART_DATE\nA\t0\n"),
            "sv": ("", "", LFS_POINTER),
            "mutations": ("MUTATION_EXTENDED", "MAF", LFS_POINTER),
        }
    )
    assert cohort.clinical["age"].to_dict() == {"A": 50, "B": 60, "C": 70}
    assert list(cohort.clinical) == ["age", "sex"]
    for name in ("clinical_supp_other", "timeline", "sv"):
        assert f"data_{name}.txt" in format_notes(cohort)
    assert "Git LFS" in cohort.unusable["mutations"]


def test_study_states_time_origin(read_study):
    assert read_study({}).outcomes["survival"].origin == "surgery"


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("Overall survival in months since initial diagonosis.", "diagnosis"),
        ("Months from the date of sequencing to death or last contact", "sequencing"),
        ("OS from diagnosis of metastatic disease (months)", "diagnosis of metastasis"),
        ("Disease free (months) since initial treatment.", "treatment"),
        (
            "It begins at the time of diagnosis or at the start of treatment",
            "diagnosis or treatment",
        ),
        ("Months since transplant", "transplant"),
        ("Months until death from any cause", ""),
        ("Overall Survival (Months)", ""),
    ],
)
def test_parse_time_origin_normalizes_wording(description, expected):
    assert parse_time_origin(description) == expected
