"""Each function of arrays, for every type, beside NumPy's."""

import itertools
import operator

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

TYPES = ["bool", "i1", "u1", "i2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
EXACT_UNARY = """abs bitwise_invert ceil conj fabs floor imag isfinite isinf isnan logical_not
    negative positive real rint round sign signbit sqrt square trunc"""
CLOSE_UNARY = """acos acosh angle asin asinh atan atanh cbrt cos cosh exp exp2 expm1 log log10 log1p
    log2 sin sinh tan tanh"""
EXACT_BINARY = """add bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor
    copysign divide equal floor_divide fmax fmin fmod greater greater_equal less less_equal
    logical_and logical_or logical_xor maximum minimum multiply nextafter not_equal remainder
    subtract"""
CLOSE_BINARY = "atan2 hypot logaddexp pow"
CIRCULAR = "sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"
OF_REALS = ["atan2", "copysign", "hypot", "logaddexp", "nextafter"]


def values_of(name):
    dtype = np.dtype(name)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return (
            np.array([0, 1, 2, 7, 100, -1, -27, limits.min, limits.max], object)
            .clip(limits.min)
            .astype(dtype)
        )
    if dtype.kind == "c":
        return np.array([0.5 + 0.25j, -2 + 1j, 3 - 4j, 1e-3j], dtype)
    return np.array([0, -0.0, 0.1, -0.5, 1, 2.5, -4.4, 7, np.inf, -np.inf, np.nan], dtype)


def compare(name, is_exact, *operands):
    has_complex = any(np.iscomplexobj(operand) for operand in operands)
    own = [hr.asarray(x, copy=True) if isinstance(x, np.ndarray) else x for x in operands]
    label = f"{name}{[getattr(x, 'dtype', x) for x in operands]}"
    try:
        with np.errstate(all="ignore"):
            expected = np.asarray(getattr(np, name)(*operands))
    except TypeError:
        with pytest.raises(TypeError):
            getattr(hr, name)(*own)
        return
    # NumPy orders complex numbers by their parts, and turns bools into numbers for these.
    if has_complex and name.startswith(("greater", "less", "max", "min", "fmax", "fmin")):
        return
    if operands[0].dtype == bool and name in ("conj", "round", "angle"):
        return
    if has_complex and name == "log1p":
        # NumPy adds 1 first, and so loses digits.
        expected = np.log1p(operands[0].astype(np.clongdouble)).astype(expected.dtype)
    if name == "floor_divide" and expected.dtype.kind == "f":
        # The Array API's values, where NumPy has Python's.
        x, y = (np.asarray(operand, expected.dtype) for operand in operands)
        with np.errstate(all="ignore"):
            expected = np.where(np.isinf(x) | np.isinf(y), x / y, expected)
    found = getattr(hr, name)(*own).numpy()
    if expected.dtype.kind in "biu" or (is_exact and not has_complex):
        assert_array_equal(found, expected, label, strict=True)
    else:
        tolerance = 8 * np.finfo(expected.dtype).eps
        assert found.dtype == expected.dtype, label
        is_usual = np.isfinite(expected) if has_complex else ...
        assert_allclose(
            found[is_usual],
            expected[is_usual],
            rtol=tolerance * (30 if name == "pow" else 1),
            err_msg=label,
        )


@pytest.mark.parametrize("name", EXACT_UNARY.split() + CLOSE_UNARY.split())
def test_functions_of_one_array(name):
    for dtype in TYPES:
        compare(name, name in EXACT_UNARY.split(), values_of(dtype))


def test_the_sign_of_zero_is_positive_zero():
    for zero in np.float32([-0.0]), np.complex128([complex(-0.0, -0.0)]):
        assert hr.sign(zero).tobytes() == np.sign(zero).tobytes()


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", *CIRCULAR.split()])
def test_complex_functions_of_infinities_and_nans_are_cs(name):
    parts = [0.0, -0.0, 0.5, -2, np.inf, -np.inf, np.nan]
    for dtype in "c8", "c16":
        z = np.array([complex(a, b) for a in parts for b in parts], dtype)
        if name == "acosh":
            z = z[(z.real != 0) | ~np.isnan(z.imag)]  # C17 changed this result
        with np.errstate(all="ignore"):
            expected = getattr(np, name)(z)
        found = getattr(hr, name)(z).numpy()
        # Beside a NaN, C leaves a part's sign open.
        for values in found, expected:
            is_open = np.isnan(values)
            values.real[is_open], values.imag[is_open] = (
                abs(values.real[is_open]),
                abs(values.imag[is_open]),
            )
        assert_allclose(found.real, expected.real, rtol=1e-6)
        assert_allclose(found.imag, expected.imag, rtol=1e-6)


@pytest.mark.parametrize("name", EXACT_BINARY.split() + CLOSE_BINARY.split())
def test_functions_of_two_arrays(name):
    for first, second in itertools.product(TYPES, TYPES):
        a, b = values_of(first), values_of(second)
        if name in OF_REALS and {a.dtype.kind, b.dtype.kind} == {"i", "u"}:
            # The integers are promoted first, where NumPy takes each to a real.
            assert getattr(hr, name)(a[:1], b).dtype == getattr(np, name)(a[:1] + b, b).dtype
            continue
        if name == "pow" and np.result_type(a, b).kind in "iuc":
            b = b[(b.real >= 0) & (b.real < 101)]
        if np.result_type(a, b).kind == "c":
            a, b = a[np.isfinite(a)], b[np.isfinite(b)]
        compare(name, name in EXACT_BINARY.split(), a[:, None], b)


@pytest.mark.parametrize("name", ["add", "divide", "floor_divide", "pow", "less", "maximum"])
def test_pythons_numbers_are_weak_and_numpys_are_not(name):
    for dtype in TYPES:
        for number in True, 2, 3, 0.5, 0.1, np.float32(2), np.int64(3):
            is_exact = name != "pow"
            if name == "pow" and (number == 0.5 or dtype == "bool"):
                continue  # NumPy's function differs from its operator here
            compare(name, is_exact, values_of(dtype), number)


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "and",
        "or",
        "xor",
        "lshift",
        "rshift",
        "matmul",
    ],
)
def test_operators_reflected_and_in_place(name):
    dtype = "f8" if name == "truediv" else "i8"
    a, b = np.array([[9, 7], [5, 3]], dtype), np.array([[1, 2], [3, 4]], dtype)
    plain, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    own = hr.asarray(a, copy=True)
    for found in plain(own, b), plain(a.tolist(), hr.asarray(b)):
        assert isinstance(found, hr.Array)
        assert_array_equal(found, plain(a, b), strict=True)
    view = own[...]
    assert in_place(own, b) is own
    assert_array_equal(view, plain(a, b), strict=True)


