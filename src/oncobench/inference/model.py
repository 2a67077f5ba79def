"""The public interface of a fitted model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from oncobench.arrays import Array
from oncobench.cohort import CLINICAL, Dataset
from oncobench.errors import InputError, PluginError
from oncobench.inference.block_schema import DEFAULT_MAX_ABSENT, InputTolerance
from oncobench.inference.covariate_schema import CovariateSchema
from oncobench.inference.external_validation import ExternalValidation, validate_externally
from oncobench.inference.flat_table import (
    convert_flat_table,
    get_indicator_columns,
    get_input_columns,
)
from oncobench.inference.id_hashes import IdHashes
from oncobench.inference.input_validation import validate_input
from oncobench.inference.pipeline import FrozenPipeline
from oncobench.persistence.saved_model import ModelContents, load_contents, save_contents
from oncobench.plugins.datasets import DatasetSource, load_dataset
from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.plugin import Plugin
from oncobench.plugins.resolver import PluginResolver
from oncobench.readers.codes import UNCLASSIFIED_VARIANTS
from oncobench.readers.format_1 import use_format_1_rules
from oncobench.serialization import JsonObject


@dataclass(frozen=True, eq=False, repr=False)
class FrozenModel:
    """A fitted pipeline from raw cohort to prediction. For research, not for patient care.

    Create one with `oncobench.fit` or `oncobench.load_model`.

    Parameters
    ----------
    contents : ModelContents
        The pipelines and their metadata.
    registry : tuple of str or Path, default=()
        Additional plugin directories, in which dataset names are resolved.
    """

    contents: ModelContents
    registry: tuple[str | Path, ...] = ()

    @property
    def info(self) -> JsonObject:
        """What was trained and on which data, with the tuned ``params`` and nested ``estimate``."""
        return self.contents.info.to_json()

    @property
    def inputs(self) -> pd.DataFrame:
        """The ``block``, ``name`` and flat-table ``column`` of each input of a prediction."""
        rows = [
            (block, name, column)
            for block, schema in self.contents.pipeline.schemas.items()
            for name, column in get_input_columns(schema).items()
        ]
        indicators = get_indicator_columns(self.contents.pipeline)
        rows += [(block, column, column) for block, column in indicators.items()]
        return pd.DataFrame(rows, columns=["block", "name", "column"])

    def predict(
        self,
        data: DatasetSource | pd.DataFrame,
        *,
        times: float | Sequence[float] | None = None,
        max_absent: float = DEFAULT_MAX_ABSENT,
        trust_scale: bool = False,
        align: bool = False,
    ) -> pd.DataFrame:
        """Predict new patients.

        Parameters
        ----------
        data : str, Path, Dataset, Cohort or DataFrame
            A dataset, which needs no outcome, or a table with the columns ``inputs["column"]``.
        times : float or sequence of float, optional
            Times at which to predict survival, in the training unit. By default, the horizon.
        max_absent : float, default=0.2
            Largest fraction of a block's feature weight that may be mean-imputed.
        trust_scale : bool, default=False
            Whether to score patients whose values seem to be on another scale, or shifted.
        align : bool, default=False
            Whether to standardize each matrix feature within `data`, to its training mean and
            spread. A prediction then depends on the other patients.

        Returns
        -------
        DataFrame
            One row per patient. One who cannot be scored has an empty prediction and the reason
            in ``note``. ``warning`` flags a doubtful prediction, such as an extrapolation, or
            one without a block by a model that was fitted with ``missing_blocks="keep"``.
            ``attrs["notes"]`` lists the gene overlap and the assumptions.

        Raises
        ------
        InputError
            If `data` cannot be aligned with the training data, or `times` is invalid.
        """
        pipeline = self.contents.pipeline
        if isinstance(data, pd.DataFrame):
            cohort, index = convert_flat_table(data, pipeline), data.index
        else:
            cohort = self._load_dataset(data, [pipeline], outcomes=False).cohort
            index = cohort.patients.rename("patient")
        inputs = validate_input(pipeline, cohort, InputTolerance(max_absent, trust_scale, align))
        time_points = [] if times is None else np.atleast_1d(times).tolist()
        table = pd.DataFrame(self._predict_columns(inputs.X, time_points), inputs.patients)
        table = table.reindex(cohort.patients)
        table = table.assign(
            absent=inputs.absent_fractions, note=inputs.rejection_reasons, warning=inputs.warnings
        )
        table = table.set_axis(index)
        table.attrs["notes"] = [*self.contents.notes, *map(str, cohort.notes), *inputs.notes]
        return table

    def validate(
        self,
        data: DatasetSource,
        task: str | None = None,
        *,
        max_absent: float = DEFAULT_MAX_ABSENT,
        trust_scale: bool = False,
        align: bool = False,
        skip_trained: bool = False,
    ) -> ExternalValidation:
        """Score the model, without refitting, on other patients with the same outcome.

        Parameters
        ----------
        data : str, Path, Dataset or Cohort
            The external dataset.
        task : str, optional
            Its task. By default, the one named like the model's, or the only one of that kind.
        max_absent, trust_scale, align
            See `predict`. A shifted matrix is scored in any case, and reported.
        skip_trained : bool, default=False
            Whether to exclude training patients instead of raising.

        Returns
        -------
        ExternalValidation
            Scores with 95% intervals, calibration, and the gain over the clinical-only model.

        Raises
        ------
        InputError
            If `data` cannot be aligned, contains training patients or has too few events.
        """
        contents = self.contents
        tolerance = InputTolerance(max_absent, trust_scale, align, allow_shift=True)
        dataset = self._load_dataset(
            data, [contents.pipeline, *contents.comparators], outcomes=True
        )
        result = validate_externally(contents, dataset, task, tolerance, skip_trained=skip_trained)
        notes = [*contents.notes, *map(str, dataset.cohort.notes), *result.notes]
        return replace(result, notes=notes)

    def save(self, directory: str | Path) -> None:
        """Save the model for `oncobench.load_model` and MLflow's pyfunc loader.

        Parameters
        ----------
        directory : str or Path
            A new or empty directory, or a saved model to replace.

        Raises
        ------
        InputError
            If `directory` holds something else, or is not writable.
        PluginError
            If a plugin's state cannot be saved and restored.
        """
        save_contents(self.contents, Path(directory).expanduser())

    def __repr__(self) -> str:
        info = self.contents.info
        return f"FrozenModel({info.candidate}, trained on {info.dataset} / {info.task_name})"

    def _predict_columns(self, X: Array, times: Sequence[float]) -> dict[str, Array]:
        fitted, info = self.contents.pipeline.fitted, self.contents.info
        if not times:
            return fitted.task.to_prediction_columns(fitted.predict_matrix(X))
        columns: dict[str, Array] = {}
        for time in times:
            task = fitted.task.replace_horizon(time)
            if info.follow_up and not 0 < time <= info.follow_up.maximum:
                raise InputError(
                    f"times must be > 0 and <= {info.follow_up.maximum:g} "
                    f"{info.task_settings.unit or 'time units'}, the longest follow-up in "
                    f"training, so there is no survival at {time:g}."
                )
            prediction = replace(fitted, task=task).predict_matrix(X)
            if prediction.probability is None:
                raise InputError(
                    f"{info.candidate} predicts risks but no survival curves, so it takes no times."
                )
            columns |= task.to_prediction_columns(prediction)
        return columns

    def _load_dataset(
        self, source: DatasetSource, pipelines: Sequence[FrozenPipeline], *, outcomes: bool
    ) -> Dataset:
        """Load a dataset with the pipelines' covariates, even if they are not its defaults."""
        names = {name for pipeline in pipelines for name in pipeline.covariate_names}
        # Among few patients, a level such as "None" or "01" would be read as a number.
        categorical = {
            name
            for pipeline in pipelines
            if isinstance(schema := pipeline.schemas.get(CLINICAL), CovariateSchema)
            for name in schema.levels
        }
        with use_format_1_rules(isinstance(self.contents.fingerprints, IdHashes)):
            dataset = load_dataset(
                source,
                optional_covariates=sorted(names),
                categorical=sorted(categorical),
                registry=self.registry,
                outcomes=outcomes,
                own_panels=True,
            )
        is_unclassified = any(note.code == UNCLASSIFIED_VARIANTS for note in dataset.cohort.notes)
        if is_unclassified and self.contents.pipeline.requires_effects:
            raise InputError(
                "The model reads each call's effect, and these calls have no class. Add a column "
                "such as Variant_Classification."
            )
        return dataset


