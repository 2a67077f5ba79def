"""Discovery of plugin files. A plugin is named by its file, so discovery imports nothing."""

import ast
import importlib.metadata
import importlib.util
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from oncobench.errors import InputError, PluginError, create_unknown_name_error

PLUGIN_KINDS = ("dataset", "featurizer", "selector", "model")
# A suite is a list of datasets. It has no code, so it has no template and no conformance check.
REGISTRY_KINDS = ("dataset", "suite", *PLUGIN_KINDS[1:])
_SUFFIXES = {"dataset": (".py", ".toml"), "suite": (".toml",)}
ENTRY_POINT_GROUP = "oncobench.plugins"

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
# A wheel has the registry inside the package, and a checkout has it beside src/.
BUILT_IN_REGISTRY = (
    _PACKAGE_DIRECTORY / "registry"
    if (_PACKAGE_DIRECTORY / "registry").is_dir()
    else _PACKAGE_DIRECTORY.parents[1] / "registry"
)
TEMPLATE_DIRECTORY = _PACKAGE_DIRECTORY / "testing" / "templates"


@dataclass(frozen=True)
class PluginFile:
    """A plugin that has been found but not read.

    Parameters
    ----------
    kind : {"dataset", "suite", "featurizer", "selector", "model"}
    name : str
    path : Path
    """

    kind: str
    name: str
    path: Path

    @property
    def is_built_in(self) -> bool:
        """Whether the file is in oncobench's own registry."""
        return self.path.is_relative_to(BUILT_IN_REGISTRY)

    @property
    def is_template(self) -> bool:
        """Whether the file is as `oncobench new` wrote it."""
        return self.path.read_bytes() == (TEMPLATE_DIRECTORY / f"{self.kind}.txt").read_bytes()

    @property
    def description(self) -> str:
        """The first paragraph of the module docstring, or the first comment of a TOML file."""
        text = self.path.read_bytes()
        if self.path.suffix == ".toml":
            comment = re.match(rb"#\s*(.*)", text)
            return comment[1].decode(errors="replace").strip() if comment else ""
        try:
            docstring = ast.get_docstring(ast.parse(text)) or ""
        except SyntaxError as error:
            return f"Broken: {self.path}, line {error.lineno}: {error.msg}"
        return " ".join(docstring.partition("\n\n")[0].split())

    def to_json(self) -> dict[str, str]:
        """Describe the plugin.

        Returns
        -------
        dict
            One row of ``oncobench list``.
        """
        return {
            "kind": self.kind,
            "name": self.name,
            "description": self.description,
            "file": "built in" if self.is_built_in else str(self.path),
        }


@dataclass(frozen=True)
class PluginCatalog:
    """The discovered plugin files.

    Parameters
    ----------
    files : mapping of (kind, name) to PluginFile
    """

    files: Mapping[tuple[str, str], PluginFile]

    def list_files(self, kind: str) -> list[PluginFile]:
        """List the plugins of one kind.

        Parameters
        ----------
        kind : str

        Returns
        -------
        list of PluginFile
            Sorted by name.
        """
        return [file for _, file in sorted(self.files.items()) if file.kind == kind]

    def get_file(self, kind: str, name: str) -> PluginFile | None:
        """Look up a plugin.

        Parameters
        ----------
        kind : str
        name : str
            It is normalized first.

        Returns
        -------
        PluginFile or None
        """
        return self.files.get((kind, normalize_plugin_name(name)))

    def find_files(self, name: str) -> list[PluginFile]:
        """Find the plugins of any kind that have a name.

        Parameters
        ----------
        name : str

        Returns
        -------
        list of PluginFile

        Raises
        ------
        InputError
            If there is none.
        """
        files = [file for kind in PLUGIN_KINDS if (file := self.get_file(kind, name))]
        if not files:
            known_names = {file.name for file in self.files.values()}
            raise create_unknown_name_error("plugin", name, known_names)
        return files


def normalize_plugin_name(name: str) -> str:
    """Convert a file stem or a typed name to lowercase with hyphens.

    Parameters
    ----------
    name : str

    Returns
    -------
    str
    """
    return name.strip().lower().replace("_", "-")


def discover_plugins(registry: Iterable[str | Path] = ()) -> PluginCatalog:
    """Find the built-in plugins, and those in ./registry, `registry` and installed packages.

    Parameters
    ----------
    registry : iterable of str or Path, default=()
        Further directories laid out like ./registry.

    Returns
    -------
    PluginCatalog

    Raises
    ------
    InputError
        If a directory in `registry` has no plugin subdirectory.
    PluginError
        If two different files define the same plugin, or an entry point is invalid.
    """
    directories = [Path(directory) for directory in registry]
    for directory in directories:
        if not any((directory / f"{kind}s").is_dir() for kind in REGISTRY_KINDS):
            raise InputError(
                f"{directory} is not a registry: put plugins in its subdirectories "
                f"{', '.join(f'{kind}s/' for kind in REGISTRY_KINDS)}."
            )
    files: dict[tuple[str, str], PluginFile] = {}
    for directory in (BUILT_IN_REGISTRY, Path("registry"), *directories, *_find_entry_points()):
        for file in _find_plugin_files(directory.resolve()):
            first = files.setdefault((file.kind, file.name), file)
            # An identical file, such as a checkout's copy of a built-in, is the same plugin.
            if first.path != file.path and first.path.read_bytes() != file.path.read_bytes():
                raise PluginError(
                    f'Two files define the {file.kind} "{file.name}": {first.path} and '
                    f"{file.path}. Rename one."
                )
    return PluginCatalog(files)


def _find_plugin_files(directory: Path) -> Iterator[PluginFile]:
    for kind in REGISTRY_KINDS:
        suffixes = _SUFFIXES.get(kind, (".py",))
        paths = sorted(
            path for path in (directory / f"{kind}s").glob("[!_.]*") if path.suffix in suffixes
        )
        for path in paths:
            if not _is_helper_module(path, paths):
                yield PluginFile(kind, normalize_plugin_name(path.stem), path)


def _is_helper_module(path: Path, siblings: Sequence[Path]) -> bool:
    """Return whether a module never mentions oncobench and is imported by a sibling."""
    if path.suffix != ".py" or b"oncobench" in path.read_bytes():
        return False
    pattern = re.compile(rb"^\s*(from|import)\s.*\b%b\b" % re.escape(path.stem.encode()), re.M)
    return any(pattern.search(sibling.read_bytes()) for sibling in siblings if sibling != path)


def _find_entry_points() -> Iterator[Path]:
    """Yield the registry directories that installed packages declare."""
    for entry_point in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        top_package, *subpackages = entry_point.module.split(".")
        spec = importlib.util.find_spec(top_package)
        roots = (spec.submodule_search_locations if spec else None) or []
        directories = [path for root in roots if (path := Path(root, *subpackages)).is_dir()]
        if not directories:
            raise PluginError(
                f'The entry point "{entry_point.name} = {entry_point.value}" in '
                f"{ENTRY_POINT_GROUP} must name a package laid out like ./registry. Correct it, "
                "or uninstall its distribution."
            )
        yield from directories
