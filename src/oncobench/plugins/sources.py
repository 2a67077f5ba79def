"""Source bundles: a plugin file with the local modules that it imports.

A bundle is both the input of the plugin's fingerprint and what a worker imports it from. So a
worker needs none of the user's files, and an edit during a sweep does not affect that sweep.
"""

import ast
import contextlib
import importlib.abc
import importlib.machinery
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from oncobench.plugins.distributions import is_local_file


@dataclass(frozen=True)
class ModuleSource:
    """The source of one module.

    Parameters
    ----------
    path : str
        Where it was read, for tracebacks.
    text : bytes
    is_package : bool, default=False
    """

    path: str
    text: bytes
    is_package: bool = False


@dataclass(frozen=True)
class SourceBundle:
    """A plugin module and its local dependencies.

    Parameters
    ----------
    main : str
        Name of the plugin's module.
    modules : mapping of str to ModuleSource
        By module name.
    libraries : mapping of str to str
        Version of each installed library that the modules import.
    """

    main: str
    modules: Mapping[str, ModuleSource]
    libraries: Mapping[str, str]

    def load_module(self) -> ModuleType:
        """Import the plugin from the bundled source, reimporting it if that source is new.

        Returns
        -------
        module
        """
        is_registered = self.modules.items() <= _FINDER.sources.items()
        # Another plugin may have registered a shared module's new text since this one was run.
        if not is_registered or _FINDER.loaded_bundles.get(self.main) != self.modules:
            _FINDER.sources.update(self.modules)
            _FINDER.loaded_bundles[self.main] = self.modules
            for name in self.modules:
                sys.modules.pop(name, None)
        if _FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _FINDER)
        return importlib.import_module(self.main)


def create_bundle(path: Path) -> SourceBundle:
    """Read a plugin file, and follow its imports through the user's own modules.

    Parameters
    ----------
    path : Path

    Returns
    -------
    SourceBundle
    """
    package = f"oncobench_{path.parent.name}"
    main = f"{package}.{path.stem.replace('.', '_')}"
    modules = {
        package: ModuleSource(str(path.parent / "__init__.py"), b"", is_package=True),
        main: ModuleSource(str(path), path.read_bytes()),
    }
    # Installed modules come first, so that models/lightgbm.py can import lightgbm.
    roots = [*sys.path, *map(str, (path.parent, path.parents[1], Path.cwd()))]
    libraries: dict[str, str] = {}
    pending = [main]
    while pending:
        importer = pending.pop()
        for name in _find_imports(importer, modules[importer]):
            parent = name.rpartition(".")[0]
            if name in modules or name == "oncobench" or (parent and parent not in modules):
                continue
            directories = [str(Path(modules[parent].path).parent)] if parent else roots
            may_be_module = not parent or modules[parent].is_package
            source = _read_local_module(name, directories) if may_be_module else None
            if source and source.path != str(path):
                modules[name] = source
                pending.append(name)
            elif not parent and name not in sys.stdlib_module_names:
                with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                    libraries[name] = importlib.metadata.version(name)
    return SourceBundle(main, modules, libraries)


def _find_imports(name: str, source: ModuleSource) -> Iterator[str]:
    """Yield every module name that the source may import, each after its parents."""
    package = name if source.is_package else name.rpartition(".")[0]
    try:
        nodes = list(ast.walk(ast.parse(source.text)))
    except SyntaxError:
        return  # Importing the module reports the error, with its line.
    for node in nodes:
        targets = []
        if isinstance(node, ast.Import):
            targets = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                targets = [f"{base}.{alias.name}" for alias in node.names]
        for target in targets:
            parts = target.split(".")
            yield from (".".join(parts[: depth + 1]) for depth in range(len(parts)))


def _read_local_module(name: str, directories: Sequence[str]) -> ModuleSource | None:
    if name in sys.stdlib_module_names:
        return None
    spec = importlib.machinery.PathFinder.find_spec(name.rpartition(".")[2], directories)
    if spec is None and "." not in name:  # An editable install may add its own finder.
        specs = (finder.find_spec(name, None) for finder in sys.meta_path if finder is not _FINDER)
        spec = next(filter(None, specs), None)
    if spec is None:
        return None
    locations = spec.submodule_search_locations
    file = Path(spec.origin or Path(next(iter(locations or ())), "__init__.py"))
    if file.suffix != ".py" or not is_local_file(str(file)):
        return None
    text = file.read_bytes() if file.exists() else b""
    return ModuleSource(str(file), text, is_package=locations is not None)


class _BundleFinder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self) -> None:
        self.sources: dict[str, ModuleSource] = {}
        self.loaded_bundles: dict[str, Mapping[str, ModuleSource]] = {}

    def find_spec(
        self, fullname: str, path: object = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        source = self.sources.get(fullname)
        if source is None or target is not None:  # `importlib.reload` must read the current file.
            return None
        locations = [str(Path(source.path).parent)] if source.is_package else None
        return importlib.util.spec_from_file_location(
            fullname, source.path, loader=self, submodule_search_locations=locations
        )

    def exec_module(self, module: ModuleType) -> None:
        source = self.sources[module.__name__]
        exec(compile(source.text, source.path, "exec"), module.__dict__)


_FINDER = _BundleFinder()
