"""Detection of each file's role."""

from oncobench.readers.importer.file_detection import detect_files
from oncobench.readers.importer.table_listing import TableListing
from tests.readers.factories import CLINICAL_CSV


def test_detect_files_reports_unused_files(tmp_path):
    files = {
        "clinical.csv": "id,age\na,61\nb,50\n",
        "long.csv": "sample,gene,func\na,TP53,x\nb,KRAS,y\n",
        "mutations.csv": "id,TP53,KRAS\na,0,1\nb,1,0\n",
        "notes.txt": "",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    spec, _ = detect_files([tmp_path], listing := TableListing())
    messages = " ".join(map(str, listing.create_diagnostics()))
    assert spec.clinical.path == tmp_path / "clinical.csv"
    assert list(spec.matrices) == ["mutation-matrix"]
    assert "(not recognized): long.csv" in messages
    assert "notes.txt is not used" in messages


def test_detect_files_keeps_matrices_with_colliding_names(import_cohort):
    counts = "gene,P1,P2\nEGFR,812,95\nMYC,340,41\n"
    names = "counts - Copy.csv", "expression.a.csv", "expression.b.csv"
    blocks = import_cohort({"clinical.csv": CLINICAL_CSV} | dict.fromkeys(names, counts)).blocks
    assert [block.transform for block in blocks.values()] == ["log2-cpm"] * 3
