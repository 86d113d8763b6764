import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

X = np.random.default_rng(1).integers(-8, 8, (3, 4, 5)).astype(np.float32)


def test_map_allocates_its_results(device):
    x, bias = hr.asarray(X, device=device), hr.asarray(X[0, 0], device=device)
    y = hr.Map("y = max(a*x + b, 0);")(x=x.with_policy("streaming"), a=2.0, b=bias)
    assert y.device == device
    assert_array_equal(y, np.maximum(2 * X + X[0, 0], 0), strict=True)


def test_map_returns_the_arrays_that_it_was_given():
    y = np.ones_like(X)
    same, positive = hr.Map("y += x; t = x > 0; positive = t;")(x=X, y=y)
    assert same is y
    assert_array_equal(y, X + 1)
    assert_array_equal(positive, X > 0, strict=True)


@pytest.mark.parametrize(
    "number", [True, np.True_, 2**63 + 1, np.int8(-3), 0.1, np.float32(0.5), 2j, np.complex64(1j)]
)
def test_numbers_keep_their_values(number):
    y = np.zeros(1, np.asarray(number).dtype)
    assert hr.Map("y = a;")(y=y, a=number)[0] == number


def test_folds_on_a_device(device):
    x = hr.asarray(X, device=device)
    assert_array_equal(hr.sum(x, axis=(0, 2)), X.sum((0, 2)), strict=True)
    assert_array_equal(hr.argmax(x, axis=1), X.argmax(1), strict=True)
    assert_array_equal(hr.cumulative_sum(x, axis=0), X.cumsum(0), strict=True)


@pytest.mark.parametrize(
    "name", ["sum", "prod", "min", "max", "argmin", "argmax", "any", "all", "mean", "var", "std"]
)
@pytest.mark.parametrize("dtype", [np.float64, np.int32])
def test_reductions_are_numpys(name, dtype):
    x = X[:2, :2].astype(dtype)
    for options in {}, {"axis": -1}, {"axis": 1, "keepdims": True}:
        assert_allclose(
            getattr(hr, name)(x, **options), getattr(np, name)(x, **options), strict=True
        )


def test_options_of_folds():
    x = X.astype(np.int8)
    assert_array_equal(hr.sum(x * 15, dtype=hr.int8), np.sum(x * 15, dtype=np.int8), strict=True)
    assert_allclose(hr.var(X, axis=0, correction=1), X.var(0, ddof=1), rtol=1e-6)
    for name in "cumulative_sum", "cumulative_prod":
        for source in x, x[:, :0]:
            options = {"axis": -2, "include_initial": True}
            assert_array_equal(
                getattr(hr, name)(source, **options),
                getattr(np, name)(source, **options),
                strict=True,
            )
    assert hr.Scan("y = sum(x);")(x=np.ones(3), exclusive=True).numpy().tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="needs an axis"):
        hr.cumulative_sum(X)
    with pytest.raises(ValueError, match="axis = 3"):
        hr.sum(X, axis=3)


def test_pooling_and_convolution_are_pytorchs():
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    torch.manual_seed(1)
    x, weights, bias = torch.randn(2, 4, 9, 8), torch.randn(6, 2, 3, 2), torch.randn(6)
    pool = {"stride": 2, "padding": 1, "ceil_mode": True}
    convolution = {"stride": (2, 1), "padding": 1, "dilation": (1, 2), "groups": 2}
    for actual, expected in [
        (hr.max_pool(x, 3, **pool), functional.max_pool2d(x, 3, **pool)),
        (
            hr.average_pool(x, (3, 2), padding=1, count_padding=False),
            functional.avg_pool2d(x, (3, 2), padding=1, count_include_pad=False),
        ),
        (hr.global_max_pool(x, axes="nhwc"), x.amax((1, 2))),
        (hr.global_average_pool(x, out=torch.empty(2, 4)), x.mean((2, 3))),
        (
            hr.convolve(x, weights, bias, **convolution),
            functional.conv2d(x, weights, bias, **convolution),
        ),
    ]:
        torch.testing.assert_close(torch.from_dlpack(actual), expected)


def test_numpys_scalars_keep_their_types(device):
    add = hr.Map("y = x + s;")
    x = hr.asarray(np.uint8([255]), device=device)
    for scalar in np.int64(1), np.uint8(1), np.int8(-1), np.float32(0.5), np.float16(0.5), np.True_:
        np.testing.assert_array_equal(add(x=x, s=scalar), np.uint8([255]) + scalar, strict=True)
    assert add(x=x, s=1).item() == 0
    with hr.Queue("cpu"):
        assert hr.max(np.float64(1e300)).item() == hr.max(1e300).item() == 1e300
        assert hr.sum(np.complex64(1j)).dtype == hr.complex64
        assert hr.full(2, np.uint64(2**63)).dtype == hr.uint64


def test_a_complex_array_becomes_bools(device):
    z = hr.asarray(np.complex64([0, 1j, 2, complex(0, np.nan)]), device=device)
    assert hr.astype(z, hr.bool).numpy().tolist() == [False, True, True, True]
