"""The ``oncobench sync`` command."""

from typing import Annotated

from typer import Option

from oncobench.cli import options


def run(
    dataset: Annotated[
        str | None,
        Option(
            "--dataset", "-d", metavar="NAME|PATH", help="Only its latest boards.  [default: all]"
        ),
    ] = None,
    tracking_uri: options.TrackingUriOption = None,
    share_patients: options.SharePatientsOption = False,
    experiment: options.ExperimentOption = None,
    trials_of: options.TrialsOfOption = None,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
) -> None:
    """Bring MLflow up to date with the workspace's results.

    It writes only what is missing, computes no fold, and rebuilds a lost or damaged mlflow.db.

    \b
    Examples:
      oncobench sync
      oncobench sync --dataset kirc --tracking-uri https://mlflow.example.org
    """
    from oncobench.api.sync import sync_workspace

    result = sync_workspace(workspace, dataset, tracking_uri, share_patients, experiment, trials_of)
    print(f"MLflow at {result.location} is up to date. Runs written: {result.written_count}.")
