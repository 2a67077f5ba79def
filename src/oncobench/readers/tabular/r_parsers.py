"""Parsing of R's serialization format into a tree of plain nodes.

rds2py is about 50 times faster than rdata, but rejects functions, Latin-1 strings, most ALTREP
wrappers and the ASCII format. rdata parses those files, into the same tree.
"""

import pickle
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from oncobench.errors import InputError
from oncobench.readers.tabular.streams import open_bytes

type RNode = dict[str, Any]
"""An R object in rds2py's layout, with the optional keys "type", "data" and "attributes"."""

_XDR_VERSION_2, _XDR_VERSION_3 = b"X\n\0\0\0\2", b"X\n\0\0\0\3"
_NATIVE_ENCODING = b"\0\0\0\5UTF-8"
_RDS2PY_SCRIPT = """
import pickle, sys, rds2py
function, source, output = sys.argv[1:]
with open(output, "wb") as file:
    pickler = pickle.Pickler(file)
    pickler.fast = True  # The tree has no shared nodes, and the memo is slow for many strings.
    pickler.dump(getattr(rds2py, function)(source))
"""
_NODE_TYPES = {"LGL": "boolean", "INT": "integer", "REAL": "double"}


def parse_r_file(path: Path) -> dict[str, RNode]:
    """Parse an .rds or .RData file. No R code is run.

    Parameters
    ----------
    path : Path
        File from ``saveRDS`` or ``save``, with any of R's compressions.

    Returns
    -------
    dict of str to RNode
        Objects by name. The single object of an .rds file is named "".

    Raises
    ------
    InputError
        If the file is not in R's format, is corrupt, or exceeds a size limit.
    """
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # rdata warns about objects that no table needs.
        copy = Path(directory, "decompressed")
        is_workspace = _write_version_3_copy(path, copy)
        try:
            return _parse_with_rds2py(copy, is_workspace)
        except subprocess.SubprocessError, OSError:
            try:
                return _parse_with_rdata(copy, is_workspace)
            except Exception as error:  # rdata has no base class for its errors.
                raise InputError(
                    f"Cannot read {path} as R data ({error}). Save the table again with "
                    "saveRDS() or write.csv()."
                ) from None


def _write_version_3_copy(path: Path, target: Path) -> bool:
    """Decompress within the size limits, and return whether the file is a workspace.

    rds2py requires version 3, which adds the native encoding to the header of version 2.
    """
    with open_bytes(path) as source, target.open("wb") as copy:
        header = source.read(19)
        is_workspace = header.startswith(b"RD")
        body = header[5 * is_workspace :]
        if body.startswith(_XDR_VERSION_2):
            magic = b"RDX3\n" * is_workspace
            header = magic + _XDR_VERSION_3 + body[6:14] + _NATIVE_ENCODING + body[14:]
        elif not body.startswith((b"X\n", b"A\n", b"A\r", b"B\n", b"\nA")):
            raise InputError(f"{path} is not R data. Save it with saveRDS() or save().")
        copy.write(header)
        shutil.copyfileobj(source, copy)
    return is_workspace


def _parse_with_rds2py(path: Path, is_workspace: bool) -> dict[str, RNode]:
    """Parse in a child process.

    Importing rds2py installs a process-wide pybind11 exception translator, which turns the errors
    of other extensions, such as Matplotlib's, into its own type and so breaks them.
    """
    output = path.with_suffix(".pickle")  # In the private temporary directory.
    function = "parse_rda" if is_workspace else "parse_rds"
    command = [sys.executable, "-P", "-c", _RDS2PY_SCRIPT, function, str(path), str(output)]
    subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    content = pickle.loads(output.read_bytes())
    return content if is_workspace else {"": content}


def _parse_with_rdata(path: Path, is_workspace: bool) -> dict[str, RNode]:
    from rdata.parser import parse_file

    root = parse_file(path, extension=".rda" if is_workspace else ".rds").object
    return _convert_pairlist(root) if is_workspace else {"": _convert_object(root)}


def _convert_pairlist(pair: Any) -> dict[str, RNode]:
    nodes = {}
    while pair is not None and pair.info.type.name == "LIST":
        name = _decode_string((pair.tag.referenced_object or pair.tag).value) or ""
        value, pair = pair.value
        nodes[name] = _convert_object(value)
    return nodes


def _convert_object(source: Any) -> RNode:
    type_name, value = source.info.type.name, source.value
    node: RNode = {"attributes": _convert_pairlist(source.attributes)}
    if type_name == "STR":
        return node | {"type": "string", "data": list(map(_decode_string, value))}
    if type_name == "VEC":
        return node | {"type": "vector", "data": list(map(_convert_object, value))}
    if type_name not in _NODE_TYPES:
        return node | {"type": type_name}
    if np.ma.is_masked(value):
        value = np.where(value.mask, None if type_name == "LGL" else np.nan, value.data)
    return node | {"type": _NODE_TYPES[type_name], "data": np.asarray(value)}


def _decode_string(source: Any) -> str | None:
    if source.value is None:
        return None
    try:
        return source.value.decode()
    except UnicodeDecodeError:
        return source.value.decode("cp1252", errors="replace")
