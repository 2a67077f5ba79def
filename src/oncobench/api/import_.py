"""Creation of a dataset's TOML file from its data files."""

from collections.abc import Sequence
from pathlib import Path

from oncobench.errors import InputError
from oncobench.readers.importer.proposal import propose_toml


def write_dataset_toml(sources: Sequence[str], out: Path, *, force: bool = False) -> None:
    """Detect the layout of a cohort's files, and write it as a commented TOML file.

    Parameters
    ----------
    sources : sequence of str
        The cohort's files or directories, or one cBioPortal study.
    out : Path
        The TOML file.
    force : bool, default=False
        Whether to overwrite `out`.

    Raises
    ------
    InputError
        If `out` is not a writable TOML file, or the sources cannot be interpreted.
    """
    if out.suffix != ".toml":
        raise InputError(f"--out must end in .toml, got {out}.")
    if out.exists() and not force:
        raise InputError(f"{out} exists. Name another file with --out, or replace it with --force.")
    text = propose_toml(list(sources), out)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from None
