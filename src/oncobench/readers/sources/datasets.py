"""Cached reading of a dataset TOML or a cBioPortal study."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from oncobench.cohort import Dataset
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.readers.cache import compute_fingerprint, load_or_build
from oncobench.readers.codes import COLUMNS_UNUSED
from oncobench.readers.omics.symbols import resolve_symbol_mode
from oncobench.readers.sources.archives import resolve_archive_path
from oncobench.readers.sources.studies import STUDY_PREFIX, StudyLocation, locate_study
from oncobench.readers.spec import DatasetSpec, parse_spec, to_list
from oncobench.readers.tabular.sheets import split_sheet
from oncobench.readers.tabular.streams import CorruptArchiveError, open_text

_PATH_KEYS = ("path", "sequenced", "sample_sheet", "panels", "panel_matrix")


class _ReadOptions(NamedTuple):
    """The keywords of `read_dataset`, which are part of the cache key."""

    covariates: list[str] | None
    outcomes: bool
    own_panels: bool
    optional_covariates: list[str]
    categorical: list[str]


def read_dataset(
    source: str | Path,
    *,
    covariates: Sequence[str] | None = None,
    outcomes: bool = True,
    own_panels: bool = False,
    optional_covariates: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> Dataset:
    """Read a dataset from files, or from the cache if they are unchanged.

    Parameters
    ----------
    source : str or Path
        A .toml file, a cBioPortal study's directory or tarball, or ``cbioportal:STUDY_ID``.
    covariates : sequence of str, optional
        Clinical columns that replace the source's covariates.
    outcomes : bool, default=True
        If False, no task is read or required.
    own_panels : bool, default=False
        If True, each patient has the genes of their own panel, independent of other patients,
        and a TOML without ``keep`` gives primary samples only.
    optional_covariates : sequence of str, default=()
        Further covariates to load where possible. One that is absent, is invalid or leaks an
        outcome yields a "covariate-unavailable" note. Adding one drops the automatically detected
        covariates that are not listed here.
    categorical : sequence of str, default=()
        Further columns to read as categories, whatever their cells are.

    Returns
    -------
    Dataset
        The cohort and its metadata.

    Raises
    ------
    InputError
        If a file or a setting is invalid.
    """
    required = None if covariates is None else list(covariates)
    options = _ReadOptions(
        required, outcomes, own_panels, list(optional_covariates), list(categorical)
    )
    if str(source).lower().endswith(".toml"):
        return _read_toml(Path(source).expanduser().resolve(), options)
    study = locate_study(source)
    try:
        return _read_study(study, options)
    except CorruptArchiveError:
        if not str(source).startswith(STUDY_PREFIX):
            raise
        study.path.unlink()  # A cached download, which has no pinned digest to verify it by.
        return _read_study(locate_study(source), options)


def _read_study(study: StudyLocation, options: _ReadOptions) -> Dataset:
    symbols = resolve_symbol_mode("auto")

    def build_dataset() -> Dataset:
        from oncobench.readers.sources.cbioportal import build_study_spec

        spec, diagnostics = build_study_spec(study)
        return _read_spec(replace(spec, symbols=symbols), diagnostics, options)

    version = compute_fingerprint([study.path, *study.panel_directories]), symbols
    return load_or_build((str(study.path), options), version, build_dataset)


def _read_toml(path: Path, options: _ReadOptions) -> Dataset:
    try:
        with open_text(path) as text:
            settings = {"name": path.stem, **tomllib.loads(text.read())}
    except tomllib.TOMLDecodeError as error:
        hint = "Strings need quotes, and Windows paths single quotes: 'C:\\data\\a.csv'."
        raise InputError(f"{path.name}: {error}. {hint}") from None
    input_paths = _resolve_paths(settings, path)
    has_omics = "mutations" in settings or "matrices" in settings
    symbols = resolve_symbol_mode(settings.get("symbols", "auto") if has_omics else "as-written")

    def build_dataset() -> Dataset:
        spec = parse_spec(DatasetSpec, settings, path.name)
        if options.own_panels and spec.samples.keep is None:
            # The default follows the majority, on which no patient's prediction may depend.
            spec = replace(spec, samples=replace(spec.samples, keep=["primary"]))
        return _read_spec(replace(spec, symbols=symbols), [], options)

    version = compute_fingerprint([path, *input_paths]), symbols
    return load_or_build((str(path), options), version, build_dataset)


def _resolve_paths(settings: dict[str, Any], toml_path: Path) -> list[Path]:
    """Resolve the paths in `settings` against the TOML's directory, in place, and list them."""
    matrices = settings.get("matrices")
    sections = [settings.get(name) for name in ("clinical", "samples", "mutations")]
    sections += matrices.values() if isinstance(matrices, dict) else []
    input_paths: list[Path] = []
    if isinstance(settings.get("splits"), str):
        settings["splits"] = _resolve_path(settings["splits"], toml_path)
        input_paths.append(split_sheet(settings["splits"])[0])
    for section in (section for section in sections if isinstance(section, dict)):
        for key in section.keys() & _PATH_KEYS:
            names = to_list(section[key])
            paths = [_resolve_path(str(name), toml_path) for name in names]
            section[key] = paths if isinstance(section[key], list) else paths[0]
            input_paths += (split_sheet(path)[0] for path in paths)
    return sorted(input_paths)


def _resolve_path(name: str, toml_path: Path) -> Path:
    path = toml_path.parent / Path(name).expanduser()
    resolved = resolve_archive_path(path)
    if not split_sheet(resolved)[0].exists():
        raise InputError(
            f"{toml_path.name} names {path}, which does not exist. Paths are relative to it."
        )
    return resolved


def _read_spec(spec: DatasetSpec, diagnostics: list[Diagnostic], options: _ReadOptions) -> Dataset:
    from oncobench.readers.sources.files import read_files

    if options.covariates is not None:
        spec = replace(spec, clinical=replace(spec.clinical, covariates=options.covariates))
    if options.categorical:
        categorical = [*spec.clinical.categorical, *options.categorical]
        spec = replace(spec, clinical=replace(spec.clinical, categorical=categorical))
    if options.own_panels and spec.mutations:
        spec = replace(spec, mutations=replace(spec.mutations, genes="own"))
    if options.own_panels:
        matrices = {name: replace(matrix, genes="own") for name, matrix in spec.matrices.items()}
        spec = replace(spec, matrices=matrices)
    if not options.outcomes:
        spec = replace(spec, tasks={}, default_tasks=[])
    if options.own_panels or not options.outcomes:
        spec = replace(spec, splits=None)  # A saved model scores these patients without folds.
    dataset = read_files(spec, diagnostics, options.optional_covariates)
    if options.outcomes and not options.own_panels:
        return dataset
    # A saved model's inputs are fixed, so advice on further columns does not apply.
    notes = tuple(note for note in dataset.cohort.notes if note.code != COLUMNS_UNUSED)
    return replace(dataset, cohort=replace(dataset.cohort, notes=notes))
