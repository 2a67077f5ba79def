"""Depth normalization of estimated and logged counts, and of nothing else."""

import numpy as np
import pandas as pd
import pytest

from oncobench import cohort_from_frames
from oncobench.errors import InputError


def read_block(values, transform="auto"):
    ids = [f"P{index}" for index in range(len(values))]
    frame = pd.DataFrame(values, ids, [f"G{index:04}" for index in range(values.shape[1])])
    matrices = {"expression": frame}
    return cohort_from_frames(
        frame[[]], matrices=matrices, transform=transform, symbols="as-written"
    ).matrix("expression")


def simulate_counts(seed, fractional_share=0.0):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.lognormal(4, 2.5, 600) * rng.uniform(0.5, 4, (8, 1))).astype(float)
    is_fractional = (rng.random(counts.shape) < fractional_share) & (counts > 0)
    return (counts + is_fractional * rng.random(counts.shape)).round(2)


def compute_log_cpm(counts):
    return np.log2(1e6 * counts / counts.sum(axis=1, keepdims=True) + 1)


@pytest.mark.parametrize("fractional_share", [0.0, 0.2, 0.6])
def test_auto_normalizes_estimated_and_logged_counts(fractional_share):
    counts = simulate_counts(0, fractional_share)
    for values, transform in [
        (counts, "log2-cpm"),
        (np.log2(counts + 1).round(4), "logged-counts"),
    ]:
        block = read_block(values)
        assert block.transform == transform
        np.testing.assert_allclose(block.values, compute_log_cpm(counts), atol=1e-3)


@pytest.mark.parametrize("n_decimals", [1, 2, 4, 8])
def test_auto_leaves_normalized_values_unscaled(n_decimals):
    rates = simulate_counts(n_decimals) / np.random.default_rng(1).uniform(0.5, 9, 600)
    tpm = 1e6 * rates / rates.sum(axis=1, keepdims=True)
    for linear in (tpm.round(n_decimals), (0.3 * tpm).round(n_decimals)):
        assert read_block(linear).transform == "log2"
        assert read_block(np.log2(linear + 1).round(n_decimals)).transform == "none"
        floored = np.log2(np.maximum(linear, 100) + 1).round(n_decimals)
        assert read_block(floored).transform == "none"


def test_auto_leaves_small_log_matrices_unchanged():
    rng = np.random.default_rng(0)
    for n_decimals in [0, 1, 2, 3, 4] * 6:
        assert read_block(rng.uniform(0, 12, (2, 3)).round(n_decimals)).transform == "none"


def test_logged_counts_setting_overrides_detection():
    counts = np.array([[10.5, 30.25], [21, 60.5]])
    block = read_block(np.log2(counts + 1), "logged-counts")
    np.testing.assert_allclose(block.values, compute_log_cpm(counts), rtol=1e-6)
    with pytest.raises(InputError, match="not logged"):
        read_block(counts, "logged-counts")
