"""The files of a saved model: a JSON manifest, an array archive and MLflow's metadata."""

import hashlib
import io
import json
import platform
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from oncobench.arrays import Array
from oncobench.errors import InputError
from oncobench.persistence.environment import build_environment_files

FORMAT_VERSION = 2
_MANIFEST_FILE, _ARRAYS_FILE = "model.json", "arrays.npz"
# Read by MLflow's pyfunc loader as YAML, of which JSON is a subset.
_MLMODEL = {
    "flavors": {
        "python_function": {
            "loader_module": "oncobench.pyfunc",
            "env": {"virtualenv": "python_env.yaml", "conda": "conda.yaml"},
            "python_version": platform.python_version(),
        }
    }
}


class CorruptModelError(InputError):
    """A saved model cannot be parsed, or fails its checksum.

    Parameters
    ----------
    directory : Path
        The model directory.
    cause : Exception
        The error raised while reading it.
    """

    def __init__(self, directory: Path, cause: Exception) -> None:
        super().__init__(
            f"{directory} is corrupt ({type(cause).__name__}: {cause}). Copy the model again, or "
            "refit it."
        )


def check_model_destination(directory: Path) -> None:
    """Check that saving a model would overwrite nothing but another model.

    Parameters
    ----------
    directory : Path
        The destination.

    Raises
    ------
    InputError
        If it exists and is neither an empty directory nor a model of a supported format.
    """
    if not directory.exists() or (directory.is_dir() and not any(directory.iterdir())):
        return
    try:
        _read_manifest(directory)
    except InputError:
        raise InputError(
            f"{directory} exists, and is not a model that this release can replace. Specify a new "
            "directory."
        ) from None


def write_model_files(
    directory: Path, content: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    """Write a model directory, replacing existing files only after all new ones are written.

    Parameters
    ----------
    directory : Path
        Created if it does not exist. It and the files are accessible only to the user.
    content : mapping
        The manifest's JSON members other than ``arrays``.
    arrays : mapping of str to ndarray
        The arrays that `content` refers to.

    Raises
    ------
    InputError
        If `directory` holds something else, or is not writable.
    """
    check_model_destination(directory)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    archive = buffer.getvalue()
    manifest = {**content, "arrays": hashlib.sha256(archive).hexdigest()}
    files = {
        "MLmodel": json.dumps(_MLMODEL, indent=2).encode(),
        **build_environment_files(),
        _ARRAYS_FILE: archive,
        _MANIFEST_FILE: json.dumps(manifest, ensure_ascii=False, allow_nan=False).encode(),
    }
    try:
        directory.mkdir(parents=True, exist_ok=True)
        if not any(directory.iterdir()):
            directory.chmod(0o700)
        with tempfile.TemporaryDirectory(prefix=".partial", dir=directory) as staging_directory:
            for name, data in files.items():
                Path(staging_directory, name).write_bytes(data)
                Path(staging_directory, name).chmod(0o600)
            for name in files:
                Path(staging_directory, name).replace(directory / name)
    except OSError as error:
        raise InputError(
            f"Cannot write {directory}: {error.strerror}. Specify another directory."
        ) from error


def read_model_files(directory: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """Read a model directory and verify its checksum.

    Parameters
    ----------
    directory : Path
        The model directory.

    Returns
    -------
    manifest : dict
        The content of ``model.json``.
    arrays : dict of str to ndarray
        The content of ``arrays.npz``. Pickled arrays are never loaded.

    Raises
    ------
    InputError
        If `directory` is not a model, is corrupt, or has a newer format.
    """
    manifest = _read_manifest(directory)
    try:
        archive = (directory / _ARRAYS_FILE).read_bytes()
        if hashlib.sha256(archive).hexdigest() != manifest["arrays"]:
            raise ValueError(f"{_ARRAYS_FILE} does not match the SHA-256 in {_MANIFEST_FILE}")
        with np.load(io.BytesIO(archive), allow_pickle=False) as arrays:
            return manifest, dict(arrays)
    except (OSError, ValueError) as error:
        raise CorruptModelError(directory, error) from error


def _read_manifest(directory: Path) -> dict[str, Any]:
    if not (directory / _MANIFEST_FILE).is_file():
        raise InputError(
            f"{directory} is not a model: it has no {_MANIFEST_FILE}. Specify a directory that "
            "`oncobench fit` wrote."
        )
    try:
        manifest: dict[str, Any] = json.loads((directory / _MANIFEST_FILE).read_bytes())
        is_newer = manifest["format"] > FORMAT_VERSION
        if not is_newer and not isinstance(manifest["arrays"], str):
            raise ValueError(f"{_MANIFEST_FILE} has no checksum")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CorruptModelError(directory, error) from error
    if is_newer:
        raise InputError(
            f"{directory} has format {manifest['format']}, from a newer oncobench; this release "
            f"reads up to format {FORMAT_VERSION}. Upgrade oncobench."
        )
    return manifest
