"""Logging of fitted models and their external validation to MLflow."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from oncobench.cohort import Dataset
from oncobench.errors import InputError, WorkspaceError
from oncobench.inference.external_validation import ExternalValidation
from oncobench.inference.model import FrozenModel
from oncobench.storage import Board, CandidateRecord, Workspace
from oncobench.tracking import Tracker, open_store
from oncobench.tracking.local_store import LocalStore
from oncobench.tracking.models import ModelUpload, write_model_run, write_validation

logger = logging.getLogger(__name__)

_HINT = "run this command again"


@dataclass(frozen=True)
class ModelDestination:
    """Where a fitted model is logged.

    Parameters
    ----------
    workspace, tracking_uri, experiment, register, share_model
        See `oncobench.fit`.

    Raises
    ------
    InputError
        If MLflow would not accept `register` as a name, or could not address it in a URI.
    """

    workspace: str | Path
    tracking_uri: str | None
    experiment: str | None
    register: str | None
    share_model: bool

    def __post_init__(self) -> None:
        if self.register is not None and not re.fullmatch(r"\w[\w. -]{0,199}", self.register):
            raise InputError(
                "register (--register) must consist of letters, digits, spaces and the characters "
                f'"_.-", got register="{self.register}".'
            )


def log_model(
    model: FrozenModel,
    dataset: Dataset,
    record: CandidateRecord | None,
    destination: ModelDestination,
    *,
    strict: bool,
) -> None:
    """Log a fitted model's run. Its files go to a remote server only on request.

    Parameters
    ----------
    model : FrozenModel
    dataset : Dataset
        The training data.
    record : CandidateRecord or None
        The stored result that the nested estimate was read from.
    destination : ModelDestination
    strict : bool
        Whether a failure raises `WorkspaceError` instead of logging a warning.
    """
    try:
        workspace = Workspace.open(destination.workspace, create=True)
    except WorkspaceError as error:
        if strict:
            raise
        logger.warning("The model is not logged to MLflow. %s", error)
        return
    store = open_store(workspace.path, destination.tracking_uri, experiment=destination.experiment)
    upload = None
    if isinstance(store, LocalStore) or destination.share_model or destination.register:
        upload = ModelUpload(
            lambda: model.predict(dataset, max_absent=0.99, trust_scale=True), destination.register
        )
    row = (Board(record.directory.parent), record) if record else None
    with Tracker(store, strict=strict, hint=_HINT) as tracker:
        tracker.submit_writes(write_model_run(store, model, row, upload))
    if tracker.written_count and destination.register:
        logger.info('Registered in MLflow as "%s".', destination.register)
    elif tracker.written_count and upload is None:
        logger.info("MLflow has only the scores. share_model (--share-model) sends the model.")


def log_validation(
    model: FrozenModel,
    validation: ExternalValidation,
    workspace: str | Path = "mlruns",
    tracking_uri: str | None = None,
) -> None:
    """Add external scores to a model that `oncobench.fit` logged, as ``oncobench validate`` does.

    Nothing is written for any other model. A failure is logged as a warning, not raised.

    Parameters
    ----------
    model : FrozenModel
    validation : ExternalValidation
        The result of ``model.validate``.
    workspace : str or Path, default="mlruns"
        The workspace in which the model was fitted.
    tracking_uri : str, optional
        An MLflow server to use instead of the workspace's database. Defaults to
        ``MLFLOW_TRACKING_URI``.
    """
    try:
        store = open_store(Workspace.open(workspace).path, tracking_uri)
    except WorkspaceError:
        return
    if isinstance(store, LocalStore) and not store.database_path.exists():
        return
    with Tracker(store, hint=_HINT) as tracker:
        tracker.submit_writes(write_validation(store, model, validation))
