import pandas as pd
import pytest

from oncobench import cohort_from_frames, load_dataset

STAGES = ["Stage IIIA", "IIIb", "3C", "II", None, "stage IB1", "IV", "IS"]


def read_cohort(ids=None, **columns):
    table = pd.DataFrame({"stage": STAGES, "age": range(50, 58), **columns}, ids)
    tasks = {"stage": {"label": "stage"}}
    if "Center" in columns:
        tasks["center"] = {"label": "Center"}
    return cohort_from_frames(table, tasks=tasks)


def test_substage_is_kept_beside_unchanged_stage():
    cohort = read_cohort()
    assert cohort.clinical["stage"].fillna(0).tolist() == [3, 3, 3, 2, 0, 1, 4, 1]
    assert cohort.adjustments["substage"].fillna("").tolist() == [*"abc", "", "", "b1", "", ""]


@pytest.mark.parametrize("name", ["site", "Study Site", "CENTRE_ID", "rna_batch", "hospital"])
def test_site_column_becomes_categorical_adjustment(name):
    cohort = read_cohort(**{name: [1, 2] * 4, "tumor_site": ["left", "right"] * 4})
    assert list(cohort.clinical) == ["age", "stage"]
    assert cohort.adjustments.iloc[:, 1].tolist() == ["1", "2"] * 4
    assert list(cohort.unused) == ["tumor_site"]


def test_tcga_barcode_gives_tissue_source_site():
    ids = [f"TCGA-{'B0' if number < 5 else 'CJ'}-000{number}" for number in range(8)]
    assert read_cohort(ids).adjustments["tissue_source_site"].tolist() == ["b0"] * 5 + ["cj"] * 3


def test_adjustment_is_withheld_from_task_that_it_defines():
    cohort = read_cohort(Center=["x", "y"] * 4)
    visible = {
        task: list(cohort.view(cohort.patients, ["clinical"], outcome.withheld).adjustments)
        for task, outcome in cohort.outcomes.items()
    }
    assert visible == {"stage": ["center"], "center": ["substage"]}


def test_adjustments_are_read_from_file(tmp_path):
    table = pd.DataFrame({"id": list("abcdefgh"), "stage": STAGES, "batch": [1, 2] * 4})
    table.to_csv(tmp_path / "clinical.csv", index=False)
    (tmp_path / "data.toml").write_text('[clinical]\npath = "clinical.csv"\n')
    for _ in ("parsed", "cached"):
        adjustments = load_dataset(tmp_path / "data.toml").cohort.adjustments
        assert adjustments.loc["c"].to_dict() == {"substage": "c", "batch": "1"}
