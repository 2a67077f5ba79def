"""Downloads from a loopback mirror."""

import hashlib
from pathlib import Path

import pytest

from oncobench.errors import InputError
from oncobench.readers import Remote, download
from tests.readers.factories import run_command


@pytest.fixture(autouse=True)
def _temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_download_verifies_digest_and_replaces_truncated_file(loopback_mirror):
    remote = Remote("a.txt", hashlib.sha256(b"whole").hexdigest(), ())
    with pytest.raises(InputError, match=r"(?s)a.txt.*404.*ONCOBENCH_MIRROR.*breast"):
        download(remote)
    (loopback_mirror / "a.txt").write_text("other")
    with pytest.raises(InputError, match="SHA-256"):
        download(remote)
    (loopback_mirror / "a.txt").write_text("whole")
    download(remote).write_text("who")
    assert download(remote).read_text() == "whole"


def test_fetch_command_builds_mirror(mirror):
    run_command("fetch --dataset kirc-cptac --to copy")
    copies = list(Path("copy").iterdir())
    assert len(copies) == 3
    assert all(copy.read_bytes() == (mirror / copy.name).read_bytes() for copy in copies)
