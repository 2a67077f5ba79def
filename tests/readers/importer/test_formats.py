"""Import of archives, workbooks, R and AnnData files, GEO series and wide tables."""

import shutil
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata
from scipy import sparse

from oncobench.errors import InputError
from oncobench.readers import read_dataset
from oncobench.readers.importer.proposal import propose_toml
from tests.readers.factories import format_notes, write_tarball

IDS = ["P1", "P2", "P3", "P4"]
CLINICAL = pd.DataFrame(
    {"age": [61, 48, 73, 55], "os_months": [14.5, 60, 3, 22], "os_status": [1, 0, 1, 0]}, IDS
)
GENES = pd.DataFrame(
    np.arange(16).reshape(4, 4) / 4 + 1, IDS, [f"ENSG0000099999{n}" for n in range(4)]
)
CLINICAL_TEXT, GENES_TEXT = CLINICAL.to_csv(index_label="patient"), GENES.T.to_csv()


@pytest.fixture(autouse=True)
def _temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def import_sources(*sources):
    toml = Path("cohort.toml")
    toml.write_text(propose_toml(list(map(str, sources)), toml))
    return read_dataset(toml).cohort


def assert_expected_values(cohort):
    assert list(cohort.patients) == IDS
    table = cohort.outcomes["survival"].table
    assert table[["time", "event"]].to_numpy(float).tolist() == CLINICAL.iloc[:, 1:].values.tolist()
    assert list(cohort.clinical["age"]) == list(CLINICAL["age"])
    assert list(cohort.blocks) == ["expression"]
    np.testing.assert_array_equal(cohort.blocks["expression"].values, GENES)


def write_zip(name, members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, text in members.items():
            archive.writestr(member, text)
    return name


@pytest.mark.parametrize(("name", "write"), [("d.zip", write_zip), ("d.tar.gz", write_tarball)])
def test_import_archive_names_unused_files_and_survives_cache_deletion(name, write, monkeypatch):
    monkeypatch.setenv("ONCOBENCH_CACHE", str(Path("cache").resolve()))
    monkeypatch.setenv("ONCOBENCH_MIRROR", str(Path("absent").resolve()))
    unused = {"exposure.csv": "patient,smoking\n", "a.csv": "patient,sex\nX,F\nY,M\n", "b.pdf": "%"}
    members = {"c.csv": CLINICAL_TEXT, "expr.csv": GENES_TEXT, "._c.csv": "\0", **unused}
    assert_expected_values(import_sources(write(name, {f"d/{k}": v for k, v in members.items()})))
    text = Path("cohort.toml").read_text()
    assert tomllib.loads(text)["clinical"]["path"] == f"{name}/d/c.csv"
    assert all(name in text for name in unused)
    shutil.rmtree("cache")
    assert_expected_values(read_dataset("cohort.toml").cohort)


def test_toml_reads_single_file_zip_and_explains_other_archives():
    toml = Path("c.toml")
    toml.write_text('[clinical]\npath = "c.csv.zip"\n')
    write_zip("c.csv.zip", {"c.csv": CLINICAL_TEXT, "__MACOSX/._c.csv": "\0"})
    assert list(read_dataset(toml).cohort.patients) == IDS
    for members, message in [
        ({"a.csv": "x", "b.csv": "y"}, '"a.csv", "b.csv". Name one'),
        ({"../a.csv": "x"}, "outside its directory"),
    ]:
        write_zip("c.csv.zip", members)
        with pytest.raises(InputError, match=message):
            read_dataset(toml)
    Path("c.csv.zip").write_bytes(Path("c.csv.zip").read_bytes()[:40])
    with pytest.raises(InputError, match="corrupt or truncated"):
        read_dataset(toml)


def test_import_workbook_uses_every_sheet_or_names_it():
    with pd.ExcelWriter("s.xlsx") as writer:
        legend = pd.DataFrame({"column": ["age", "os"], "meaning": ["in years", "in months"]})
        legend.to_excel(writer, sheet_name="Legend", index=False)
        CLINICAL.to_excel(writer, sheet_name="Table S1", index_label="patient")
        GENES.T.to_excel(writer, sheet_name="RNA")
    cohort = import_sources("s.xlsx")
    assert_expected_values(cohort)
    assert '"Legend"' in format_notes(cohort)
    assert '"RNA"' not in format_notes(cohort)


def test_import_r_workspace_joins_row_names():
    rdata.write_rda("w.RData", {"expr": GENES.T, "pheno": CLINICAL[::-1].astype(float)})
    assert_expected_values(import_sources("w.RData"))


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix])
def test_import_h5ad_reads_obs_and_x(convert):
    from anndata import AnnData

    data = AnnData(convert(GENES.to_numpy()), CLINICAL, pd.DataFrame(index=GENES.columns))
    data.layers["scaled"] = -GENES.to_numpy()
    data.write_h5ad("a.h5ad")
    cohort = import_sources("a.h5ad")
    assert_expected_values(cohort)
    assert "layers.scaled" in format_notes(cohort)


