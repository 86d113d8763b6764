"""The CPU's vector functions, and its loops over short axes."""

import itertools
import math

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

UNARY = ["cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erf", "erfc"]
UNARY += [form.format(f) for form in ("{}", "a{}", "{}h", "a{}h") for f in ("sin", "cos", "tan")]
BINARY = ["pow", "atan2", "hypot", "fmod"]
SHORT_LENGTHS = [2, 3, 5, 7, 12, 16, 17, 24, 37, 63, 64, 100, 130]


def on_cpu(values):
    return hr.asarray(values, device="cpu", copy=True)


def arguments_of(dtype):
    """Each pair of special values, then every exponent and several ranges, mixed."""
    limits, random = np.finfo(dtype), np.random.default_rng(1)
    special = np.array([0, 0.5, 1, 2, 3, limits.max, limits.smallest_subnormal, np.inf, np.nan])
    special = np.concatenate([special, -special]).astype(dtype)

    def mixed():
        ranges = [random.uniform(-top, top, 2000) for top in (1, 4, 30, 110, 750, 2e6)]
        turns, whole = np.arange(2000) * 331 * np.pi / 2, random.integers(-40, 40, 2000)
        usual = np.concatenate([*ranges, turns, whole]).astype(dtype)
        return random.permutation(np.append(usual, np.frombuffer(random.bytes(32000), dtype)))

    return [np.append(grid, mixed()) for grid in np.meshgrid(special, special)]


def function_named(name):
    function = hr.Map(f"z = {name}(x, y);" if name in BINARY else f"z = {name}(x);")
    return lambda *arrays: function(**dict(zip("xy", map(on_cpu, arrays), strict=False))).numpy()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", UNARY + BINARY)
def test_a_function_is_within_5_ulps_and_has_the_special_values_of_c(name, dtype):
    arguments = arguments_of(dtype)[: 2 if name in BINARY else 1]
    found = function_named(name)(*arguments)
    with np.errstate(all="ignore"):
        if name.startswith("erf"):
            exact = np.vectorize(getattr(math, name))(*arguments)
        else:
            exact = getattr(np, name)(*(x.astype(np.longdouble) for x in arguments))
        nearest = exact.astype(dtype)
        is_special = ~np.isfinite(nearest) | (exact == 0)
        ulps = np.abs(found - exact) / np.spacing(np.abs(np.nextafter(nearest, dtype(0))))
    assert_array_equal(found[is_special], nearest[is_special])
    assert_array_equal(np.signbit(found[found == 0]), np.signbit(nearest[found == 0]))
    assert ulps[~is_special].max() <= (0 if name == "fmod" else 5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", UNARY + BINARY)
def test_a_result_does_not_depend_on_its_neighbours(name, dtype):
    arguments = arguments_of(dtype)[: 2 if name in BINARY else 1]
    function = function_named(name)
    mixed = function(*arguments)
    for places in (np.argsort(np.abs(arguments[0])), np.arange(500, 507), np.arange(900, 901)):
        assert_array_equal(function(*(x[places] for x in arguments)), mixed[places])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_results_that_are_whole_numbers_are_exact(dtype):
    whole = np.arange(-200, 200, dtype=dtype)
    exponents = np.arange(11, dtype=dtype)
    tens = np.array([10**k for k in range(11)], dtype)
    assert_array_equal(function_named("pow")(whole, np.full_like(whole, 3)), whole * whole * whole)
    assert_array_equal(function_named("pow")(np.full_like(tens, 10), exponents), tens)
    assert_array_equal(function_named("cbrt")(whole * whole * whole), whole)
    assert_array_equal(function_named("log10")(tens), exponents)
    assert_array_equal(function_named("log2")(function_named("exp2")(whole % 120)), whole % 120)
    assert_array_equal(function_named("hypot")(3 * whole, 4 * whole), 5 * np.abs(whole))
    assert function_named("cos")(np.linspace(-1e-3, 1e-3, 9999, dtype=dtype)).max() == 1


@pytest.mark.parametrize("dtype", ["i1", "i2", "f4", "f8", "c16"])
@pytest.mark.parametrize("length", SHORT_LENGTHS)
def test_short_rows_are_read_repeated_and_written(length, dtype):
    host = np.random.default_rng(1).integers(0, 9, (301, length + 1)).astype(dtype)
    x = on_cpu(host)
    for array in (host, x):
        array[:, 1:] = array[:, :-1] * array[:, :1] + array[0, 1:]
    assert_array_equal(x.numpy(), host)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize("length", SHORT_LENGTHS)
def test_folds_and_products_along_a_short_axis(length, dtype):
    def results(xp, x, centres):
        distances = xp.sum((x[:, None, :] - centres) ** 2, axis=-1)
        extremes = xp.argmin(x, axis=1), xp.max(x, axis=1)
        return distances, xp.sum(x, axis=1), *extremes, distances.T @ x, x @ centres.T

    random = np.random.default_rng(1)
    for rows in (1, 9, 1003):
        hosts = [random.integers(0, 4, (count, length)).astype(dtype) for count in (rows, 5)]
        expected = results(np, *hosts)
        for found, wanted in zip(results(hr, *map(on_cpu, hosts)), expected, strict=True):
            assert_array_equal(found.numpy(), wanted)


@pytest.mark.parametrize("length", SHORT_LENGTHS)
def test_a_nan_stays_in_the_sum_of_its_own_row(length):
    host = np.ones((203, length), np.float32)
    host[::3, 0] = np.nan
    assert_array_equal(hr.sum(on_cpu(host), axis=1).numpy(), host.sum(axis=1))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    "shape",
    [(1003, 3, 3), (70, 300, 17), (24, 5000, 12), (2, 129, 700), (37, 64, 33), (300, 9, 200)],
)
def test_thin_products_in_every_layout(shape, dtype):
    rows, terms, columns = shape
    random = np.random.default_rng(1)
    a = random.integers(-4, 4, (2, rows, terms)).astype(dtype)
    b = random.integers(-4, 4, (2, terms, columns)).astype(dtype)
    a[0, 1, 2] = np.nan

    def layouts(host):
        turned = np.ascontiguousarray(host.mT)
        return on_cpu(host), on_cpu(turned).mT, on_cpu(host[:, ::-1, ::-1].copy())[:, ::-1, ::-1]

    for x, y in itertools.product(layouts(a), layouts(b)):
        assert_array_equal((x @ y).numpy(), a @ b)
        assert_array_equal((x @ y[0]).numpy(), a @ b[0])


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "i4"])
@pytest.mark.parametrize("length", [32, 33, 100, 511, 1000, 1030, 4095, 5003])
def test_extremes_and_variances_of_rows(length, dtype):
    host = np.random.default_rng(1).integers(-99, 99, (length % 97 + 70, length)).astype(dtype)
    host[0], host[1, -1], host[2, 0] = 7, 120, -120
    if dtype[0] == "f":
        host[3, [length // 2, -1]], host[4] = np.nan, np.inf
    x = on_cpu(host)
    for name in ("max", "argmax", "argmin", "all"):
        for part in (np.s_[:], np.s_[:, ::-1]):
            found = getattr(hr, name)(x[part], axis=1).numpy()
            assert_array_equal(found, getattr(np, name)(host[part], axis=1), name)
    assert_allclose(hr.var(x[5:], axis=1).numpy(), host[5:].var(axis=1, dtype="f8"), rtol=2e-6)
