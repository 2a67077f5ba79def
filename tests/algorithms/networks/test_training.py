"""Equivalence of the stacked trainer to separate torch.nn, autograd and torch.optim loops."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from torch import nn

from oncobench.algorithms.networks import training
from oncobench.algorithms.networks.layers import initialize_layers
from oncobench.algorithms.survival import make_survival_array
from oncobench.algorithms.training_data import TrainingData
from oncobench.cohort import Columns
from oncobench.estimators import MLP, DeepSurv, GeneNet

ACTIVATIONS = {"relu": nn.ReLU, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh}
FLOAT64_OPTIONS = {"precision": "float64", "epochs": 8, "hidden": 4}
SEED = np.random.RandomState(0).randint(2**31)


def make_fold(n_samples, n_features, n_classes=2, seed=0):
    """Create a random fold. n_classes=0 gives a survival outcome with many tied times."""
    rng = np.random.default_rng([n_samples, n_features, seed])
    genes = rng.choice(["", "TP53", "VHL", "KRAS"], n_features)
    metadata = Columns.of(np.arange(n_features).astype(str), block="m", kind="count", genes=genes)
    if n_classes:
        y = rng.permutation(n_samples) % n_classes
    else:
        y = make_survival_array(rng.random(n_samples) < 0.6, rng.integers(1, 9, n_samples))
    return TrainingData(rng.standard_normal((n_samples, n_features)), y, metadata)


def build_reference_network(model, fold, initial_layers, member):
    """Build a torch.nn equivalent. As in the study, the gene layer is a masked linear layer."""
    nodes = getattr(model, "nodes_", None)
    decay = model.decay * np.sqrt(fold.X.shape[1] / len(fold.X))
    modules, groups = [], []
    for depth, (weight, bias) in enumerate(initial_layers):
        weight, bias = torch.tensor(weight[member]), torch.tensor(bias[member])
        rate_factor, mask = weight.shape[1] ** -0.5, torch.ones_like(weight)
        if depth == 0 and nodes is not None:
            rate_factor, mask = (
                training.GENE_RATE_FACTOR,
                nn.functional.one_hot(torch.tensor(nodes)).T,
            )
        linear = nn.Linear(1, 1)
        linear.weight, linear.bias = nn.Parameter(weight * mask), nn.Parameter(bias)
        linear.weight.register_hook(mask.mul)
        rate = model.rate * (rate_factor if model.optimizer == "adam" else 1)
        groups += [{"params": linear.weight, "lr": rate, "weight_decay": decay}]
        groups += [{"params": linear.bias, "lr": model.rate}]
        modules += [linear, ACTIVATIONS[model.activation]()]
    optimizer = torch.optim.Adam if model.optimizer == "adam" else torch.optim.SGD
    return nn.Sequential(*modules[:-1]), optimizer(groups)


def predict_reference_proba(model, fold, member):
    (n_samples, n_features), n_members = fold.X.shape, len(model.weights_[0])
    log_prior = np.log(np.bincount(fold.y) / n_samples)
    initial_layers = initialize_layers(
        model, n_features, getattr(model, "nodes_", None), log_prior, n_members, SEED
    )
    network, optimizer = build_reference_network(model, fold, initial_layers, member)
    counts = model._draw_bootstrap_counts(n_samples, SEED)[member // model.restarts].astype(int)
    X, y, batch = torch.tensor(fold.X), torch.tensor(fold.y), model.batch or n_samples
    rng = np.random.default_rng([SEED, 0, 1])
    for _ in range(model.epochs):
        for rows in np.split(rng.permutation(n_samples), range(batch, n_samples, batch)):
            resampled_rows = np.repeat(rows, counts[rows])
            loss = nn.functional.cross_entropy(
                network(X[resampled_rows]), y[resampled_rows], reduction="sum"
            )
            optimizer.zero_grad()
            (loss / batch).backward()
            optimizer.step()
    return network(X).softmax(1).detach().numpy()


@pytest.mark.parametrize("network", [MLP, GeneNet])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"activation": "tanh", "layers": 2, "batch": 16},
        {"activation": "relu", "bootstrap": 2, "restarts": 2, "batch": 12},
        {"activation": "sigmoid", "optimizer": "sgd", "init": "normal", "batch": 10, "decay": 0},
    ],
    ids=str,
)
def test_stacked_classifiers_match_torch_reference(network, options):
    folds = [make_fold(40, 9, 3), make_fold(38, 5, 3), make_fold(41, 12, 3), make_fold(39, 1, 2)]
    for model, fold in zip(
        network(**FLOAT64_OPTIONS, **options).fit_folds(folds), folds, strict=True
    ):
        for member, probabilities in enumerate(model.predict_member_proba(fold.X)):
            assert_allclose(probabilities, predict_reference_proba(model, fold, member), atol=1e-8)


def test_stacked_deepsurv_matches_torch_reference_with_tied_times():
    folds = [make_fold(40, 9, 0), make_fold(33, 4, 0)]
    for model, fold in zip(DeepSurv(**FLOAT64_OPTIONS).fit_folds(folds), folds, strict=True):
        initial_layers = initialize_layers(model, fold.X.shape[1], None, np.zeros(1), 1, SEED)
        network, optimizer = build_reference_network(model, fold, initial_layers, 0)
        X, time, event = (torch.tensor(a.copy()) for a in (fold.X, fold.y["time"], fold.y["event"]))
        for _ in range(model.epochs):
            risk = network(X)[:, 0]
            at_risk = torch.where(time >= time[:, None], risk, -torch.inf).logsumexp(1)
            optimizer.zero_grad()
            ((at_risk - risk) * event).mean().backward()
            optimizer.step()
        actual, expected = model.predict(fold.X), network(X)[:, 0].detach().numpy()
        assert_allclose(actual - actual.mean(), expected - expected.mean(), atol=1e-7)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    network=st.sampled_from([MLP, GeneNet, DeepSurv]),
    shapes=st.lists(st.tuples(st.integers(8, 30), st.integers(1, 40)), min_size=2, max_size=4),
    batch=st.sampled_from([0, 7, 20]),
    bootstrap=st.sampled_from([0, 3]),
)
def test_fit_folds_matches_separate_fits(network, shapes, batch, bootstrap):
    survival = network is DeepSurv
    model = network(
        **FLOAT64_OPTIONS, **({} if survival else {"batch": batch, "bootstrap": bootstrap})
    )
    folds = [make_fold(*shape, 0 if survival else 2, i) for i, shape in enumerate(shapes)]
    for stacked, fold in zip(model.fit_folds(folds), folds, strict=True):
        separate = clone(model).fit(fold.X, fold.y, fold.columns)
        for actual, expected in zip(stacked.weights_, separate.weights_, strict=True):
            assert_allclose(actual, expected, atol=1e-6)


def test_restarts_are_distinct_and_independent_of_stack_size(monkeypatch):
    fold = make_fold(40, 9)
    model = GeneNet(**FLOAT64_OPTIONS, init="normal", batch=10, restarts=7)
    seven_members = model.fit(fold.X, fold.y, fold.columns).predict_member_proba(fold.X)
    monkeypatch.setattr(training, "MAX_STACK_SIZE", 150)
    five_members = (
        model.set_params(restarts=5).fit(fold.X, fold.y, fold.columns).predict_member_proba(fold.X)
    )
    assert_allclose(five_members, seven_members[:5], atol=1e-10)
    assert len(np.unique(seven_members[:, 0, 0])) == 7


def test_wide_mlp_is_invariant_to_feature_rotation():
    fold = make_fold(20, 60)
    rng = np.random.default_rng(1)
    X_test, rotation = rng.standard_normal((5, 60)), np.linalg.qr(rng.standard_normal((60, 60)))[0]
    original, rotated = (MLP(**FLOAT64_OPTIONS).fit(X, fold.y) for X in (fold.X, fold.X @ rotation))
    assert_allclose(
        original.predict_proba(X_test), rotated.predict_proba(X_test @ rotation), atol=1e-8
    )


def test_training_preserves_torch_thread_count_and_rng_state():
    fold, n_threads, state = make_fold(20, 3), torch.get_num_threads(), torch.get_rng_state()
    torch.set_num_threads(2)
    try:
        MLP().fit(fold.X, fold.y)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(n_threads)
    assert torch.equal(torch.get_rng_state(), state)
