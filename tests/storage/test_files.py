import pytest

from oncobench.storage.files import write_atomically


def test_write_atomically_replaces_target_only_at_exit(tmp_path):
    target = tmp_path / "result.json"
    target.write_text("old")
    with write_atomically(target) as temporary_path:
        temporary_path.write_text("new")
        assert target.read_text() == "old"
    assert target.read_text() == "new"
    assert list(tmp_path.iterdir()) == [target]


@pytest.mark.parametrize("method", ["touch", "mkdir"])
def test_write_atomically_removes_temporary_path_on_interrupt(tmp_path, method):
    def write_and_interrupt():
        with write_atomically(tmp_path / "result") as temporary_path:
            getattr(temporary_path, method)()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt()
    assert not list(tmp_path.iterdir())
