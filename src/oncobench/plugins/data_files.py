"""Digests of the data files that a plugin names, so that editing one invalidates its results."""

import ast
import hashlib
import pickletools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.plugins.discovery import BUILT_IN_REGISTRY

_CODE_SUFFIXES = (".py", ".pyc", ".ipynb")
_WRITING_METHODS = ("write_text", "write_bytes", "touch", "to_csv", "save", "savetxt")


def hash_data_files(step: ConfiguredPlugin) -> list[str]:
    """Hash the files that a plugin's string literals and options name.

    Parameters
    ----------
    step : ConfiguredPlugin

    Returns
    -------
    list of str
        Sorted digests of the contents, which do not depend on the files' locations.
    """
    code, roots = step.plugin.code, {Path()}
    names = {value for value in step.options.values() if isinstance(value, str)}
    if isinstance(code, bytes):
        names |= {value for _, value, _ in pickletools.genops(code) if isinstance(value, str)}
    elif not Path(code.modules[code.main].path).is_relative_to(BUILT_IN_REGISTRY):
        for source in code.modules.values():
            roots.update(Path(source.path).parents[:3])
            with suppress(SyntaxError):
                names.update(_find_path_literals(ast.parse(source.text), Path(source.path)))
    paths = set()
    for name in names:
        for root in roots:
            with suppress(OSError, ValueError, RuntimeError):  # Most strings are not paths.
                path = root / Path(name).expanduser()
                if path.suffix and path.suffix not in _CODE_SUFFIXES and path.is_file():
                    paths.add(path.resolve())
    digests = []
    for path in paths:
        with suppress(OSError), path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return sorted(digests)


def _find_path_literals(node: ast.AST, module_path: Path) -> Iterator[str]:
    """Yield each string literal, and the path that the literals of one expression form."""
    if isinstance(node, ast.Call) and _is_writing_call(node):
        return
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
        if node.value.startswith(".") and node.value[1:].isalnum():
            yield str(module_path.with_suffix(node.value))
    elif isinstance(node, ast.BinOp | ast.Call):
        yield "/".join(_list_literals(node))
    for child in ast.iter_child_nodes(node):
        yield from _find_path_literals(child, module_path)


def _list_literals(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Constant):
        return [node.value] if isinstance(node.value, str) else []
    return [text for child in ast.iter_child_nodes(node) for text in _list_literals(child)]


def _is_writing_call(call: ast.Call) -> bool:
    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    modes = {text.rstrip("bt+") for text in _list_literals(call)}
    return name in _WRITING_METHODS or (name == "open" and bool(modes & {"w", "a", "x"}))
