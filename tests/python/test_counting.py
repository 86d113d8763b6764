"""bincount, histogram and repeat, against NumPy."""

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose
from programs import leave_without
from test_indexing import (  # noqa: F401
    INDEX_TYPES,
    LARGE,
    assert_same,
    nothing_runs_in_numpy,
    on,
    some,
)


@pytest.mark.parametrize(("size", "bins"), [(0, 5), (1, 1), (1000, 100), (LARGE, 100)])
def test_bincount_of_every_type(device, size, bins):
    dice = np.random.default_rng(size)
    for dtype in some(device, ["?", *INDEX_TYPES]):
        host = dice.integers(bins, size=size).astype(dtype)
        for least in (0, 3, 200):
            wanted = np.bincount(host.astype("i8"), minlength=least)
            assert_same(hr.bincount(on(device, host), minlength=least), wanted)


@pytest.mark.parametrize("bins", [4097, 8000, 8001, 10**6])
def test_bincount_into_many_bins(device, bins):
    dice = np.random.default_rng(bins)
    uniform = dice.integers(bins, size=LARGE)
    for host in (uniform, np.sort(uniform), uniform // 2048 * 2048, np.full(LARGE, bins - 1)):
        assert_same(np.bincount(on(device, host)), np.bincount(host))


def test_bincount_of_formulas_with_weights(device):
    dice = np.random.default_rng(1)
    host, weights = dice.random(LARGE, "f4"), dice.standard_normal(LARGE, "f4")

    def total(x, w):
        return np.bincount((x * x * 50).astype("i4"), w + 1, 60)

    found = total(on(device, host), on(device, weights)).numpy()
    assert_allclose(found, total(host, weights), 1e-12, strict=True)
    assert_same(total(on(device, host), on(device, weights)), found)


def test_weights_of_any_size_keep_their_own_bins_precision(device):
    dice = np.random.default_rng(5)
    keys = dice.integers(8, size=LARGE)
    for spread in (0, 12, 90):
        weights = dice.uniform(-1, 2, LARGE) * 2.0 ** (spread * (keys - 4))
        found = hr.bincount(on(device, keys), on(device, weights))
        assert_allclose(found.numpy(), np.bincount(keys, weights), 1e-12, strict=True)
    weights = np.where(np.arange(LARGE) == 9, np.nan, 0)
    assert_same(hr.bincount(on(device, keys), on(device, weights)), np.bincount(keys, weights))
    assert_histograms_agree(device, keys, 3, (1, 6), weights=dice.integers(-(2**35), 2**35, LARGE))


def near_edges(dice, edges, dtype):
    """Each edge and its two neighbours, among numbers that are anywhere or nowhere."""
    given = edges.astype(dtype)
    anywhere = dice.uniform(edges[0] - 1, edges[-1] + 1, LARGE).astype(dtype)
    if given.dtype.kind != "f":
        return np.concatenate([given, anywhere])
    special = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0], dtype)
    sides = [np.nextafter(given, special[k]) for k in (1, 2)]
    return np.concatenate([given, *sides, anywhere, special])


def assert_histograms_agree(device, host, *args, **options):
    given = {key: on(device, value) for key, value in options.items()}
    found = np.histogram(on(device, host), *args, **given)
    for own, wanted in zip(found, np.histogram(host, *args, **options), strict=True):
        assert_same(own, wanted)


def test_equal_bins_have_numpys_edges_and_counts(device):
    dice = np.random.default_rng(2)
    for dtype in some(device, ["f4", "f8", "i2", "i8"]):
        for bins, ends in [(1, (0, 1)), (7, (-0.3, 9.1)), (256, (0, 1)), (9001, (1000, 1003.7))]:
            host = near_edges(dice, np.linspace(*ends, bins + 1), dtype)
            assert_histograms_agree(device, host, bins, ends)
            assert_histograms_agree(device, host[np.isfinite(host)], bins)