def test_import_geo_series_matches_characteristics_by_key():
    def format_line(*cells):
        return "\t".join([cells[0], *(f'"{cell}"' for cell in cells[1:])]) + "\n"

    # The first sample lacks "batch", so its later characteristics are one line higher.
    characteristics = [
        [*["batch: 2"] * (n > 0), f"age: {age}", f"os months: {time}; os event: {event:g}", ""][:3]
        for n, (age, time, event) in enumerate(CLINICAL.to_numpy())
    ]
    Path("GSE1_series_matrix.txt").write_text(
        format_line("!Series_title", "A title, with commas; and more")
        + "\n"
        + format_line("!Sample_title", *"wxyz")
        + format_line("!Sample_geo_accession", *IDS)
        + "".join(
            format_line("!Sample_characteristics_ch1", *cells)
            for cells in zip(*characteristics, strict=True)
        )
        + "!series_matrix_table_begin\n"
        + GENES.T.to_csv(sep="\t", index_label="ID_REF")
        + "!series_matrix_table_end\n"
    )
    assert_expected_values(import_sources("GSE1_series_matrix.txt"))


@pytest.mark.parametrize("is_outcome_first", [True, False])
def test_import_wide_table_keeps_clinical_measurements_out_of_block(is_outcome_first):
    clinical = CLINICAL.assign(tumor_size=[2.5, 3, 1, 4], BMI=[22, 31, 27, 25])
    parts = [clinical, GENES] if is_outcome_first else [GENES, clinical.iloc[:, ::-1]]
    pd.concat(parts, axis=1).to_csv("all.csv", index_label="patient")
    assert_expected_values(import_sources("all.csv"))


def test_import_wide_table_splits_blocks_by_suffix():
    parts = CLINICAL, GENES.add_suffix("_rnaseq"), (GENES.round() - 3).add_suffix("_cnv")
    pd.concat(parts, axis=1).to_csv("all.csv", index_label="patient")
    blocks = import_sources("all.csv").blocks
    np.testing.assert_array_equal(blocks["expression"].values, GENES)
    np.testing.assert_array_equal(blocks["copy-number"].values, GENES.round() - 3)


def test_import_writes_toml_when_named_tables_share_no_id():
    Path("c.csv").write_text(CLINICAL_TEXT)
    Path("other.csv").write_text("patient,sex\nX,F\nY,M\n")
    with pytest.raises(InputError, match=r"other\.csv"):
        import_sources("c.csv", "other.csv")
    assert tomllib.loads(Path("cohort.toml").read_text())["clinical"]["path"][1] == "other.csv"


def test_import_writes_toml_without_clinical_table():
    Path("expr.csv").write_text(GENES_TEXT)
    with pytest.raises(InputError, match="path"):
        import_sources("expr.csv")
    Path("c.csv").write_text(CLINICAL_TEXT)
    toml = Path("cohort.toml")
    toml.write_text(toml.read_text().replace("path = []", 'path = "c.csv"'))
    np.testing.assert_array_equal(read_dataset(toml).cohort.blocks["expression"].values, GENES)


def test_import_reports_unusable_found_matrix():
    Path("d").mkdir()
    Path("d/c.csv").write_text(CLINICAL_TEXT)
    Path("d/expr.csv").write_text(GENES_TEXT)
    Path("d/protein.csv").write_text("gene,X1,X2\nEGFR,1.5,2.5\n")
    cohort = import_sources("d")
    assert_expected_values(cohort)
    assert "protein.csv" in cohort.unusable["protein"]


def test_import_wide_table_omits_block_of_mostly_text_columns():
    changes = pd.DataFrame("0", IDS, [f"{gene}_mut" for gene in GENES] + ["ENSG00000888888_mut"])
    changes.iloc[1, -1] = "H178P"
    pd.concat([CLINICAL, GENES, changes], axis=1).to_csv("all.csv", index_label="patient")
    assert_expected_values(import_sources("all.csv"))


def test_import_reads_zip_member_named_like_zip():
    text = pd.concat([CLINICAL, GENES], axis=1).to_csv(index_label="patient")
    assert_expected_values(import_sources(write_zip("all.csv.zip", {"all.csv.zip": text})))
