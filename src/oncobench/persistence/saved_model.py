"""Saving and loading of a model's contents, with a check that its scores are unchanged."""

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oncobench.arrays import Array
from oncobench.errors import OncobenchError, PluginError
from oncobench.inference.fingerprints import PatientFingerprints
from oncobench.inference.id_hashes import IdHashes
from oncobench.inference.pipeline import FrozenPipeline
from oncobench.persistence.codec import PluginFinder, StateDecoder, StateEncoder
from oncobench.persistence.model_directory import (
    FORMAT_VERSION,
    CorruptModelError,
    read_model_files,
    write_model_files,
)
from oncobench.persistence.model_info import ModelInfo
from oncobench.persistence.plugin_state import FittedComponent
from oncobench.persistence.schema import STATE_ATTRIBUTES, get_stored_fields
from oncobench.plugins.plugin import format_exception
from oncobench.serialization import JsonObject, to_jsonable

_N_PROBE_ROWS = 8
_FORMAT_1_NOTE = (
    "This model has format 1, from which guessed training ids and their outcomes can be "
    "confirmed. Refit it before you share it."
)


@dataclass(frozen=True, eq=False, repr=False)
class ModelContents:
    """Everything that a saved model holds.

    Parameters
    ----------
    info : ModelInfo
        What was trained, and its nested estimate.
    pipeline : FrozenPipeline
        The candidate, fitted on all patients.
    comparator : FrozenPipeline or None
        The clinical-only model, fitted on the same patients.
    fingerprints : PatientFingerprints or IdHashes
        Identifies those patients in another cohort. A model with `IdHashes` stays in format 1.
    components : sequence of FittedComponent, default=()
        The plugin of each fitted object that is not built in, which saving needs.
    notes : sequence of str, default=()
        Warnings from loading. They are not saved.
    flexible_comparator : FrozenPipeline, optional
        The clinical-only model with non-linear terms, substages and sites.
    """

    info: ModelInfo
    pipeline: FrozenPipeline
    comparator: FrozenPipeline | None
    fingerprints: PatientFingerprints | IdHashes
    components: Sequence[FittedComponent] = ()
    notes: Sequence[str] = ()
    flexible_comparator: FrozenPipeline | None = None

    @property
    def comparators(self) -> list[FrozenPipeline]:
        """The clinical-only models that are present, the linear one first."""
        return list(filter(None, (self.comparator, self.flexible_comparator)))


def save_contents(contents: ModelContents, directory: Path) -> None:
    """Save a model, after verifying that it decodes and reproduces its scores.

    Parameters
    ----------
    contents : ModelContents
        The model.
    directory : Path
        A new or empty directory, or a model to replace.

    Raises
    ------
    PluginError
        If the model does not survive the round trip. Nothing is written.
    InputError
        If `directory` cannot be used.
    """
    name, encoder = contents.pipeline.name, StateEncoder(contents.components)
    state = get_stored_fields(contents, STATE_ATTRIBUTES)
    try:
        encoded_state = encoder.encode_value(state)
    except TypeError as error:
        raise PluginError(f"{name} cannot be saved: {error}.") from error
    manifest = {
        "format": 1 if isinstance(contents.fingerprints, IdHashes) else FORMAT_VERSION,
        "info": to_jsonable(contents.info),
        "probe": _compute_probe_scores(contents.pipeline).tolist(),
        "state": encoded_state,
    }
    plugins = [component.step.plugin for component in contents.components]
    plugins_by_key = {(plugin.kind, plugin.name): plugin for plugin in plugins}
    try:
        _decode_contents(manifest, encoder.arrays, lambda kind, name: plugins_by_key[kind, name])
    except Exception as error:
        raise PluginError(f"{name} cannot be saved. {format_exception(error)}") from error
    write_model_files(directory, manifest, encoder.arrays)


def load_contents(directory: Path, find_plugin: PluginFinder) -> ModelContents:
    """Load a model, and verify that it reproduces the scores that were saved with it.

    Parameters
    ----------
    directory : Path
        The model directory.
    find_plugin : callable
        ``find_plugin(kind, name)`` returns an installed plugin.

    Returns
    -------
    ModelContents

    Raises
    ------
    InputError
        If `directory` is not a readable model.
    PluginError
        If a plugin is missing, or the scores have changed.
    """
    try:
        return _decode_contents(*read_model_files(directory), find_plugin)
    except CorruptModelError as error:
        cause = error.__cause__
        if isinstance(cause, OSError) and not isinstance(cause, FileNotFoundError):
            raise _create_environment_error(directory, cause) from cause
        raise
    except OncobenchError:
        raise
    except Exception as error:
        if _is_content_error(error):
            raise CorruptModelError(directory, error) from error
        raise _create_environment_error(directory, error) from error


def _is_content_error(error: Exception) -> bool:
    """Return whether `error` signals an invalid value, and was not raised by an import."""
    frames = traceback.walk_tb(error.__traceback__)
    is_importing = any(frame.f_code.co_name == "<module>" for frame, _ in frames)
    return (
        isinstance(error, AttributeError | LookupError | TypeError | ValueError)
        and not is_importing
    )


def _create_environment_error(directory: Path, cause: Exception) -> OncobenchError:
    return OncobenchError(
        f"{directory} cannot be loaded in this environment ({type(cause).__name__}: {cause}). "
        "Check the installed libraries, the file permissions and the available memory."
    )


def _decode_contents(
    manifest: JsonObject, arrays: Mapping[str, Array], find_plugin: PluginFinder
) -> ModelContents:
    info = ModelInfo.from_json(manifest["info"])
    decoder = StateDecoder(arrays, info.task_settings.create_task(), find_plugin)
    state = decoder.decode_value(manifest["state"])
    notes = [
        f"{name}, or a library it uses, has changed since the fit."
        for name in decoder.changed_steps
    ]
    if isinstance(state["trained_on"], IdHashes):
        notes.append(_FORMAT_1_NOTE)
    contents = ModelContents(
        info=info,
        components=decoder.components,
        notes=notes,
        **{STATE_ATTRIBUTES[key]: value for key, value in state.items()},
    )
    scores = _compute_probe_scores(contents.pipeline)
    if not np.allclose(scores, manifest["probe"], rtol=1e-4, atol=1e-6):
        raise PluginError(
            f"Restored from its saved state, {contents.pipeline.name} no longer gives the scores "
            "that it gave when fitted. Use the original plugin and library versions, or refit it."
        )
    return contents


def _compute_probe_scores(pipeline: FrozenPipeline) -> Array:
    """Score a fixed synthetic matrix with values in [0, 1]. The formula is part of format 1."""
    fitted = pipeline.fitted
    n_features = len(fitted.scaler.center)
    X = (np.arange(_N_PROBE_ROWS * n_features) * 37 % 101 / 100).reshape(_N_PROBE_ROWS, n_features)
    return fitted.task.predict_scores(fitted.estimator, X)
