"""Corners of the Array API and of NumPy's signatures. array_api_suite.py runs the whole suite."""

import inspect
import pickle
import sys

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from programs import output_of
from test_interpreter import require_driver


def test_signatures_can_be_inspected():
    assert str(inspect.signature(hr.cumulative_sum)) == (
        "(x, /, *, axis=None, dtype=None, out=None, include_initial=False)"
    )
    assert "dtype" in inspect.signature(hr.sum).parameters
    for name in hr.__all__:
        if callable(function := getattr(hr, name)) and not isinstance(function, type):
            inspect.signature(function)
    assert pickle.loads(pickle.dumps(hr.exp)) is hr.exp


def test_floor_division_of_infinities(device):
    x = hr.array([np.inf, -np.inf, 3, -3, 3], device=device)
    found = (x // hr.array([2, 2, -np.inf, np.inf, np.inf], device=device)).numpy()
    assert_array_equal(found, [np.inf, -np.inf, 0, 0, 0])
    assert_array_equal(np.signbit(found), [False, True, True, True, False])


@pytest.mark.parametrize("shape", [(1,), (70,), (100_000,), (3, 40), (40, 3)])
def test_a_running_sum_keeps_negative_zeros(device, shape):
    zeros = hr.array(np.full(shape, -0.0, np.float32), device=device)
    assert np.signbit(hr.cumsum(zeros, 0).numpy()).all()


def test_a_running_product_starts_with_its_first_term(device):
    x = hr.array([[np.inf, 2j], [-2 + 1j, 1j]], device=device)
    assert hr.cumprod(x, 0)[0].tolist() == [np.inf, 2j]
    assert hr.cumprod(x, 1)[:, 0].tolist() == [np.inf, -2 + 1j]


def test_rusticl_compiles_the_sign_of_each_integer():
    env = {"OCL_ICD_VENDORS": "rusticl.icd", "RUSTICL_ENABLE": "llvmpipe"}
    require_driver("rusticl", "llvmpipe", env)
    program = """import headrace as hr
for dtype in "i1", "i2", "i4", "i8", "u1":
    x = hr.array([-7, 0, 5] * 20).astype(dtype)
    wanted = [1 if dtype == "u1" else -1, 0, 1] * 20
    assert hr.sign(x).tolist() == hr.Map("y = sign(x);")(x=x).tolist() == wanted"""
    env |= {"HEADRACE_DEVICE": "opencl", "HEADRACE_INTERPRET": "none"}
    output_of(sys.executable, "-c", program, env=env)


@pytest.mark.parametrize("axis", [0, -1])
def test_a_scalar_has_an_axis_where_numpy_says_so(axis):
    names = "sum prod min max argmin argmax any all count_nonzero cumsum ptp nansum nanmean squeeze"
    for name in names.split():
        expected = getattr(np, name)(np.array(2.0), axis=axis)
        assert_array_equal(getattr(hr, name)(hr.array(2.0), axis=axis), expected, strict=True)
    with pytest.raises(ValueError, match="has 0 axes"):
        hr.sum(hr.array(2.0), axis=(axis,))


@pytest.mark.parametrize("order", "CFAK")
def test_ravel_takes_each_order(order):
    views = (
        lambda np, x: x,
        lambda np, x: x.T,
        lambda np, x: x.transpose(1, 2, 0)[::-1, ::2],
        lambda np, x: np.broadcast_to(x[:, :1].T, (4, 3, 2)),
    )
    for view in views:
        found, expected = (view(m, m.arange(24).reshape(2, 3, 4)) for m in (hr, np))
        assert_array_equal(found.ravel(order), expected.ravel(order))
        assert_array_equal(found.flatten(order), expected.flatten(order))


def test_divmod_writes_over_its_operands():
    x, y = hr.array([7, -7, 9]), hr.array([2, 2, 5])
    quotient, remainder = hr.divmod(x, y, out=(x, y), where=hr.array([True, True, False]))
    assert quotient is x and remainder is y
    assert (x.tolist(), y.tolist()) == ([3, -4, 9], [1, 1, 5])
    assert hr.divmod(x, 2, None, y)[1] is y
    assert y.tolist() == [1, 0, 1]


@pytest.mark.parametrize("exponent", [2, 3, 4, 2.5])
def test_an_exponent_gives_the_same_bits_as_a_number_a_constant_or_a_result(device, exponent):
    host = np.random.default_rng(1).uniform(0.1, 9, 200).astype(np.float32)
    x = hr.array(host, device=device)
    expected = (x**exponent).numpy()
    assert_allclose(expected, host.astype(np.float64) ** exponent, 2 * np.finfo(np.float32).eps)
    given = hr.asarray(exponent, hr.float32, device=device)
    assert_array_equal(x**given, expected)
    hr.evaluate(given)
    assert_array_equal(x**given, expected)


def test_a_constant_whole_exponent_needs_no_pow(capsys):
    hr.explain(hr.arange(9.0) ** hr.asarray(3.0))
    assert "pow" not in capsys.readouterr().out


def test_a_scalar_takes_a_masked_write_and_no_other():
    x = hr.arange(3.0)
    element = x[1]
    element[element > 0] = 9
    assert (element.item(), x.tolist()) == (9, [0, 1, 2])
    with pytest.raises(ValueError, match="read-only"):
        element[...] = 0
    for array in hr.asarray(x[1]), x[1].reshape(1), hr.reshape(x[1], 1), x[1][None]:
        array[...] = 7
        assert (array.item(), x[1].item()) == (7, 1)


def test_an_array_on_the_cpu_goes_to_the_device_of_the_others(device):
    there, here = hr.arange(3.0, device=device), hr.ones(3, device="cpu")
    for result in here + there, there * here, hr.where(here > 0, there, 1), hr.stack([here, there]):
        assert result.device == device
    there += here
    here[...] = there
    assert (here.device.backend, here.tolist()) == ("cpu", [1, 2, 3])


def test_an_operand_that_cannot_be_shared_is_copied():
    x = hr.arange(4.0)
    for odd in np.frombuffer(bytearray(33), "f8", offset=1), np.zeros(4, ">f8"):
        odd += 2
        assert ((x + odd).tolist(), hr.sum(odd), x @ odd) == ([2, 3, 4, 5], 8, 12)
        with pytest.raises(ValueError, match="read-only"):
            hr.add(x, 1, out=odd)
    assert x[np.array([3], ">i8")] == 3


def test_a_missing_axis_raises_numpys_error():
    with pytest.raises(np.exceptions.AxisError, match="expand_dims: axis = 2"):
        hr.expand_dims(hr.ones(3), axis=2)


def test_complex_zeros_have_the_standards_signs():
    found = hr.concat([hr.expm1([complex(-0.0, 0)]), hr.tanh([complex(np.inf, 2)])]).numpy()
    assert found.tobytes() == np.array([0, 1], complex).tobytes()


@pytest.mark.parametrize("shape", [(17160,), (17161, 3)])
def test_a_scan_loads_by_address_past_the_end_of_a_line(device, shape):
    host = np.arange(np.prod(shape)).reshape(shape) ** 2
    x = hr.array(host, device=device)
    assert_array_equal(hr.cumsum(hr.diff(x, axis=0, prepend=0), 0), host)
