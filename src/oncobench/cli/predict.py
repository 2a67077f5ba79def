"""The ``oncobench predict`` command."""

import logging
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from oncobench.cli import options

logger = logging.getLogger(__name__)


def run(
    model: options.SavedModelArgument,
    dataset: options.DatasetOption,
    out: Annotated[
        Path, Option(metavar="FILE.csv", help="The output file, with one row per patient.")
    ],
    times: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="Survival times, in the training cohort's unit.  [default: the horizon]",
        ),
    ] = None,
    max_absent: options.MaxAbsentOption = 0.2,
    trust_scale: options.TrustScaleOption = False,
    align: options.AlignOption = False,
    registry: options.RegistryOption = None,
) -> None:
    """Score new patients with a saved model.

    The dataset needs no outcome. Each patient gets class probabilities, or a risk and survival
    probabilities, or a note that says why not. For research, not for clinical decisions.

    \b
    Examples:
      oncobench predict luad-model --dataset luad-broad --out broad.csv
      oncobench predict kirc-model --dataset new.toml --times 365,1096 --out new.csv
    """
    from oncobench.api.predict import check_predictions_path, write_predictions
    from oncobench.inference.model import load_model

    try:
        time_points = [float(time) for time in options.split_names(times) or ()]
    except ValueError:
        message = f'expected numbers such as 365,1096, got "{times}".'
        raise BadParameter(message, param_hint="--times") from None
    check_predictions_path(out, dataset)
    predictions = load_model(model, registry=registry or ()).predict(
        dataset, times=time_points, max_absent=max_absent, trust_scale=trust_scale, align=align
    )
    for note in predictions.attrs["notes"]:
        logger.info("%s", note)
    write_predictions(predictions, out)
    n_scored = (predictions["note"] == "").sum()
    logger.info("Scored %d of %d patients into %s.", n_scored, len(predictions), out)
    if n_flagged := (predictions["warning"] != "").sum():
        logger.info("%d of them have an entry in the warning column.", n_flagged)
