"""headrace.special, beside mpmath's values and SciPy's conventions."""

import functools
import importlib
import sys

import headrace as hr
import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal
from programs import SOURCE

sys.path.append(str(SOURCE / "bench"))
accuracy = importlib.import_module("special_accuracy")

OF_TWO = "xlogy", "rel_entr"
MOST_ULPS = 8


@functools.cache
def samples(name, dtype):
    operands = accuracy.arguments(name, dtype, 40)
    return operands, accuracy.exact_values(name, operands)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", accuracy.EXACT)
def test_errors_are_a_few_units_in_the_last_place(name, dtype, device):
    assert accuracy.largest_error(name, *samples(name, dtype), device) <= MOST_ULPS


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", accuracy.EXACT)
def test_poles_and_the_ends_of_domains_are_scipys(name, dtype, device):
    x = np.array([0, -0.0, 0.5, 1, -1, 2, -2, 1e17, 1e30, -1e30, np.inf, -np.inf, np.nan], dtype)
    operands = (x[:, None], x) if name in OF_TWO else (x,)
    found = getattr(hr.special, name)(*(hr.array(each, device=device) for each in operands))
    with np.errstate(all="ignore"):
        expected = getattr(scipy.special, name)(*operands)
    assert_allclose(found.numpy(), expected, MOST_ULPS * np.finfo(dtype).eps, strict=True)


def test_they_fuse(capsys):
    x = hr.linspace(0.1, 0.9, 1000, device="cpu")
    hr.explain(hr.special.entr(hr.special.ndtr(scipy.special.logit(x) * 2)).sum())
    assert capsys.readouterr().out.endswith("logit, multiply, ndtr, entr, sum\n")


def test_types_and_outputs():
    assert hr.special.gammaln(hr.array([5], hr.int8, device="cpu")).dtype == hr.float64
    halves = hr.array([0.25, 3], hr.float16, device="cpu")
    assert hr.special.xlogy(2, halves, out=halves) is halves
    assert_array_equal(halves, (2 * np.log([0.25, 3])).astype(np.float16))


def test_scipy_computes_the_rest_and_the_result_stays_on_the_device(device):
    z = np.array([0.5 + 1j, -2j])
    for name, x in ("erf", z), ("psi", z), ("i0", z.real), ("i0", np.array(2.0)):
        found = getattr(hr.special, name)(hr.array(x, device=device))
        assert found.device == device
        assert_array_equal(found.numpy(), getattr(scipy.special, name)(x))
    assert not hasattr(hr.special, "no_such_function")
