"""headrace.linalg against numpy.linalg."""

import fractions
import math

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

SQUARES = [(0, 0), (1, 1), (4, 4), (3, 2, 5, 5), (0, 3, 3), (700, 3, 3)]
RECTANGLES = [*SQUARES[:5], (5, 3), (2, 3, 6), (3, 0), (0, 3), (40, 33)]
ORDERS = ["fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf]


@pytest.fixture(autouse=True)
def no_numpy(request, monkeypatch):
    if "numpy_serves" not in request.node.name:
        monkeypatch.setattr(hr._host, "run", lambda *a, **k: pytest.fail(f"NumPy ran {a[0]}"))


def sample(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else 9 * real).astype(dtype)


def agrees(name, *hosts, device="cpu", up_to_phase=False, **options):
    arrays = [hr.array(x, device=device) if isinstance(x, np.ndarray) else x for x in hosts]
    found = getattr(hr.linalg, name)(*arrays, **options)
    expected = getattr(np.linalg, name)(*hosts, **options)
    assert getattr(found, "_fields", None) == getattr(expected, "_fields", None)
    pairs = zip(found, expected, strict=True) if isinstance(found, tuple) else [(found, expected)]
    for ours, theirs in pairs:
        if isinstance(ours, int):
            assert ours == theirs
            continue
        assert ours.device == arrays[0].device
        ours, theirs = ours.numpy(), np.asarray(theirs)
        if up_to_phase:
            ours, theirs = abs(ours), abs(theirs)
        error = 3e-4 if theirs.dtype.char in "fF" else 1e-10
        assert_allclose(ours, theirs, error, error, strict=True, err_msg=f"{name} {options}")
    for array, host in zip(arrays, hosts, strict=True):
        assert_array_equal(array, host)


@pytest.mark.parametrize("dtype", "fdFDl")
def test_functions_of_square_matrices(dtype):
    for shape in SQUARES:
        x = sample(shape, dtype) + 40 * np.eye(shape[-1], dtype=dtype)
        for name in "inv", "det", "slogdet", "trace", "diagonal":
            agrees(name, x)
        agrees("trace", x, offset=-1, dtype=np.complex128)
        for triangle in "Lu":
            agrees("eigh", x, triangle, up_to_phase=True)
            agrees("eigvalsh", x, triangle)
        for upper in False, True:
            agrees("cholesky", x @ x.mT.conj(), upper=upper)
        for power in -3, 0, 1, 2, 5:
            agrees("matrix_power", x if dtype == "l" else x / 40, power)
        for sides in shape[-1:], (*shape[-1:], 2), (2, 1, 1, *shape[-1:], 3), (*shape[-1:], 0):
            agrees("solve", x, sample(sides, "f", 1))
        for order in [None, *ORDERS] if x.size else []:
            agrees("cond", x, order)


@pytest.mark.parametrize("dtype", "fdFDl")
def test_functions_of_any_matrices(dtype):
    for shape in RECTANGLES:
        x = sample(shape, dtype)
        for mode in "reduced", "complete", "r":
            agrees("qr", x, mode)
        agrees("svd", x, False, up_to_phase=True)
        agrees("svd", x, compute_uv=False)
        u, s, vh = (part.numpy() for part in hr.linalg.svd(hr.array(x, device="cpu")))
        count = s.shape[-1]
        assert_allclose(u[..., :count] * s[..., None, :] @ vh[..., :count, :], x, atol=1e-4)
        for factor, n in (u, shape[-2]), (vh, shape[-1]):
            assert_allclose(factor @ factor.mT.conj() - np.eye(n), 0, atol=1e-5)
        if not x.size:
            assert hr.linalg.pinv(x).shape == x.mT.shape
            assert not hr.linalg.matrix_rank(x).any() and not hr.linalg.matrix_norm(x, ord=1).any()
            continue
        for rtol in None, 0.5, np.full(shape[:-2], 0.3):
            agrees("pinv", x, **{"rcond" if dtype == "l" else "rtol": rtol})
            agrees("matrix_rank", x, rtol=rtol)
        agrees("matrix_rank", x, 2.5)
        for order in ORDERS:
            agrees("matrix_norm", x, ord=order, keepdims=order == 1)


@pytest.mark.parametrize("dtype", "fdFD")
def test_eigenvectors_are_complex_and_satisfy_their_equation(dtype):
    for shape in SQUARES:
        x = sample(shape, dtype)
        values, vectors = (part.numpy() for part in hr.linalg.eig(x))
        assert values.dtype == vectors.dtype == np.result_type(dtype, "F")
        assert_allclose(x @ vectors, vectors * values[..., None, :], atol=1e-4)
        assert_allclose(np.linalg.norm(vectors, axis=-2), 1, 1e-5)
        assert_allclose(hr.linalg.eigvals(x).numpy().sum(-1), np.linalg.trace(x), atol=1e-4)


@pytest.mark.parametrize("dtype", "fdD")
def test_least_squares(dtype):
    for shape in (7, 3), (3, 7), (4, 4), (0, 2), (2, 0), (90, 40):
        for sides in (), (2,), (0,):
            agrees("lstsq", sample(shape, dtype), sample((shape[0], *sides), dtype, 1))
    agrees("lstsq", np.ones((5, 2), dtype), sample((5,), dtype))
    agrees("lstsq", sample((7, 3), dtype), sample((7,), dtype, 1), rcond=0.9)
    x = hr.linalg.lstsq([[2.0], [0]], [[4, math.nan], [0, 1]])[0]
    assert_array_equal(x, [[2, math.nan]])


@pytest.mark.parametrize("dtype", "fDl")
def test_norms_take_numpys_arguments(dtype):
    x = sample((3, 4, 5), dtype) + 100
    agrees("norm", x)
    for keepdims in False, True:
        for order in None, 0, 1, 2, 3, -1, 0.5, math.inf, -math.inf:
            agrees("norm", x, order, 1, keepdims)
            agrees("norm", x[0, 0], order, keepdims=keepdims)
        for order in None, *ORDERS:
            agrees("norm", x, order, (2, 0), keepdims)
            agrees("norm", x[0], order, keepdims=keepdims)
        agrees("vector_norm", x, axis=(0, 2), ord=1, keepdims=keepdims)


def test_halves_do_not_overflow_in_a_norm():
    assert hr.linalg.norm(hr.array([300, 400], hr.float16, device="cpu")) == 500


def test_products():
    a, b = sample((4, 3), "d"), sample((2, 1, 3), "f")
    agrees("cross", a, b)
    agrees("cross", a.T, sample((3, 4), "l"), axis=0)
    agrees("outer", a[0], b[0, 0])
    shapes = (5,), (5, 40), (40, 2), (2, 30), (30,)
    chain = [sample(shape, "d", seed) for seed, shape in enumerate(shapes)]
    for factors in chain, chain[1:], chain[:-1], chain[:2]:
        assert_allclose(hr.linalg.multi_dot(factors), np.linalg.multi_dot(factors))


def test_results_return_to_the_device(device):
    x = sample((2, 4, 4), "f")
    for name in "inv", "slogdet", "qr", "svdvals", "eigvalsh", "norm":
        agrees(name, x, device=device)
    agrees("solve", x, x[0, 0], device=device)


def test_strided_arguments_are_read_in_place():
    host = sample((6, 5, 6), "d")
    view = hr.array(host, device="cpu")[::-2, 1:4, ::2].mT
    assert_allclose(hr.linalg.inv(view), np.linalg.inv(host[::-2, 1:4, ::2].mT))


def test_a_determinant_does_not_overflow_on_the_way():
    assert hr.linalg.det(np.diag([2.0**900, 2.0**900, 2.0**-900, -(2.0**-900)])) == -1
    assert hr.linalg.det([[1, 2], [3, 4]]) == -2
    agrees("slogdet", 1e300 * sample((9, 9), "D"))
    agrees("slogdet", np.zeros((2, 2)))


def test_faults_raise_numpys_error():
    assert hr.linalg.LinAlgError is np.linalg.LinAlgError
    batch = np.tile(np.eye(3), (40, 50, 1, 1))
    batch[[21, 33], 7, 1] = 0
    for name, args, message in [
        ("inv", [batch], r"Singular matrix, at \[21, 7\]"),
        ("solve", [np.ones((2, 2)), [1, 2]], "Singular matrix"),
        ("matrix_power", [np.ones((2, 2)), -1], "Singular matrix"),
        ("cholesky", [-np.eye(2)], "not positive definite"),
        ("det", [np.ones((2, 3))], "square"),
        ("qr", [np.ones(3)], "two axes"),
        ("svd", [[[math.nan]]], "inf or NaN"),
        ("eig", [[[math.inf]]], "infs or NaNs"),
        ("lstsq", [np.eye(2), np.ones(3)], "as many rows"),
    ]:
        with pytest.raises(np.linalg.LinAlgError, match=message):
            getattr(hr.linalg, name)(*args)
    with pytest.raises(ValueError, match="b needs 2 rows"):
        hr.linalg.solve(np.eye(2), np.ones(3))
    with pytest.raises(ValueError, match="not 3"):
        hr.linalg.matrix_norm(np.eye(2), ord=3)


def test_values_that_are_not_finite():
    x = np.array([np.ones((2, 2)), np.eye(2), [[math.nan, 0], [0, 1]], [[math.inf, 0], [0, 1]]])
    assert_array_equal(hr.linalg.cond(x, 1), [math.inf, 1, math.nan, math.inf])
    assert_array_equal(hr.linalg.cond(x[1:]), [1, math.nan, math.inf])
    assert_array_equal(hr.linalg.eigvalsh(x[1:3]), [[1, 1], [math.nan] * 2])
    assert_array_equal(hr.linalg.eigvalsh([[1, math.nan], [0, 2]]), [1, 2])


def test_numpy_serves_the_rest():
    x = sample((3, 3), "d")
    agrees("qr", x, "raw")
    agrees("pinv", x + x.T, hermitian=True)
    agrees("tensorinv", x, 1)
    half = np.array([[fractions.Fraction(1, 2)]])
    assert hr.linalg.matrix_power(half, 3)[0, 0] == fractions.Fraction(1, 8)
