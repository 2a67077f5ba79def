import pytest

from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.resolver import PluginResolver
from oncobench.protocols import Classifier, Featurizer, Selector, SurvivalEstimator


@pytest.mark.parametrize(
    ("kind", "name", "task_kind", "protocol"),
    [
        ("featurizer", "mutated", "survival", Featurizer),
        ("selector", "anova", "classification", Selector),
        ("model", "logistic", "classification", Classifier),
        ("model", "cox", "survival", SurvivalEstimator),
    ],
)
def test_built_in_plugin_implements_protocol(kind, name, task_kind, protocol):
    step = PluginResolver(discover_plugins()).resolve_spec(kind, name)
    if kind == "model":
        instance, _ = step.create_model_factory(task_kind).probe_model()
    else:
        instance = step.create_instance(task_kind)
    assert isinstance(instance, protocol)
    assert not isinstance(object(), protocol)