def load_model(
    folder: str | Path,
    *,
    registry: Iterable[str | Path] = (),
    plugins: Mapping[str, object] | None = None,
) -> FrozenModel:
    """Load a saved model, without running or unpickling anything in its directory.

    Parameters
    ----------
    folder : str or Path
        A directory that `oncobench.fit` or `FrozenModel.save` wrote.
    registry : iterable of str or Path, default=()
        Plugin directories to search besides ``./registry`` and the installed packages.
    plugins : mapping of str to object, optional
        By name, the estimators or decorated functions that were passed to `fit` as objects.

    Returns
    -------
    FrozenModel

    Raises
    ------
    InputError
        If `folder` is not a model, is corrupt, or has a newer format.
    PluginError
        If a plugin is missing, or no longer reproduces the saved scores.
    """
    plugin_directories = tuple(registry)

    def find_plugin(kind: str, name: str) -> Plugin:
        catalog = discover_plugins(plugin_directories)
        if plugins and name in plugins:
            return PluginResolver(catalog).resolve_spec(kind, (name, plugins[name])).plugin
        if (file := catalog.get_file(kind, name)) is None:
            raise PluginError(
                f'{folder} needs the {kind} "{name}", and a saved model contains no code. Install '
                "its package, put its file in ./registry or a registry (--registry) directory, or "
                f'pass plugins={{"{name}": ...}}.'
            )
        return Plugin.from_file(file)

    return FrozenModel(load_contents(Path(folder).expanduser(), find_plugin), plugin_directories)
