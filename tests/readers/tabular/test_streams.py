"""Decoding and size limits."""

import gzip

import pytest

from oncobench.errors import InputError
from oncobench.readers import read_dataset
from oncobench.readers.tabular import streams
from tests.readers.factories import (
    write_tarball,
)


def test_open_text_prefers_valid_utf8_to_cp1252(load_cohort):
    cohort = load_cohort('covariates = ["site"]', "id,site\na,/Monodué-釜哀藉涸/x\n")
    assert cohort.clinical.site["a"] == "/monodué-釜哀藉涸/x"


def test_check_size_rejects_decompression_bomb(loopback_mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "_RATIO_EXEMPT_BYTES", 1 << 20)
    with pytest.raises(InputError, match="exceeds the size limit"):
        read_dataset(write_tarball(tmp_path / "a.tgz", {"big": "0" * (8 << 20)}))
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"0" * (8 << 20)))
    with pytest.raises(InputError, match="exceeds the size limit"):
        streams.read_lines(tmp_path / "a.gz")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("sample_bytes", [15, 16, 1 << 20])
def test_open_text_decodes_documented_encodings(tmp_path, monkeypatch, encoding, sample_bytes):
    monkeypatch.setattr(streams, "_SAMPLE_BYTES", sample_bytes)
    lines = ["é,x", "a,1\u00a0234", "ééé,–"]
    (tmp_path / "a.csv").write_text("\n".join(lines), encoding=encoding)
    assert streams.read_lines(tmp_path / "a.csv") == lines
