"""Tridiagonal and band solves: their residuals, and their verdicts beside LAPACK's."""

import itertools

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less
from scipy.linalg import lapack


def is_emulated(device):
    """It compiles slowly, so it gets only the first of a list's cases."""
    return device.backend == "opencl" and not device.is_gpu


def cases(device, every, few=1):
    return every[:few] if is_emulated(device) else every


def sample(rng, shape, dtype):
    real, imaginary = rng.standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def solve(device, *hosts, axis=-1):
    arrays = [hr.array(host, device=device) for host in hosts]
    x, singular = hr.try_solve_tridiagonal(*arrays, axis=axis)
    for array, host in zip(arrays, hosts, strict=True):
        assert_array_equal(array, host)
    assert x.device == singular.device == device
    return x.numpy(), singular.numpy()


def backward_errors(diagonals, x, b):
    """|b - A x| / (|A| |x| + |b|) for each system, in epsilons. diagonals[k] holds A(i, i + k)."""
    n = x.shape[-1]
    residual, sums = b.astype(np.clongdouble), np.zeros(x.shape)
    for k, diagonal in diagonals.items():
        rows = slice(max(-k, 0), max(n - max(k, 0), 0))
        entries = np.broadcast_to(diagonal, x.shape)[..., rows].astype(np.clongdouble)
        residual[..., rows] -= entries * np.roll(x, -k, -1)[..., rows]
        sums[..., rows] += abs(entries)
    scale = sums.max(-1) * abs(x).max(-1) + abs(b).max(-1)
    return abs(residual).max(-1) / scale / np.finfo(x.dtype).eps


def tridiagonal_errors(lower, diagonal, upper, x, b):
    return backward_errors({-1: lower, 0: diagonal, 1: upper}, x, b)


def hard_matrices(rng, n, dtype):
    """Lower, main and upper diagonals that need pivoting, or that defeat a partition."""
    one = np.ones(n, dtype)

    def noise():
        return sample(rng, (n,), dtype)

    yield noise(), noise(), noise()
    yield noise() / 9, 3 * one, noise() / 9
    yield one + noise() / 50, one * (n % 2) * (np.arange(n) == 0), one  # zeros on the diagonal
    yield one, 1e-6 * noise(), one
    yield noise(), noise() * (np.arange(n) % 4 != 1), noise()
    yield -one, -one, one  # partial pivoting on a partition's columns grows as Fibonacci's numbers
    yield -8 * one, one, 8 * one
    yield -one, 2 * one, -one
    yield one, -1.9 * one, one
    yield one, 4 * one + 1e25 * (np.arange(n) == 0), one
    rows = 10 ** rng.uniform(-6, 6, n)
    yield rows * noise(), rows * noise(), rows * noise()
    for scale in np.finfo(dtype).max ** 0.7, np.finfo(dtype).tiny ** 0.7:
        yield scale * one, 3 * scale * one, -scale * one


def test_a_zero_pivot(device):
    x = hr.solve_tridiagonal(hr.array([1.0], device=device), [0, 0], [1], [2, 3])
    assert x.device == device and x.tolist() == [3, 2]


def test_tridiagonal_residuals_are_as_small_as_lapacks(device):
    rng = np.random.default_rng(1)
    every = itertools.product([500, 4500, 1, 3, 75, 2500, 70001], "dFfD")
    for n, dtype in cases(device, [(4500, "d"), *every], 3):
        parts = np.array(list(hard_matrices(rng, n, dtype))).astype(dtype).transpose(1, 0, 2)
        b = sample(rng, parts.shape[1:], dtype)
        along = solve(device, *parts, b)
        across = [x.T for x in solve(device, *parts.mT.copy(), b.T.copy(), axis=0)]
        limits = np.full(len(b), 8.0)
        if n > 1:
            gtsv = lapack.get_lapack_funcs("gtsv", [b])
            x = [gtsv(p[1:], q, r[:-1], s)[3] for p, q, r, s in zip(*parts, b, strict=True)]
            limits += 2 * tridiagonal_errors(*parts, np.array(x), b)
        for x, singular in along, across:
            assert not singular.any()
            assert_array_less(tridiagonal_errors(*parts, x, b), limits, f"{n} of {dtype}")


