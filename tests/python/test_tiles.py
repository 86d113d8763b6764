"""Fused array code whose short axes make a GPU work on tiles."""

import headrace as hr
import numpy as np
import pytest


@pytest.mark.parametrize("shape", [(30011, 3), (1201, 17, 5)], ids=["long", "short"])
def test_a_fold_writes_its_terms_and_finishes_its_results(device, shape):
    values = np.random.default_rng(1).integers(-9, 10, shape).astype("i2")
    axis = len(shape) - 2
    weights = np.arange(shape[-1], dtype="i2")
    x, w = hr.array(values, device=device), hr.array(weights, device=device)
    terms = x * w
    result = hr.sum(terms, axis=axis) - w
    hr.evaluate(terms, result)
    np.testing.assert_array_equal(terms.numpy(), values * weights)
    np.testing.assert_array_equal(result.numpy(), np.sum(values * weights, axis=axis) - weights)


def test_a_complex_variance_and_a_mean_share_short_rows(device):
    parts = np.random.default_rng(1).normal(1000, 1, (4001, 34)).astype("f4")
    values = parts.view("c8")
    x = hr.array(values, device=device)
    variance, mean = hr.var(x, axis=1), hr.mean(x, axis=1)
    hr.evaluate(variance, mean)
    np.testing.assert_allclose(variance.numpy(), np.var(values.astype("c16"), axis=1), 1e-5)
    np.testing.assert_allclose(mean.numpy(), np.mean(values.astype("c16"), axis=1), 1e-6)
