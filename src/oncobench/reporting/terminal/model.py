"""The output of ``oncobench fit`` and ``oncobench validate``."""

from typing import TYPE_CHECKING

from oncobench.errors import InputError, format_names
from oncobench.reporting.formatting import TableRow
from oncobench.reporting.terminal.output import print_json, print_rows, print_text
from oncobench.stats.added_value import MIN_RELIABLE_EVENTS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from oncobench.inference.external_validation import CalibrationSummary, ExternalValidation
    from oncobench.inference.model import FrozenModel
    from oncobench.persistence.model_info import NestedEstimate

_MAX_LISTED_INPUTS = 12


def print_model(model: FrozenModel, output_format: str) -> None:
    """Print a model's nested estimate and inputs.

    Parameters
    ----------
    model : FrozenModel
        The fitted model.
    output_format : str
        A value of ``--format``.
    """
    info, estimate = model.contents.info, model.contents.info.estimate
    scores = {
        "score": estimate.score,
        "low": estimate.low,
        "high": estimate.high,
        "corrected": estimate.corrected_score,
    }
    inputs = {block: list(names) for block, names in model.inputs.groupby("block")["name"]}
    if output_format == "json":
        print_json({**scores, **info.to_json(), "inputs": inputs})
        return
    row = {
        "candidate": info.candidate,
        "metric": info.metric,
        **{key: value for key, value in scores.items() if value is not None},
    }
    title = f"{info.dataset} / {info.task_name}, {info.n_patients} patients"
    print_rows([row], output_format, title=title)
    if output_format != "csv":
        input_lines = [
            f"Inputs from {block} ({len(names)}): {format_names(names, _MAX_LISTED_INPUTS)}"
            for block, names in inputs.items()
        ]
        print_text([_describe_estimate(estimate), *input_lines], output_format)


def print_validation(validation: ExternalValidation, output_format: str) -> None:
    """Print the scores, calibration and exclusions of an external validation.

    Parameters
    ----------
    validation : ExternalValidation
        The result of `FrozenModel.validate`.
    output_format : str
        A value of ``--format``. CSV has only the scores.
    """
    if output_format == "json":
        print_json(validation.to_json())
        return
    scores = dict(validation.scores)
    if validation.comparator and validation.gain:
        scores[f"clinical-only {validation.metric}"] = validation.comparator
        scores["gain over clinical-only"] = validation.gain
    rows = [{"metric": name, **estimate.to_json()} for name, estimate in scores.items()]
    title = (
        f"{validation.model} on {validation.dataset} / {validation.task}, "
        f"{validation.n_patients} patients"
    )
    print_rows(rows, output_format, title=title)
    if output_format == "csv":
        return
    if summaries := validation.calibration:
        calibration = [row for summary in summaries for row in _tabulate_calibration(summary)]
        print_rows(calibration, output_format, title="Calibration")
    print_text(_describe_validation(validation), output_format)


def plot_validation_calibration(validation: ExternalValidation) -> Figure:
    """Plot the calibration curves of an external validation.

    Parameters
    ----------
    validation : ExternalValidation
        The result of `FrozenModel.validate`.

    Returns
    -------
    Figure

    Raises
    ------
    InputError
        If the validation has no calibration.
    """
    from oncobench.reporting.figures.curves import plot_calibration_curves

    if not validation.calibration:
        raise InputError(
            "There is no calibration to plot: it needs a model that predicts probabilities and, "
            "for survival, follow-up past the horizon."
        )
    curves = {summary.target: summary.curve for summary in validation.calibration}
    return plot_calibration_curves(curves)


def _describe_estimate(estimate: NestedEstimate) -> str:
    source = "the leaderboard's" if estimate.source == "board" else "a new"
    text = f"The score is from {source} nested cross-validation, with its 95% interval."
    if (estimate.n_candidates or 0) < 2:
        return text
    text += f" The candidate was selected as the best of {estimate.n_candidates}"
    if estimate.corrected_score is None:
        return f"{text}, so its score is optimistically biased."
    return f"{text}; the corrected score adjusts for that selection."


def _tabulate_calibration(summary: CalibrationSummary) -> list[TableRow]:
    """Return the overall row, then one row per quantile of predicted risk."""
    columns, curve = ("risk of", "group", "predicted", "observed", "low", "high"), summary.curve
    overall = summary.target, "all", summary.predicted, summary.observed, summary.low, summary.high
    points = zip(curve.predicted, curve.observed, curve.low, curve.high, strict=True)
    groups = [("", str(number), *point) for number, point in enumerate(points, start=1)]
    return [dict(zip(columns, values, strict=True)) for values in (overall, *groups)]


def _describe_validation(validation: ExternalValidation) -> list[str]:
    lines = [f"Excluded: {row.count} ({row.reason})." for row in validation.excluded]
    if gain := validation.gain:
        if gain.low is None or gain.high is None:
            relation = "not comparable, for lack of an interval, with"
        elif gain.low > 0:
            relation = "better than"
        elif gain.high < 0:
            relation = "worse than"
        else:
            relation = "statistically tied with"
        lines.append(
            f"On the same {validation.n_paired} patients, it is {relation} the clinical-only model."
        )
    if validation.n_events < MIN_RELIABLE_EVENTS:
        lines.append(
            f"With {validation.n_events} events, or patients in the smallest class, only a large "
            "difference is detectable."
        )
    return lines
