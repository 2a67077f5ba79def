"""Mapping of Ensembl and Entrez ids to symbols."""

import pandas as pd
import pytest

from oncobench.readers.codes import GENE_IDS_UNMAPPED
from oncobench.readers.downloads import DownloadError
from oncobench.readers.omics import gene_ids
from oncobench.readers.omics.symbols import SymbolMapper

GENES = pd.DataFrame(
    [
        ("ENSG00000000010", 7000, "AAA", "PATCH_1"),
        ("ENSG00000000011", 7000, "AAA", "17"),
        ("ENSG00000000020", 300, "BBB", "X"),
        ("ENSG00000000021", 300, "BBB-CCC", "X"),
        ("ENSG00000000030", 2, "DDD", "1"),
        ("ENSG00000000040", None, "", "2"),
    ],
    columns=["ensgene", "entrez", "symbol", "chr"],
)


@pytest.fixture(autouse=True)
def _use_invented_table(monkeypatch):
    monkeypatch.setattr(gene_ids, "published_table", lambda name: GENES)
    monkeypatch.setattr(gene_ids, "_load_symbols_by_id", gene_ids._load_symbols_by_id.__wrapped__)
    monkeypatch.setattr(SymbolMapper, "_candidates_by_name", {})
    monkeypatch.setattr("oncobench.readers.sources.datasets.resolve_symbol_mode", lambda mode: mode)


@pytest.mark.parametrize(
    ("header", "names", "expected"),
    [
        (
            "id",
            ["ENSG00000000011.4", "ENSG00000000010", "ENSG00000000040"],
            ["AAA", "ENSG00000000010", "ENSG00000000040"],
        ),
        ("gene", ["7000", "300"], ["AAA", "BBB"]),
        ("Entrez_Gene_Id", ["2", "3", "4"], ["DDD", "3", "4"]),
        ("gene", ["2", "3", "4"], ["2", "3", "4"]),
        ("gene", ["2", "500", "900"], ["2", "500", "900"]),
    ],
)
def test_matrix_maps_gene_ids(load_cohort, header, names, expected):
    matrix = f"{header},007,C\n" + "".join(f"{name},{i}.5,0\n" for i, name in enumerate(names))
    toml = '[matrices.expression]\npath = "x.csv"'
    block = load_cohort(toml, symbols="hgnc", x_csv=matrix).matrix("expression")
    assert block.select(expected)[0].tolist() == [index + 0.5 for index in range(len(names))]


@pytest.mark.parametrize(
    ("header", "name"), [("Gene", "ENSG00000000020.1"), ("Entrez_Gene_Id", 300)]
)
def test_mutations_map_gene_ids(load_cohort, header, name):
    calls = f"sample,{header},effect\n007,{name},missense\n"
    cohort = load_cohort('[mutations]\npath = "m.csv"', symbols="hgnc", m_csv=calls)
    assert list(cohort.mutations.features) == ["BBB"]


def test_unavailable_table_is_reported_and_retried(load_cohort, monkeypatch):
    def raise_download_error(name):
        raise DownloadError(name)

    arguments = {"symbols": "hgnc", "m_csv": "sample,gene\n007,ENSG00000000020\n"}
    with monkeypatch.context() as patch:
        patch.setattr(gene_ids, "published_table", raise_download_error)
        notes = load_cohort('[mutations]\npath = "m.csv"', **arguments).notes
    assert GENE_IDS_UNMAPPED in [note.code for note in notes]
    assert list(load_cohort('[mutations]\npath = "m.csv"', **arguments).mutations.features) == [
        "BBB"
    ]
