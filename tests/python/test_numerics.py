"""NumPy's statistics and numerical formulas, against NumPy."""

import warnings

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose

rng = np.random.default_rng(1)
REALS = rng.normal(0, 3, (4, 5, 6))
GAPS = np.where(rng.random(REALS.shape) < 0.3, np.nan, REALS)
GAPS[1, 2], GAPS[0, 0, :3] = np.nan, [np.inf, -np.inf, 0]
KNOTS = np.array([-4, -1, -1, 0, 2, 5.0])

FOLDS = "nansum nanprod nanmean nanvar nanstd nanmin nanmax nanmedian".split()
CALLS = [
    *(
        f"{name}(gaps, {axis})"
        for name in FOLDS
        for axis in ("None", "-1", "(0, 1), keepdims=True")
    ),
    *"""nanvar(gaps, 2, ddof=4); nanargmin(gaps); nanargmax(gaps, 1, keepdims=True)
    nanquantile(gaps[1:], 0.3, 2); nanpercentile(gaps[1:], 100); nanmedian(gaps[:0], 1)
    nan_to_num(gaps); nan_to_num(gaps, True, 7, 8, -9); (nan_to_num(gaps, False), gaps)
    average(x); average(x, None, abs(x) + 1)
    average(x, 1, abs(x[0, :, 0]) + 1, True, keepdims=True)
    cov(x[0]); cov(x[0], x[1], False, True); cov(x[0, 0]); cov(x[0, 0], x[0, 1], ddof=2)
    corrcoef(x[0]); corrcoef(x[0], rowvar=False); gradient(x); gradient(x[:2], 0.5, axis=0)
    gradient(x, 2, 3, axis=(2, 1)); trapezoid(x); trapezoid(x, dx=0.5, axis=0)
    trapezoid(x[:, :0], axis=1)
    trapezoid(x, x[:, 0, 0], axis=0); trapezoid(x, x, axis=1); sinc(x); sinc(x * 0)
    interp(gaps, knots, x[0, 0]); interp(knots, knots, gaps[0, 0]); interp(x, knots, knots, 9, -9)
    interp(0.5, knots, knots); kron(x, x[0]); kron(x[0, 0], x[1])
    select([x > 1, x > 0], [x, x * x], 5)
    (copyto(x, gaps, where=x > 1), x)[1]; (copyto(x, x[0]), x)[1]; digitize(gaps, knots)
    digitize(x, knots[::-1], True); lexsort((x, x > 0, x > 2), 1); lexsort(x[0])
    union1d(gaps, x); intersect1d(gaps, x); setdiff1d(gaps, x[0]); intersect1d(x, knots)
    take(x, [-9, 2, 40], 1, mode="wrap"); take(x, [-9, 2, 400], mode="clip")""".replace(
        "\n", ";"
    ).split(";"),
]


def arrays_in(result):
    return list(result) if isinstance(result, tuple) else [result]


def check(call, dtype, device):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        gaps = GAPS if np.dtype(dtype).kind == "f" else REALS
        given = {"x": REALS.astype(dtype), "gaps": gaps.astype(dtype), "knots": KNOTS.copy()}
        own = {name: hr.array(array, device=device) for name, array in given.items()}
        wanted = eval(call.strip(), dict(vars(np)), given)
    found = eval(call.strip(), dict(vars(hr)), own)
    for ours, numpys in zip(arrays_in(found), arrays_in(wanted), strict=True):
        assert ours.device == device
        tolerance = 2e-5 if dtype == "float32" else 1e-12
        assert_allclose(ours.numpy(), numpys, tolerance, tolerance, strict=True, err_msg=call)


@pytest.fixture
def never_on_the_host(monkeypatch):
    monkeypatch.setattr(hr._host, "run", lambda *_, **__: pytest.fail("it ran on the host"))


@pytest.mark.usefixtures("never_on_the_host")
def test_formulas_agree_with_numpy(device):
    for dtype in ["float32", "float64", "int32"] if device.backend == "cpu" else ["float64"]:
        for call in CALLS:
            check(call, dtype, device)
    check("isposinf(gaps), isneginf(gaps)", "float64", device)


def test_bits_and_ranges_stay_on_a_device(device, request):
    if device.backend != "cpu":
        request.getfixturevalue("never_on_the_host")
    check("x.view(int64), x[:, ::2].view(uint8), x.T.view(int64)", "float64", device)
    check("add.reduceat(x, [1, 1, 2, 5], 2), maximum.reduceat(gaps, [0, 3], 1)", "float64", device)
    halves = hr.asarray([1.0, -2.0], hr.bfloat16, device=device)
    assert halves.view(hr.uint16).tolist() == [0x3F80, 0xC000]
    assert halves.view(hr.uint16).view(hr.bfloat16).tolist() == [1, -2]


@pytest.mark.parametrize(
    "call",
    [
        "gradient(x, x[:, 0, 0].cumsum(), axis=0)",
        "gradient(x, edge_order=2)",
        "nan_to_num(gaps * 1j)",
        "nanmax(gaps, 1, initial=3)",
        "nanquantile(gaps, [0.1, 0.5], 0, method='lower')",
        "interp(x, knots, knots, period=3)",
        "cov(x[0], fweights=[1, 2, 3, 1, 2, 3])",
        "intersect1d(x, gaps, return_indices=True)",
        "add.reduceat(x, [3, 1])",
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_other_options_are_left_to_numpy(call):
    with hr.Queue("cpu"):
        check(call, "float64", hr.Device("cpu"))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: hr.nanargmax(x * np.nan), ValueError, "only NaNs"),
        (lambda x: hr.average(x, weights=x * 0), ZeroDivisionError, "sum to zero"),
        (lambda x: hr.digitize(x, x), ValueError, "neither ascend nor descend"),
        (lambda x: hr.gradient(x[:1]), ValueError, "under two elements"),
        (lambda x: hr.interp(x, x, x[1:]), ValueError, "shapes"),
        (lambda x: hr.lexsort((x, x[1:])), ValueError, "differ in shape"),
        (lambda x: hr.nanquantile(x, 1.5), ValueError, "not from 0 to 1"),
        (lambda x: x.astype(hr.bfloat16).view(hr.int32), ValueError, "whole"),
    ],
)
def test_bad_arguments_are_refused(call, error, cause):
    with pytest.raises(error, match=cause):
        call(hr.asarray([1.0, 3.0, 2.0], device="cpu"))
