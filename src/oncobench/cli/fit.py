"""The ``oncobench fit`` command."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from oncobench.cli import options

logger = logging.getLogger(__name__)


@options.add_config_options(exclude=("scheduler", "time_limit"))
def run(
    dataset: options.DatasetOption,
    out: Annotated[Path, Option(metavar="MODEL", help="The directory in which to save the model.")],
    task: options.TaskOption = None,
    featurizer: Annotated[
        str | None, Option(metavar="A+B", help="+ concatenates two featurizers.")
    ] = None,
    selector: Annotated[
        str | None,
        Option(metavar="A/B", help="/ chains two selectors.  [default: anova, or cox-score]"),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="[default: the leaderboard's best candidate]")
    ] = None,
    genes_of: Annotated[
        str | None,
        Option(metavar="NAME|PATH", help="Train on only the genes that this dataset measured."),
    ] = None,
    *,
    overrides: dict[str, Any],
    register: Annotated[
        str | None, Option(metavar="NAME", help="Add the model to MLflow's registry.")
    ] = None,
    tracking_uri: options.TrackingUriOption = None,
    experiment: options.ExperimentOption = None,
    share_model: Annotated[
        bool, Option("--share-model", help="Also send the model's files to that server.")
    ] = False,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    board: options.BoardOption = None,
    format: options.FormatOption = "table",
) -> None:
    """Train a candidate on every patient, and save it.

    The tuning is rerun on all patients, and the whole pipeline is saved with its nested estimate.
    Without --model, it is the leaderboard's best candidate, with the settings of its sweep.

    \b
    Examples:
      oncobench fit -d breast --out breast-model --register breast
      oncobench fit -d luad --featurizer clinical+mutated --model logistic --out luad-model
      oncobench fit -d kirc -t survival --featurizer clinical+mutated --model cox \\
          --genes-of kirc-cptac --out kirc-model
    """
    from oncobench.api.fit import fit
    from oncobench.reporting.terminal.model import print_model

    frozen_model = fit(
        dataset,
        task=task,
        featurizer=featurizer,
        selector=selector,
        model=model,
        out=out,
        genes_of=genes_of,
        workspace=workspace,
        board=board,
        tracking_uri=tracking_uri,
        experiment=experiment,
        register=register,
        share_model=share_model,
        **overrides,
    )
    print_model(frozen_model, format)
    logger.info("Saved in %s. It is for research, not for clinical decisions.", out)