def test_rows_and_columns_of_any_scale_lose_no_digits(device):
    rng = np.random.default_rng(2)
    n = 500
    lower, upper, expected = rng.uniform(-1, 1, (3, n))
    rows = 10 ** rng.uniform(-8, 8, (2, n))
    columns = 10 ** rng.uniform(-8, 8, (2, n))
    rows[0] = columns[1] = 1
    b = rows * (lower * np.r_[0, expected[:-1]] + 4 * expected + upper * np.r_[expected[1:], 0])
    parts = [rows * a * np.roll(columns, -k, 1) for k, a in [(-1, lower), (0, 4), (1, upper)]]
    x, _ = solve(device, *parts, b)
    assert_allclose(x[0] * columns[0], expected, atol=1e-13)
    reference = lapack.dgtsv(parts[0][1, 1:], parts[1][1], parts[2][1, :-1], b[1])[3]
    assert abs(x[1] - expected).max() < 100 * abs(reference - expected).max()


def test_singular_members_are_lapacks_and_spoil_no_other(device):
    rng = np.random.default_rng(3)
    for n in cases(device, [500, 4500, 2, 5, 16, 40]):
        lower, diagonal, upper, b = rng.integers(1, 4, (4, 96, n)) * rng.choice(
            [-1.0, 1], (4, 96, n)
        )
        diagonal[:, 6:] *= 9
        lower[0, n // 2] = diagonal[0, n // 2] = upper[0, n // 2] = 0
        lower[1], diagonal[1], upper[1] = -1, 2, -1
        diagonal[1, [0, -1]] = 1
        lower[2:48, 3:4] = 0
        expected = [
            lapack.dgtsv(lower[k, 1:], diagonal[k], upper[k, :-1], b[k])[4] > 0 for k in range(96)
        ]
        x, singular = solve(device, lower, diagonal, upper, b)
        assert singular.tolist() == expected and 2 < sum(expected) < 48
        assert np.isnan(x[singular]).all()
        assert tridiagonal_errors(lower, diagonal, upper, x, b)[~singular].max() < 8
        with pytest.raises(np.linalg.LinAlgError, match=r"Singular matrix, at \[0\]"):
            hr.solve_tridiagonal(hr.array(lower, device=device), diagonal, upper, b)


def test_a_members_bits_do_not_depend_on_its_batch(device):
    parts = sample(np.random.default_rng(8), (4, 70, 500), "d")
    assert_array_equal(solve(device, *parts[:, 33])[0], solve(device, *parts)[0][33])


def test_nan_stays_in_its_member(device):
    lower, diagonal, b = np.ones((3, 4, 500))
    lower[0, 0] = lower[1, 200] = b[2, 7] = np.nan  # the first is outside the matrix
    x, singular = solve(device, lower, 4 * diagonal, diagonal, b)
    assert np.isnan(x).any(1).tolist() == [False, True, True, False] and not singular.any()


def test_diagonals_broadcast_along_any_axis(device):
    rng = np.random.default_rng(4)
    for shape, axis in cases(device, [((3, 500, 2, 5), 1), ((9, 4, 6), 0), ((2, 70, 11), -1)]):
        n = shape[axis]
        b = sample(rng, shape, "d")
        lower = sample(rng, (n - 1,), "d")
        diagonal = 5 + sample(rng, (*shape[:-2], 1, shape[-1]) if axis != 1 else shape[1:], "d")
        for given in hr.array(b, device=device), hr.array(b.T[::-1], device=device)[::-1].T:
            x = hr.solve_tridiagonal(lower, diagonal, -2, given, axis=axis).numpy()
            last = [np.moveaxis(np.broadcast_to(a, shape), axis, -1) for a in (diagonal, x, b)]
            assert tridiagonal_errors(np.r_[0, lower], last[0], -2, *last[1:]).max() < 8


def test_types_and_empty_systems():
    def ones(shape, dtype):
        return hr.ones(shape, dtype, device="cpu")

    for given, expected in ("f", "f"), ("e", "e"), ("i", "d"), ("F", "F"):
        x = hr.solve_tridiagonal(1, 3.0, 1, ones(2, given))
        assert x.dtype == np.dtype(expected)
        assert_allclose(x, [0.25, 0.25], 1e-6)
    for shape in (0, 4), (4, 0):
        x, singular = hr.try_solve_tridiagonal(1, 3, 1, ones(shape, "d"))
        assert x.shape == shape and singular.tolist() == [False] * shape[0]


def random_bands(rng, members, n, below, above, dtype):
    """Column-major bands with NaN outside the matrix, and their diagonals."""
    diagonals = {k: sample(rng, (members, n), dtype) for k in range(-below, above + 1)}
    if below == 0 or above == 0:
        diagonals[0] += 3 * (below + above)
    elif n > 9:
        diagonals[0][:, ::5] = 0
    elements = np.full((members, n, below + above + 1), np.nan, dtype)
    for k, diagonal in diagonals.items():
        rows = np.arange(max(-k, 0), n - max(k, 0))
        elements[:, rows + k, above - k] = diagonal[:, rows]
    return elements, diagonals


def test_band_residuals(device):
    rng = np.random.default_rng(5)
    bands = [(3, 2), (20, 21), (1, 1), (0, 0), (1, 0), (0, 1), (0, 4), (8, 8), (16, 16), (2, 40)]
    every = [*itertools.product(bands[:2], "dF"), *zip(bands, itertools.cycle("fDd"))]
    for (below, above), dtype in cases(device, every, 3):
        for members, n, sides in cases(
            device, [(9, 61, 3), (2, 45, 70), (150, 50, 1), (1, 5, 1)], 2
        ):
            elements, diagonals = random_bands(rng, members, n, below, above, dtype)
            a = hr.general_band(hr.array(elements, device=device), n, n, below, above)
            b = sample(rng, (members, n, sides), dtype)
            x = hr.solve_banded(a, b).numpy()
            errors = backward_errors(diagonals, x.transpose(2, 0, 1), b.transpose(2, 0, 1))
            assert errors.max() < 8 + (below + above) / 2, (below, above, members, n, sides)


def test_a_singular_band_spoils_no_other(device):
    rng = np.random.default_rng(6)
    for below, above in (3, 2), (20, 21):
        elements, diagonals = random_bands(rng, 20, 50, below, above, "d")
        elements[4, 30] = 0
        # Two equal rows.
        elements[11, : above + 1, :] = 7.0 * rng.integers(1, 8, (above + 1, 1))
        elements[11, above + 1, 0] = 0
        a = hr.general_band(hr.array(elements, device=device), 50, 50, below, above)
        b = sample(rng, (50,), "d")
        x, singular = (part.numpy() for part in hr.try_solve_banded(a, b))
        assert singular.nonzero()[0].tolist() == [4, 11] and np.isnan(x[singular]).all()
        assert backward_errors(diagonals, x, np.tile(b, (20, 1)))[~singular].max() < 30
        with pytest.raises(np.linalg.LinAlgError, match=r"at \[4\]"):
            hr.solve_banded(a, b)


def test_a_subnormal_diagonal(device):
    tiny = hr.array(np.float32([[0, 0, 1e-39, 0, 0, 0]] * 4), device=device)
    assert hr.solve_banded(hr.general_band(tiny, 4, 4, 3, 2), tiny[:, 2]).tolist() == [1] * 4


@pytest.mark.parametrize("k", [1, 3])
def test_every_structure(k):
    rng = np.random.default_rng(7)
    n = 12
    structures = hr.symmetric, hr.hermitian, hr.triangular, lambda t: hr.triangular(t, unit=True)
    elements = hr.array(sample(rng, (n, 2 * k + 2), "D"), device="cpu")
    b = sample(rng, (n, 2), "D")
    for order in "FC":
        matrices = [hr.general_band(elements, n, n, k, 1, order=order)]
        for lower in False, True:
            matrices += [
                give(hr.band(elements, n, k, lower=lower, order=order)) for give in structures
            ]
        for a in (each for m in matrices for each in (m, m.T, m.H, m.conj())):
            assert_allclose(a @ hr.solve_banded(a, b, axis=0), b, atol=1e-9)
    real = hr.symmetric(hr.band(elements.real.copy(), n, k))
    x = hr.solve_banded(real, b.T, axis=1).numpy()
    assert_allclose(real.matvec(x[1]), b[:, 1], atol=1e-9)


def test_bad_arguments_are_refused():
    elements = hr.ones((2, 4, 3), device="cpu")
    batch = hr.general_band(elements, 4, 4, 1, 1)
    for a, b, message in [
        (batch, np.ones((3, 4)), "a batch of 2"),
        (batch, np.ones((2, 5)), "4 elements along axis 1"),
        (hr.general_band(elements[0], 4, 4, 1, 1), np.ones((4, 4)), "give an axis"),
        (hr.general_band(elements, 3, 4, 1, 1), np.ones(4), "square"),
        (hr.band(elements, 4, 1), np.ones(4), "one triangle"),
        (hr.dense(elements), np.ones(4), "not stored as a band"),
    ]:
        with pytest.raises(ValueError, match=message):
            hr.solve_banded(a, b)
    with pytest.raises(ValueError, match="have 2, 4, 3 and 4 elements"):
        hr.solve_tridiagonal(np.ones(2), np.ones(4), np.ones(3), np.ones(4))