def test_given_edges_have_numpys_counts(device):
    dice = np.random.default_rng(3)
    uneven = np.sort(dice.standard_normal(30))
    for dtype in some(device, ["f4", "f8", "i4"]):
        for edges in (uneven, uneven.astype("f4"), np.array([-2, 0, 0, 1, 5, 5])):
            assert_histograms_agree(device, near_edges(dice, edges, dtype), edges)
    assert_histograms_agree(device, near_edges(dice, uneven, "f8"), [-np.inf, 0, 1, np.inf])
    assert_histograms_agree(device, 2**60 + np.arange(9), 2**60 + np.array([1, 2, 5]))


def test_small_histograms(device):
    x = np.array([[1, 5, 2], [2, 2, 9]], "f4")
    weights = np.array([[1, -2, 3], [4, 5, 6]])
    for host, args, options in [
        (x.T, (), {}),
        (x[:0], (3,), {}),
        (x * 0, (3,), {}),
        (x.astype("f2"), (5,), {}),
        (x.astype("u1"), (4, (2, 2)), {}),
        (x, (4, (np.float64(0.1), np.float32(7.3))), {}),
        (x, ([3],), {}),
        (x, (4,), {"density": True}),
        (x, (4, (2, 6)), {"weights": weights}),
        (x, ([0, 2, 9],), {"weights": weights.astype("f4"), "density": True}),
        (x, (3,), {"weights": weights * 1j}),
    ]:
        assert_histograms_agree(device, host, *args, **options)


def test_other_options_are_served_by_numpy(device):
    assert_histograms_agree(device, np.arange(9.0), "sturges")
    with pytest.raises(TypeError, match="float"):
        hr.bincount(hr.ones(2, device=device))


def test_repeat_with_counts_on_the_device(device):
    dice = np.random.default_rng(4)
    host = dice.integers(9, size=(3, 500))
    for axis, counts in [
        (0, np.array([2, 0, 1], "u1")),
        (0, np.zeros(3, "i4")),
        (0, np.array([True, False, True])),
        (-1, dice.integers(40, size=500)),
        (None, dice.integers(3, size=1500)),
        (1, np.array([2])),
    ]:
        assert_same(
            hr.repeat(on(device, host), on(device, counts), axis), host.repeat(counts, axis)
        )


def test_bad_counts_are_refused(device):
    x = hr.asarray([1, -2, 3], device=device)
    for call, error, text in [
        (lambda: hr.bincount(x), ValueError, "-2 is negative"),
        (lambda: hr.bincount(x.astype("i1"), x), ValueError, "-2 is negative"),
        (lambda: hr.bincount(x[None]), ValueError, "a vector"),
        (lambda: hr.bincount(x, x[:2]), ValueError, "as many weights"),
        (lambda: hr.bincount(abs(x) << 55), MemoryError, "no room"),
        (lambda: hr.histogram(x, 0), ValueError, "bins"),
        (lambda: hr.histogram(x, 3, (2, 1)), ValueError, "backwards"),
        (lambda: hr.histogram(x / 0), ValueError, "not finite"),
        (lambda: hr.histogram(x, [2, 1]), ValueError, "must not fall"),
        (lambda: hr.histogram(x.astype("f2"), 5000), ValueError, "cannot be cut"),
        (lambda: hr.repeat(x, x), ValueError, "negative"),
        (lambda: hr.repeat(x, abs(x) << 61), ValueError, "too many"),
    ]:
        with pytest.raises(error, match=text):
            call()


def test_more_than_2_to_the_32_elements():
    if reason := hr.why_absent("cuda"):
        leave_without("cuda", reason)
    size, rare = 2**32 + 12345, [5, 2**31 + 1, 2**32 + 7]
    if hr.Device("cuda").memory_bytes < 4 * size:
        leave_without("cuda", "the GPU has too little memory")
    x = hr.zeros(size, dtype="u1", device="cuda")
    x[rare] = [1, 2, 2]
    assert hr.nonzero(x)[0].tolist() == rare
    assert hr.bincount(x).tolist() == [size - 3, 1, 2]
    chosen = x[x != 1]
    assert chosen.shape == (size - 1,)
    assert hr.flatnonzero(chosen).tolist() == [place - 1 for place in rare[1:]]
