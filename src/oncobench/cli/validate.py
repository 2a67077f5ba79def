"""The ``oncobench validate`` command."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from oncobench.cli import options

logger = logging.getLogger(__name__)


def run(
    model: options.SavedModelArgument,
    dataset: options.DatasetOption,
    task: Annotated[
        str | None,
        Option("--task", "-t", metavar="NAME", help="[default: the one named like the model's]"),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save the calibration plot, as .png or .svg.")
    ] = None,
    skip_trained: Annotated[
        bool,
        Option("--skip-trained", help="Exclude training patients instead of failing."),
    ] = False,
    max_absent: options.MaxAbsentOption = 0.2,
    trust_scale: options.TrustScaleOption = False,
    align: options.AlignOption = False,
    registry: options.RegistryOption = None,
    tracking_uri: options.TrackingUriOption = None,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    format: options.FormatOption = "table",
) -> None:
    """Score a saved model on another cohort.

    Reports 95% intervals, calibration, and the paired gain over a clinical-only model that was
    saved with it. Nothing is refitted. The scores are added to the model in MLflow, and to no
    leaderboard.

    \b
    Examples:
      oncobench validate luad-model --dataset luad-broad
      oncobench validate kirc-model --dataset kirc-cptac --out calibration.svg
    """
    from oncobench.api.model_logging import log_validation
    from oncobench.api.output import check_figure_path, save_figure
    from oncobench.inference.model import load_model
    from oncobench.reporting.terminal.model import plot_validation_calibration, print_validation

    check_figure_path(out)
    frozen_model = load_model(model, registry=registry or ())
    validation = frozen_model.validate(
        dataset,
        task,
        max_absent=max_absent,
        trust_scale=trust_scale,
        align=align,
        skip_trained=skip_trained,
    )
    for note in validation.notes:
        logger.info("%s", note)
    print_validation(validation, format)
    log_validation(frozen_model, validation, workspace, tracking_uri)
    if out:
        save_figure(plot_validation_calibration(validation), out)
