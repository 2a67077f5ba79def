"""The ``oncobench subtypes`` command."""

import logging
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from oncobench.cli import options

logger = logging.getLogger(__name__)


def run(
    dataset: options.DatasetOption,
    task: Annotated[
        str | None, Option("--task", "-t", metavar="NAME", help="[default: its survival task]")
    ] = None,
    featurizer: Annotated[
        str | None,
        Option(metavar="A|A+B", help="[default: expression, else another matrix, else mutated]"),
    ] = None,
    k: Annotated[str, Option("--k", "-k", metavar="A,B", help="Numbers of clusters.")] = "2,3,4",
    resamples: Annotated[int, Option(min=0, help="Subsamples, for stability.")] = 20,
    permutations: Annotated[int, Option(min=1, help="Shuffles, for the corrected p-value.")] = 2000,
    seed: options.SeedOption = 0,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="For the figures and assignments.  [default: in the workspace]"),
    ] = None,
    tracking_uri: options.TrackingUriOption = None,
    experiment: options.ExperimentOption = None,
    share_patients: options.SharePatientsOption = False,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    registry: options.RegistryOption = None,
    format: options.FormatOption = "table",
) -> None:
    """Cluster patients on their omics, and compare the clusters' survival.

    Runs k-means with and without PCA, and NMF on mutations. The p-value is corrected for every
    clustering that was tested.

    \b
    Examples:
      oncobench subtypes --dataset kirc-microarray
      oncobench subtypes --dataset kirc --k 2,3,4,5 --out subtypes
    """
    from oncobench.api.subtypes import save_subtypes, subtypes
    from oncobench.reporting.terminal.output import print_rows_with_notes
    from oncobench.reporting.terminal.subtypes import build_subtype_rows
    from oncobench.storage import Workspace

    try:
        cluster_counts = [int(text) for text in options.split_names(k) or ()]
    except ValueError:
        raise BadParameter("expected integers, such as 2,3,4.", param_hint="--k") from None
    storage = Workspace.open(workspace, create=True)
    result = subtypes(
        dataset,
        task=task,
        featurizer=featurizer,
        k=cluster_counts,
        resamples=resamples,
        permutations=permutations,
        seed=seed,
        registry=registry or (),
    )
    print_rows_with_notes(
        build_subtype_rows(result.clusterings), format, result.title, result.notes
    )
    directory = save_subtypes(result, storage, out, tracking_uri, share_patients, experiment)
    logger.info("Figures and assignments: %s", directory)
