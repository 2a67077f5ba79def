"""The environment files of a saved model.

oncobench is on no package index, where anyone could publish its name, so they never request it by
name.
"""

import base64
import hashlib
import io
import json
import platform
import re
import zipfile
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from oncobench import __version__
from oncobench.plugins.discovery import BUILT_IN_REGISTRY

_WHEEL_FILE = f"oncobench-{__version__}-py3-none-any.whl"
_WHEEL_METADATA = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build_environment_files(*, include_wheel: bool = False) -> dict[str, bytes]:
    """Describe the running environment in the files that MLflow reads.

    Parameters
    ----------
    include_wheel : bool, default=False
        Whether to add a wheel of the running oncobench, for ``requirements.txt`` to install.

    Returns
    -------
    dict of str to bytes
        File contents by file name. The YAML files are JSON, which is a subset.
    """
    source = f"# Also install oncobench {__version__} from its source. It is not on PyPI."
    lines = [f"./{_WHEEL_FILE}" if include_wheel else source, *_list_pinned_dependencies()]
    python, requirements = platform.python_version(), ["-r requirements.txt"]
    environments = {
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": requirements,
        },
        "conda.yaml": {
            "name": "oncobench-model",
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": requirements}],
        },
    }
    files = {name: json.dumps(value, indent=2).encode() for name, value in environments.items()}
    files["requirements.txt"] = "".join(f"{line}\n" for line in lines).encode()
    return files | ({_WHEEL_FILE: _build_wheel()} if include_wheel else {})


@cache
def _list_pinned_dependencies() -> tuple[str, ...]:
    """Pin each direct dependency, without a local label such as "+cpu", which PyPI lacks."""
    pins = []
    for requirement in _list_requirements():
        name = re.split(r"[^\w.-]", requirement)[0]
        with suppress(metadata.PackageNotFoundError):
            pins.append(f"{name}=={metadata.version(name).partition('+')[0]}")
    return tuple(pins)


def _list_requirements() -> list[str]:
    with suppress(metadata.PackageNotFoundError):  # As when the source is on PYTHONPATH.
        return [line for line in metadata.requires("oncobench") or [] if "extra ==" not in line]
    return []


def _build_wheel() -> bytes:
    """Archive the package's files and the built-in plugins, which a checkout keeps elsewhere."""
    roots = {"oncobench": Path(__file__).parents[1], "oncobench/registry": BUILT_IN_REGISTRY}
    files = {
        f"{prefix}/{path.relative_to(root).as_posix()}": path.read_bytes()
        for prefix, root in roots.items()
        for path in sorted(root.rglob("*"))
        if path.suffix in (".py", ".toml", ".html", ".css", ".js", ".txt", ".typed")
    }
    info = f"oncobench-{__version__}.dist-info"
    headers = ["Metadata-Version: 2.1", "Name: oncobench", f"Version: {__version__}"]
    headers += [f"Requires-Dist: {requirement}" for requirement in _list_requirements()]
    files |= {f"{info}/METADATA": "\n".join(headers).encode(), f"{info}/WHEEL": _WHEEL_METADATA}
    record = [f"{name},sha256={_hash_file(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def _hash_file(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
