"""Formatting of a DatasetSpec as commented TOML."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from oncobench.readers.spec import DatasetSpec, MutationsSpec, SamplesSpec

# Written even at their defaults, because they determine which data is used.
_ALWAYS_WRITTEN_KEYS = ("drop", "keep", "transform")
_KEY_COMMENTS = {
    "covariates": "Known at diagnosis, and used by the clinical model.",
    "censored_time": "The time of the patients who had no event.",
    "drop": "Variant classes to exclude.",
    "transform": 'Or "none", "log2", "log2-cpm", "logged-counts". See `describe`.',
    "sequenced": "A patient in this list who has no call is wild type.",
    "optional": "If it cannot be read, report that and continue.",
    "origin": "The start of follow-up.",
    "include": "The columns that are features.",
    "exclude": "The columns that are not features.",
}
_KEEP_COMMENTS = {MutationsSpec: "Exceptions to `drop`.", SamplesSpec: "Sample kinds to use."}


@dataclass
class TomlComments:
    """Comment lines, without "#", by their position in the document.

    Attributes
    ----------
    header, footer : list of str
        Lines at the start and at the end.
    sections : dict of str to list of str
        Lines at the end of each section, by section name.
    """

    header: list[str] = field(default_factory=list)
    sections: dict[str, list[str]] = field(default_factory=dict)
    footer: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PathFormatter:
    """Converts the paths of files to those that a TOML names.

    Attributes
    ----------
    directory : Path
        Directory of the TOML file.
    archives : mapping of Path to Path
        Each extracted archive, by the directory of its files.
    """

    directory: Path
    archives: Mapping[Path, Path]

    def relativize_path(self, path: Path) -> Path:
        """Name an extracted file through its archive, so that the TOML outlives the cache.

        Parameters
        ----------
        path : Path
            An absolute path.

        Returns
        -------
        Path
            Relative to `directory`, unless it is under another top-level directory.
        """
        for extracted, archive in reversed(list(self.archives.items())):
            if path.is_relative_to(extracted):
                path = archive / path.relative_to(extracted)
        is_nearby = path.parts[:2] == self.directory.parts[:2]
        return Path(os.path.relpath(path, self.directory)) if is_nearby else path


def format_document(spec: DatasetSpec, comments: TomlComments, paths: PathFormatter) -> str:
    """Format a dataset TOML, omitting most settings that are at their defaults.

    Parameters
    ----------
    spec : DatasetSpec
        Settings to write.
    comments : TomlComments
        Comments to write.
    paths : PathFormatter
        Formats the paths of the files.

    Returns
    -------
    str
        The document.
    """
    sections = {
        "clinical": spec.clinical,
        "samples": spec.samples if spec.samples.path else None,
        "mutations": spec.mutations,
        **{f"matrices.{_format_key(name)}": matrix for name, matrix in spec.matrices.items()},
        **{f"tasks.{_format_key(name)}": task for name, task in spec.tasks.items()},
    }
    lines = [
        "# Proposed by `oncobench import`: check it. Paths are relative to this file.",
        *_format_comments(comments.header),
        *_format_settings(replace(spec, mutations=None, matrices={}, tasks={}), paths),
    ]
    for name, section in sections.items():
        if section is not None:
            lines += ["", f"[{name}]", *_format_settings(section, paths)]
            lines += _format_comments(comments.sections.get(name, []))
    return "\n".join([*lines, "", *_format_comments(comments.footer)]) + "\n"


def format_value(value: object, paths: PathFormatter | None = None) -> str:
    """Format a value as inline TOML.

    Parameters
    ----------
    value : object
        A scalar, a Path, or a list or dict of them.
    paths : PathFormatter, optional
        Formats the paths. By default they stay absolute.

    Returns
    -------
    str
        TOML text on one line.
    """
    match value:
        case dict():
            pairs = (f"{_format_key(key)} = {format_value(item)}" for key, item in value.items())
            return f"{{ {', '.join(pairs)} }}"
        case list():
            return f"[{', '.join(format_value(item, paths) for item in value)}]"
        case Path() if paths:
            value = paths.relativize_path(value)
    scalar = value.as_posix() if isinstance(value, Path) else value
    return json.dumps(scalar, ensure_ascii=False).replace("\x7f", "\\u007f")


def _format_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else format_value(name)


def _format_comments(lines: Iterable[str]) -> Iterator[str]:
    return (re.sub(r"[\x00-\x1f\x7f]", " ", f"# {line}").rstrip() for line in lines)


def _format_settings(section: Any, paths: PathFormatter) -> Iterator[str]:
    for setting in fields(section):
        key, value = setting.name, getattr(section, setting.name)
        default = (
            setting.default if setting.default_factory is MISSING else setting.default_factory()
        )
        if key not in ("clinical", "samples") and (value != default or key in _ALWAYS_WRITTEN_KEYS):
            comment = _KEEP_COMMENTS[type(section)] if key == "keep" else _KEY_COMMENTS.get(key)
            suffix = f"  # {comment}" if comment else ""
            yield f"{key} = {format_value(value, paths)}{suffix}"
