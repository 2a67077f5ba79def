"""The result of one candidate on one outer fold: the part of the schema that needs NumPy."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np

from oncobench.serialization import JsonObject, JsonRecord, Key
from oncobench.storage.schema import SelectedFeature, Status, TrialRecord
from oncobench.tasks import Prediction


@dataclass(frozen=True, eq=False)
class FoldResult(JsonRecord):
    """The contents of fold-REPEAT-FOLD.json.

    Attributes
    ----------
    metrics : dict of str to float
        Test-set metrics, with NaN where undefined.
    prediction : Prediction or None
        Outputs in the order of the fold's test patients.
    params : dict
        The best trial's parameters. "selector.k" is the number of selected features.
    genes : sequence of SelectedFeature
        The selected features, best first; for components, the features with the largest loadings.
        Empty without selection.
    n_available_genes : int
        Number of genes that the selector chose from.
    has_tie_at_cutoff : bool
        Whether the last selected and the first rejected feature had the same score.
    details : dict of str to list of dict
        Tables from the model's `explain` method.
    seconds : float
        Time of tuning and refitting, of which `fit_seconds` was spent in the model's `fit`.
    """

    repeat: Annotated[int, Key("repeat")]
    fold: Annotated[int, Key("fold")]
    status: Annotated[Status, Key("status")] = "ok"
    error: Annotated[str | None, Key("error")] = None
    metrics: Annotated[dict[str, float], Key("metrics")] = field(default_factory=dict)
    prediction: Annotated[Prediction | None, Key("prediction")] = None
    params: Annotated[dict[str, Any], Key("params")] = field(default_factory=dict)
    trials: Annotated[Sequence[TrialRecord], Key("trials")] = field(default_factory=list)
    genes: Annotated[Sequence[SelectedFeature], Key("genes")] = field(default_factory=list)
    n_available_genes: Annotated[int, Key("offered")] = 0
    has_tie_at_cutoff: Annotated[bool, Key("cut_in_tie")] = False
    details: Annotated[dict[str, list[JsonObject]], Key("details")] = field(default_factory=dict)
    warnings: Annotated[list[str], Key("warnings")] = field(default_factory=list)
    seconds: Annotated[float, Key("seconds")] = 0.0
    fit_seconds: Annotated[float, Key("fit_seconds")] = 0.0

    def to_json(self) -> JsonObject:
        prediction = self.prediction and {
            "score": self.prediction.score,
            "label": self.prediction.label,
            "probability": self.prediction.probability,
            "percentile": self.prediction.percentile,
        }
        return super().to_json() | {"prediction": prediction}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return replace(
            super().from_json(data),
            metrics={name: math.nan if v is None else v for name, v in data["metrics"].items()},
            prediction=data["prediction"] and _decode_prediction(data["prediction"]),
        )


def _decode_prediction(data: JsonObject) -> Prediction:
    arrays = {key: np.array(values) for key, values in data.items() if values is not None}
    return Prediction(
        score=arrays["score"],
        label=arrays["label"],
        probability=arrays.get("probability"),
        percentile=arrays.get("percentile"),
    )