def test_a_scalar_result_is_not_changed_in_place():
    x = hr.arange(3.0, device="cpu")
    total, element = x.sum(), x[1]
    kept = [total, element]
    total += 1
    element *= 5
    x[0], x[1] = x[1], x[0]
    assert [float(v) for v in (*kept, total, element)] == [3, 1, 4, 5] and x.tolist() == [1, 0, 2]


def test_errors_name_the_call_the_shapes_and_the_cause():
    x, whole = hr.ones((2, 3), device="cpu"), hr.arange(3, dtype=hr.uint8, device="cpu")
    for call, error, text in [
        (lambda: x + x.T, ValueError, r"add: shapes \[2, 3\] and \[3, 2\] do not broadcast"),
        (lambda: x @ x, ValueError, r"matmul: shapes \[2, 3\] and \[2, 3\] differ"),
        (lambda: x.sum(2), ValueError, "sum: axis = 2, but the array has 2 axes"),
        (lambda: x[:0].max(), ValueError, "max: it has no result for no elements"),
        (lambda: x & x, TypeError, "bitwise_and: it does not take f64"),
        (lambda: whole + 256, ValueError, "add: 256 does not fit u8"),
        (lambda: whole**-1, ValueError, "pow: an integer has no power"),
        (lambda: operator.iadd(whole, 0.5), TypeError, "add: the result is f64"),
        (lambda: operator.iadd(x[0], x), ValueError, r"add: the result has shape \[2, 3\]"),
        (lambda: hr.broadcast_to(x, (2, 2, 3)).__setitem__(0, 1), ValueError, "read-only"),
        (lambda: x + "1", TypeError, "unsupported operand"),
    ]:
        with pytest.raises(error, match=text):
            call()
