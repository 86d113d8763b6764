import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import linalg

N = 12


def whole_numbers(*shape, seed=1):
    parts = np.random.default_rng(seed).integers(-4, 5, (2, *shape))
    return (parts[0] + 1j * parts[1]).astype(np.complex64)


def expanded(a):
    dense = hr.empty(a.shape, dtype=a.dtype, device=a.device)
    hr.convert(a, hr.dense(dense))
    return dense.numpy()


def test_hpmv(device):
    ap, x = whole_numbers(N * (N + 1) // 2), whole_numbers(N)
    triangle = np.zeros((N, N), np.complex64)
    triangle.T[np.triu_indices(N)] = ap
    expected = (
        np.tril(triangle, -1) + np.tril(triangle, -1).conj().T + np.diag(triangle.diagonal().real)
    )
    y = hr.hermitian(hr.packed(hr.asarray(ap, device=device), N, lower=True)) @ hr.asarray(
        x, device=device
    )
    assert_array_equal(y, expected @ x, strict=True)


STORAGES = {
    "dense": lambda **_: hr.dense(whole_numbers(N, N).T),
    "general band": lambda **how: hr.general_band(whole_numbers(N, 4), N, N, 2, 1, **how),
    "symmetric band": lambda **how: hr.symmetric(hr.band(whole_numbers(N, 3), N, 2, **how)),
    "hermitian packed": lambda **how: hr.hermitian(hr.packed(whole_numbers(N * N), N, **how)),
    "unit triangle": lambda **_: hr.triangular(
        hr.dense(whole_numbers(N, N).T, lower=True), unit=True
    ),
}


@pytest.mark.parametrize("make", STORAGES.values(), ids=STORAGES)
def test_products(make):
    x, y = whole_numbers(N, 3, seed=2), whole_numbers(3, N, seed=3)
    for a in make(), make(order="C"):
        dense = expanded(a)
        assert_array_equal(a @ x, dense @ x)
        assert_array_equal(y @ a, y @ dense)
        assert_array_equal(a.H @ x[:, 0], dense.conj().T @ x[:, 0])
        expected = 2j * x.T @ dense + 3 * y
        assert_array_equal(
            hr.matvec(a.T, x.T, y.copy(), alpha=2j, beta=np.complex64([3])), expected
        )
    a = make()
    assert_array_equal(sum((a.shard(r) @ x).numpy() for r in hr.split_band(N, 3)), a @ x)


def test_shards_fill_and_multiply_their_own_memory():
    x = np.arange(N, dtype=np.float64)
    for split, make, whole in [
        (
            hr.split_packed(N, 3, lower=True),
            lambda r: hr.packed(
                np.zeros(hr.packed_size(N, lower=True, shard=r)), N, lower=True, shard=r
            ),
            None,
        ),
        (hr.split_band(N, 3), lambda r: hr.band(np.zeros((len(r), 3)), N, 2, shard=r), range(N)),
    ]:
        products = [
            (hr.random.Generator(3).positive_definite(hr.symmetric(make(r))) @ x).numpy()
            for r in [whole, *split]
        ]
        assert_allclose(sum(products[1:]), products[0])
    shard = hr.general_band(np.ones((1, 2)), 3, 3, 1, 0, shard=range(1, 2))
    assert (shard @ x[:3]).numpy().tolist() == [0, 1, 1]
    with pytest.raises(TypeError, match="not a shard"):
        hr.rank_update(shard, x, x)


def test_batches_solves_and_updates():
    generator = hr.random.Generator(1, device="cpu")
    a = generator.well_conditioned(hr.triangular(hr.packed(np.zeros((2, N * N)), N)))
    b = generator.normal((2, N)).numpy()
    assert a.shape == (2, N, N)
    x = hr.solve(a, b, out=np.empty_like(b))
    assert hr.matvec(a, x, x) is x
    assert_allclose(x, b)
    assert_allclose(a @ hr.solve(a, b[0]), [b[0], b[0]])
    assert_allclose(a @ hr.solve(a, x, x), b)

    x, y, dense = whole_numbers(N), whole_numbers(N, seed=2), np.zeros((N, N), np.complex64)
    hr.rank_update(hr.dense(dense), x, y, alpha=2, conjugate=True)
    hr.rank_update(hr.symmetric(hr.dense(dense, lower=True)), x)
    assert_array_equal(dense, 2 * np.outer(x, y.conj()) + np.tril(np.outer(x, x)))


def test_scipy_solves_with_a_matrix(device):
    n = 40
    elements = hr.zeros(hr.packed_size(n), dtype=hr.float32, device=device)
    a = hr.random.Generator(2).positive_definite(hr.symmetric(hr.packed(elements, n)))
    dense, b = expanded(a), np.linspace(1, 2, n)
    for x in (
        linalg.cg(a, b)[0],
        linalg.gmres(a, b)[0],
        linalg.lsqr(a, b)[0],
        linalg.bicg(a, b * 1j)[0].imag,
    ):
        assert_allclose(dense @ x, b, rtol=1e-3)
    top = linalg.eigsh(a, k=1, v0=b.astype(np.float32))[0]
    assert_allclose(top, np.linalg.eigvalsh(dense)[-1], rtol=1e-5)
    assert_allclose(linalg.aslinearoperator(a) @ np.eye(n, dtype=int), dense)


def test_level_1():
    x, y = whole_numbers(2, N), whole_numbers(N, seed=2)
    sizes = abs(x.real) + abs(x.imag)
    for actual, expected in [
        (hr.dot(x, y), x @ y),
        (hr.dot(y, x.T), x @ y),
        (hr.dotc(x[0], y, out=np.empty((), np.complex64)), np.vdot(x[0], y)),
        (hr.dsdot(x.real, y.real), x.real.astype(float) @ y.real),
        (hr.sdsdot(2, y.real, y.imag), 2 + y.real @ y.imag),
        (hr.nrm2(x), np.linalg.norm(x, axis=1)),
        (hr.asum(x), sizes.sum(1)),
        (hr.iamax(x), sizes.argmax(1)),
        (hr.iamin(x), sizes.argmin(1)),
    ]:
        assert_allclose(actual, expected, rtol=1e-6, strict=True)
    a, b = np.array([1.0, 2]), np.zeros(2)
    hr.copy(a, b)
    hr.axpy(2, a, b)
    hr.scal(np.array(-1.0), a)
    hr.swap(a, b)
    assert (a.tolist(), b.tolist()) == ([3, 6], [-1, -2])
    hr.rotm(a, b, [0, 0, 1, 2, 0])
    assert (a.tolist(), b.tolist()) == ([1, 2], [2, 4])


def test_rotations_zero_their_second_number():
    x, y, c, s = np.array([[3.0], [4], [0], [0]])
    hr.rotg(x.copy(), y.copy(), c, s)
    hr.rot(x, y, c, s)
    assert_allclose([*x, *y], [5, 0], atol=1e-15)
    d1, d2, x, y = np.array([[1.0], [1], [3], [4]])
    param = np.zeros(5)
    hr.rotmg(d1.reshape(()), d2.reshape(()), x.copy().reshape(()), 4, param)
    hr.rotm(x, y, param)
    assert_allclose([*(x * np.sqrt(d1)), *y], [5, 0], atol=1e-15)


def test_solve_needs_the_axis_of_several_vectors():
    t = hr.triangular(hr.dense(np.array([[1.0, 0], [2, 1]]), lower=True))
    x = np.array([[1.0, 2, 3], [4, 5, 6]])
    with pytest.raises(ValueError, match="axis=0"):
        hr.solve(t, t @ np.eye(2))
    assert_allclose(hr.solve(t, t @ x, axis=0), x)
    assert_allclose(hr.solve(t, t @ x, np.empty_like(x), axis=-2), x)
    assert_allclose(hr.solve(t, hr.matvec(t, x.T), axis=1), x.T)
    b = (t @ x).numpy().copy()
    assert_allclose(hr.solve(t, b, b, axis=0), x)
    with pytest.raises(ValueError, match="axis = 2"):
        hr.solve(t, b, axis=2)
