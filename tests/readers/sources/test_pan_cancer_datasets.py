"""The tcga, porpoise and aml datasets, against independently computed counts."""

import runpy

import numpy as np
import pandas as pd
import pytest

from oncobench import load_dataset
from oncobench.api.fetch import fetch_datasets
from oncobench.errors import InputError
from oncobench.plugins.discovery import BUILT_IN_REGISTRY
from oncobench.readers import published_table, read_tcga_covariates, tcga_clinical
from oncobench.readers.published import get_published_files


def count_outcomes(cohort):
    table = cohort.outcomes["survival"].table
    return len(table), table.event.sum()


def test_tcga_matches_reference_counts(mirror):
    dataset = load_dataset("tcga:cancer=MESO")
    cohort = dataset.cohort
    assert count_outcomes(cohort) == (86, 73)
    assert {name: len(block.patients) for name, block in cohort.blocks.items()} == {
        "pathways": 86,
        "copy-number": 81,
        "mutations": 81,
        "protein": 62,
    }
    assert len(cohort.patients) + sum(line.count for line in cohort.excluded) == 87
    assert list(cohort.clinical) == ["age", "sex", "stage", "histology"]
    assert list(cohort.outcomes) == ["survival", "progression", "stage"]
    assert cohort.outcomes["stage"].withheld == ("stage",)
    pathways = cohort.matrix("pathways").features
    assert len(pathways) == pathways.str.match("HALLMARK_|KEGG_").sum() == 236
    assert len(cohort.matrix("copy-number").features) == 39
    assert set(cohort.matrix("protein").features) == set(
        published_table("MESO.RPPA.rda").columns[1:]
    )
    assert dataset.featurizers == ("clinical", "clinical+copy-number+mutated+pathways+protein")
    assert dataset.missing_blocks == "keep"


def test_tcga_leukemia_keeps_blood_samples_and_amplified_calls(mirror):
    cohort = load_dataset("tcga:cancer=LAML").cohort
    assert count_outcomes(cohort) == (161, 104)
    assert {name: len(block.patients) for name, block in cohort.blocks.items()} == {
        "pathways": 161,
        "copy-number": 102,
        "mutations": 114,
    }
    assert (list(cohort.clinical), list(cohort.outcomes)) == (["age", "sex"], ["survival"])
    calls = published_table("LAML.RDs", "data").query("Hugo_Symbol == 'DNMT3A' and FILTER == 'wga'")
    expected = set(calls["Tumor_Sample_Barcode"].str[:12]) & set(cohort.patients)
    is_carrier = cohort.mutations.counts(pd.Index(["DNMT3A"])).toarray().ravel() > 0
    assert set(cohort.mutations.patients[is_carrier]) == expected != set()


def test_tcga_covariates_fall_back_to_clinical_stage(mirror):
    covariates = read_tcga_covariates(tcga_clinical("OV").index)
    assert list(covariates) == ["age", "stage", "grade"]
    assert covariates["stage"].count() == 582


def test_porpoise_has_one_row_and_one_fold_per_patient(mirror):
    dataset = load_dataset("porpoise:cancer=PAAD")
    cohort = dataset.cohort
    assert count_outcomes(cohort) == (166, 90)
    assert sorted(dataset.splits["patient"]) == list(cohort.patients)
    assert set(dataset.splits["fold"]) == set(range(5))
    table = published_table("tcga_paad_all_clean.csv.zip").groupby("case_id").first()
    assert len(cohort.matrix("expression").features) == table.columns.str.endswith("_rnaseq").sum()
    egfr = cohort.matrix("expression").select(pd.Index(["EGFR"]))[:, 0]
    np.testing.assert_allclose(egfr, table["EGFR_rnaseq"], rtol=1e-6)
    kras = cohort.mutations.counts(pd.Index(["KRAS"])).toarray().ravel()
    np.testing.assert_array_equal(kras, table["KRAS_mut"])


def test_aml_cohorts_share_covariates_and_flags(mirror):
    training, external = (load_dataset(name).cohort for name in ("aml", "aml-amlsg"))
    assert (count_outcomes(training), count_outcomes(external)) == ((2113, 1408), (1540, 904))
    pd.testing.assert_series_equal(training.clinical.dtypes, external.clinical.dtypes)
    assert training.clinical["hemoglobin"].max() <= 25
    block, external_flags = training.matrix("genomics"), external.matrix("genomics").features
    flags = pd.DataFrame(block.values, block.patients, block.features)
    # 154 published and 65 shared flags; three genes are united, and three renamed.
    assert (flags.shape[1], flags.columns.isin(external_flags).sum()) == (154 + 3, 65 + 3 + 3)
    assert flags["IDH2"].equals(np.maximum(flags["IDH2_p.R140"], flags["IDH2_p.R172"]))
    assert set(training.clinical.loc[flags["-Y"] == 1, "sex"]) == {"male"}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("tcga", "one of BLCA, .* got none"),
        ("tcga:cancer=lgg", "Write tcga:cancer=LGG"),
        ("porpoise:cancer=OV", "COADREAD.* got cancer=OV"),
    ],
)
def test_pan_cancer_dataset_rejects_unknown_cancer(spec, message):
    with pytest.raises(InputError, match=message):
        load_dataset(spec)


@pytest.mark.parametrize(("name", "n_cancers"), [("tcga", 20), ("porpoise", 13)])
def test_pinned_files_cover_every_cancer(name, n_cancers):
    plugin = runpy.run_path(str(BUILT_IN_REGISTRY / "datasets" / f"{name}.py"))
    assert len(plugin["CANCERS"]) == n_cancers
    all_files = set()
    for cancer in plugin["CANCERS"]:
        files = get_published_files(f"{name}:cancer={cancer}")
        n_own = 6 if name == "porpoise" else 2 - (cancer in plugin["WITHOUT_PROTEIN"])
        assert sum(cancer.lower() in file.lower() for file in files) == n_own
        all_files |= files.keys()
    assert all_files == get_published_files(name).keys()


def test_fetch_downloads_only_files_of_one_cancer(mirror, tmp_path):
    fetch_datasets(["porpoise:cancer=PAAD"], tmp_path)
    assert {path.name for path in tmp_path.iterdir() if "paad" not in path.name} == {
        "TCGA-CDR-SupplementalTableS1.xlsx",
        "hgnc.table.rda",
    }
    with pytest.raises(InputError, match="tcga:cancer=LGG"):
        fetch_datasets(["tcga:cancer=LGGG"], tmp_path)
