"""Loading of a dataset from a plugin name, a path or an in-memory cohort."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from oncobench import readers
from oncobench.cohort import Cohort, Dataset
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError, OncobenchError, PluginError, create_unknown_name_error
from oncobench.plugins.configured import get_parameters
from oncobench.plugins.decorators import PluginFactory
from oncobench.plugins.discovery import PluginFile, discover_plugins
from oncobench.plugins.plugin import Plugin, format_exception
from oncobench.plugins.specs import format_spec, parse_spec
from oncobench.readers.codes import COVARIATE_UNAVAILABLE
from oncobench.readers.outcome_copies import exclude_outcome_copies

DatasetSource = str | Path | Dataset | Cohort


def load_dataset(
    source: DatasetSource,
    *,
    covariates: Sequence[str] | None = None,
    registry: Iterable[str | Path] = (),
    outcomes: bool = True,
    own_panels: bool = False,
    optional_covariates: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> Dataset:
    """Load a dataset.

    Parameters
    ----------
    source : str, Path, Dataset or Cohort
        A dataset plugin's name with options, a .toml file, a cBioPortal study directory or
        archive, ``cbioportal:STUDY_ID``, or data in memory.
    covariates : sequence of str, optional
        Clinical columns to use instead of the dataset's defaults.
    registry : iterable of str or Path, default=()
        Further plugin directories.
    outcomes : bool, default=True
        If False, the files need no outcome, as for patients who are only to be scored.
    own_panels : bool, default=False
        If True, each patient has the genes of their own sequencing panel, independently of the
        other patients in the file.
    optional_covariates : sequence of str, default=()
        Clinical columns to load if possible. One that is unavailable gives a note on the cohort
        and no error. Default covariates that are not listed may be dropped.
    categorical : sequence of str, default=()
        Columns of a file to read as categories, whatever their cells are.

    Returns
    -------
    Dataset

    Raises
    ------
    InputError
        If `source`, an option or a covariate is unknown, or a file is invalid.
    PluginError
        If a dataset plugin fails.
    """
    if isinstance(source, Dataset | Cohort):
        return _copy_dataset(source, covariates)
    if not isinstance(source, str | Path):
        raise InputError(
            "Give a dataset's name or path, or a Cohort from `cohort_from_frames`; got "
            f"{type(source).__name__}."
        )
    catalog, spec = discover_plugins(registry), str(source)
    read_dataset = partial(
        readers.read_dataset,
        covariates=covariates,
        outcomes=outcomes,
        own_panels=own_panels,
        optional_covariates=optional_covariates,
        categorical=categorical,
    )
    file = catalog.get_file("dataset", spec.partition(":")[0]) if isinstance(source, str) else None
    if file is None:
        is_name = not any(character in spec for character in ":./\\") and not Path(spec).exists()
        if is_name:
            known_names = (file.name for file in catalog.list_files("dataset"))
            raise create_unknown_name_error("dataset", spec, known_names)
        return read_dataset(source)
    if file.path.suffix == ".toml":
        return replace(read_dataset(file.path), name=file.name)
    factory = Plugin.from_file(file).load_factories()[0]
    build_dataset = partial(_build_dataset, file, factory, parse_spec(spec)[1])
    dataset = build_dataset(covariates)
    if optional_covariates and "covariates" in get_parameters(factory.function):
        return _add_covariates(dataset, optional_covariates, build_dataset)
    return dataset


def _build_dataset(
    file: PluginFile,
    factory: PluginFactory,
    options: Mapping[str, Any],
    covariates: Sequence[str] | None,
) -> Dataset:
    accepted = get_parameters(factory.function)
    for option in options.keys() - accepted:
        raise create_unknown_name_error(f'option of "{file.name}"', option, accepted)
    name = format_spec(file.name, options)
    if covariates is not None and "covariates" in accepted:
        options, covariates = {**options, "covariates": covariates}, None
    try:
        output = factory(**options)
    except OncobenchError:
        raise
    except Exception as error:
        raise PluginError(format_exception(error)) from error
    if not isinstance(output, Dataset | Cohort):
        raise PluginError(
            f"{file.path}: the plugin must return a Dataset or a Cohort, got "
            f"{type(output).__name__}."
        )
    dataset = _copy_dataset(output, covariates)
    return replace(dataset, name=name, description=dataset.description or file.description)


def _add_covariates(
    dataset: Dataset, names: Sequence[str], build_dataset: Callable[[Sequence[str]], Dataset]
) -> Dataset:
    """Rebuild a plugin's dataset with the `names` that it lacks: all at once, or else singly."""
    loaded = [name for name in names if name in dataset.cohort.clinical]
    missing, notes = [name for name in names if name not in loaded], []
    for batch in (missing, *([name] for name in missing if len(missing) > 1)):
        if not set(batch) <= set(loaded):
            try:
                dataset, loaded = build_dataset(loaded + batch), loaded + batch
            except InputError as error:
                notes.append(Diagnostic(COVARIATE_UNAVAILABLE, str(error)))
    all_notes = tuple(dict.fromkeys([*dataset.cohort.notes, *notes]))
    return replace(dataset, cohort=replace(dataset.cohort, notes=all_notes))


def _copy_dataset(source: Dataset | Cohort, covariates: Sequence[str] | None) -> Dataset:
    """Create a new Cohort, whose hash is recomputed: the caller may have modified a table."""
    dataset = source if isinstance(source, Dataset) else Dataset(source)
    clinical, unused = dataset.cohort.clinical, dataset.cohort.unused
    if covariates is not None:
        column_by_name = {str(column).casefold(): column for column in clinical.columns}
        for name in covariates:
            if name.casefold() not in column_by_name:
                raise create_unknown_name_error("covariate", name, clinical.columns)
        columns = dict.fromkeys(column_by_name[name.casefold()] for name in covariates)
        unused = clinical.drop(columns=list(columns)).assign(
            **({} if unused is None else dict(unused))
        )
        clinical = clinical[list(columns)]
    return replace(
        dataset,
        cohort=exclude_outcome_copies(replace(dataset.cohort, clinical=clinical, unused=unused)),
    )
