"""The state of objects from third-party plugins, whose classes come from installed code.

On loading, the plugin creates a new object and the saved attributes are assigned to it. Attributes
that are not plain data are stored in skops's format, and may contain only trusted types.
"""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from optuna.trial import FixedTrial

from oncobench.errors import PluginError
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.plugins.sources import SourceBundle

# Types that common estimators create during `fit`, and that skops does not trust by default.
_TRUSTED_FITTED_TYPES = (
    "collections.OrderedDict",
    "collections.defaultdict",
    "lightgbm.basic.Booster",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sksurv.ensemble.survival_loss.CoxPH",
    "sksurv.functions.StepFunction",
    "sksurv.linear_model.coxph.BreslowEstimator",
    "sksurv.tree.tree.ExtraSurvivalTree",
    "sksurv.tree.tree.SurvivalTree",
    "xgboost.core.Booster",
)


@dataclass(frozen=True, eq=False)
class FittedComponent:
    """A fitted featurizer, selector or estimator, with the plugin that created it.

    Parameters
    ----------
    instance : object
        The fitted object.
    step : ConfiguredPlugin
        The plugin and its options.
    params : mapping, optional
        The tuned hyperparameters of an estimator.
    """

    instance: object
    step: ConfiguredPlugin
    params: Mapping[str, Any] = field(default_factory=dict)


def create_unfitted_instance(
    step: ConfiguredPlugin, task_kind: str, params: Mapping[str, Any]
) -> object:
    """Call a plugin's factory.

    Parameters
    ----------
    step : ConfiguredPlugin
        The plugin and its options.
    task_kind : str
        Selects the factory.
    params : mapping
        The values that a model plugin's trial suggests.

    Returns
    -------
    object
        An unfitted featurizer, selector or estimator.
    """
    if step.plugin.kind == "model":
        return step.create_model_factory(task_kind)(FixedTrial(dict(params)))
    return step.create_instance(task_kind)


def get_instance_state(instance: object) -> dict[str, Any]:
    """Return an object's attributes, except functions and classes, which its plugin supplies.

    Parameters
    ----------
    instance : object
        An object that a plugin created.

    Returns
    -------
    dict
        Attribute values by name.
    """
    return {
        name: value
        for name, value in vars(instance).items()
        if not (inspect.isroutine(value) or inspect.isclass(value))
    }


def serialize_attribute(value: object, step: ConfiguredPlugin) -> bytes:
    """Serialize a value with skops.

    Parameters
    ----------
    value : object
        An attribute of an object that `step` created.
    step : ConfiguredPlugin
        Named in the error message.

    Returns
    -------
    bytes

    Raises
    ------
    PluginError
        If skops cannot serialize the value.
    """
    import skops.io

    try:
        return skops.io.dumps(value)
    except Exception as error:
        raise PluginError(
            f"{step.name} has an attribute of type {type(value).__name__}, which cannot be saved "
            f"without pickling ({error}). Store only numbers, strings, arrays and scikit-learn "
            "estimators."
        ) from error


def deserialize_attribute(content: bytes, unfitted: object, step: ConfiguredPlugin) -> Any:
    """Deserialize a value with skops, if all its types are trusted.

    Trusted are skops's defaults, the internals of common estimators, the types within `unfitted`,
    those in its ``saved_types`` attribute, and the classes in the plugin's own source.

    Parameters
    ----------
    content : bytes
        The result of `serialize_attribute`.
    unfitted : object
        A new object from the plugin.
    step : ConfiguredPlugin
        The plugin and its options.

    Returns
    -------
    object

    Raises
    ------
    PluginError
        If `content` names any other type.
    """
    import skops.io

    type_names = skops.io.get_untrusted_types(data=content)
    if untrusted := sorted(set(type_names) - _collect_trusted_types(unfitted, step)):
        raise PluginError(
            f"The saved state of {step.name} has untrusted types: {', '.join(untrusted)}. If they "
            "are expected, list these names in the `saved_types` attribute of the object that the "
            "plugin creates."
        )
    return skops.io.loads(content, trusted=type_names)


def _collect_trusted_types(unfitted: object, step: ConfiguredPlugin) -> set[str]:
    import skops.io

    unfitted_state = serialize_attribute(get_instance_state(unfitted), step)
    trusted = {
        *_TRUSTED_FITTED_TYPES,
        *skops.io.get_untrusted_types(data=unfitted_state),
        *getattr(unfitted, "saved_types", ()),
    }
    if isinstance(bundle := step.plugin.code, SourceBundle):
        trusted |= {
            f"{value.__module__}.{value.__name__}"
            for value in vars(bundle.load_module()).values()
            if isinstance(value, type) and value.__module__ in bundle.modules
        }
    return trusted
