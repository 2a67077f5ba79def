"""Gene panels of copy-number matrices, and blocks or panels that are not used."""

import numpy as np
import pandas as pd
import pytest

from tests.readers.factories import MUTATIONS_TOML

PANELS_TOML = 'panels = ["small.txt", "large.txt", "unused.txt"]\npanel_matrix = "p.tsv"\n'
COPY_NUMBER_TOML = '[matrices.copy-number]\npath = "x.csv"\n'
FILES = {
    "m_maf": "gene,sample,effect\nTP53,007,missense\n",
    "small_txt": "stable_id: SMALL\ngene_list: TP53\tEGFR\n",
    "large_txt": "stable_id: LARGE\ngene_list: TP53\tEGFR\tMTAP\n",
    "unused_txt": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 100\n",
    "x_csv": "gene,007,7,C\nTP53,-2,0,0\nEGFR,0,2,0\nMTAP,0,-2,0\n",
}


def format_panel_matrix(*columns, last_panel="LARGE"):
    rows = [("007", "SMALL"), ("7", "LARGE"), ("C", last_panel)]
    lines = [["SAMPLE_ID", *columns], *([name, *[panel] * len(columns)] for name, panel in rows)]
    return "".join("\t".join(line) + "\n" for line in lines)


def get_copy_number(cohort):
    block = cohort.matrix("copy-number")
    return pd.DataFrame(block.values, block.patients, block.features)


@pytest.mark.parametrize(
    "columns", [("mutations", "cna"), ("demo_2016_mutations", "demo_2016_gistic"), ("mutations",)]
)
def test_copy_number_inherits_panels(load_cohort, columns):
    toml = MUTATIONS_TOML + PANELS_TOML + COPY_NUMBER_TOML
    files = FILES | {"p_tsv": format_panel_matrix(*columns)}
    assert list(get_copy_number(load_cohort(toml, **files))) == ["EGFR", "TP53"]
    own = get_copy_number(load_cohort(toml, options={"own_panels": True}, **files))
    np.testing.assert_array_equal(own.MTAP, [np.nan, -2, 0])


def test_copy_number_ignores_mutation_panels_that_it_contradicts(load_cohort):
    files = FILES | {"x_csv": FILES["x_csv"].replace("MTAP,0", "MTAP,-2")}
    toml = MUTATIONS_TOML + PANELS_TOML + COPY_NUMBER_TOML
    cohort = load_cohort(toml, p_tsv=format_panel_matrix("mutations"), **files)
    assert get_copy_number(cohort).MTAP.tolist() == [-2, -2, 0]


def test_copy_number_excludes_unprofiled_sample(load_cohort):
    panel_matrix = format_panel_matrix("cna", last_panel="NA")
    cohort = load_cohort(COPY_NUMBER_TOML + PANELS_TOML, p_tsv=panel_matrix, **FILES)
    assert list(get_copy_number(cohort).index) == ["007", "7"]


def test_missing_panel_blocks_only_when_used(load_cohort):
    files = FILES | {"p_tsv": format_panel_matrix("mutations", "cna", last_panel="ABSENT")}
    toml = MUTATIONS_TOML + PANELS_TOML + COPY_NUMBER_TOML
    assert set(load_cohort(toml, **files).unusable) == {"mutations", "copy-number"}
    filtered = load_cohort("where = { age = [61, 50] }\n" + toml, **files)
    assert set(filtered.blocks) == {"mutations", "copy-number"}


def test_optional_block_does_not_block_others(load_cohort):
    toml = MUTATIONS_TOML + COPY_NUMBER_TOML + "optional = true"
    cohort = load_cohort(toml, **FILES | {"x_csv": "gene,X,Y\nTP53,1,2\n"})
    assert list(cohort.blocks) == ["mutations"]
    assert "none of its ids" in cohort.unusable["copy-number"]


def test_copy_number_excludes_few_samples_with_undefined_panel(load_cohort):
    ids = [f"P{index}" for index in range(12)]
    panels = zip(ids, ["LARGF", *["LARGE"] * 11], strict=True)
    files = {
        "x_csv": "id,TP53\n" + "".join(f"{name},1\n" for name in ids),
        "p_tsv": "SAMPLE_ID\tcna\n" + "".join(f"{name}\t{panel}\n" for name, panel in panels),
    }
    clinical = "patient,age\n" + "".join(f"{name},60\n" for name in ids)
    cohort = load_cohort(COPY_NUMBER_TOML + PANELS_TOML, clinical, **FILES | files)
    (exclusion,) = cohort.count_absent("copy-number", ids, "no data")
    assert (exclusion.reason, exclusion.count) == ('undefined gene panel "LARGF"', 1)
