"""Checks NumPy's and SciPy's BLAS calls against einsum, which makes none. Its argument names what
to try."""

import sys

import numpy as np
from scipy import linalg

random = np.random.default_rng(0)


def normals(dtype, *shape):
    values = random.normal(size=shape) + 1j * random.normal(size=shape)
    return (values if np.dtype(dtype).kind == "c" else values.real).astype(dtype)


def check(found, subscripts, *operands):
    expected = np.einsum(subscripts, *operands)
    assert np.abs(found - expected).max() < 1e3 * np.finfo(expected.dtype).eps * 300


def numpy_calls():
    for dtype in "fdFD":
        a, x = normals(dtype, 300, 300), normals(dtype, 300)
        check(a @ x, "ij,j", a, x)
        check(x @ a, "i,ij", x, a)
        check(a[:100, 7:] @ x[7:], "ij,j", a[:100, 7:], x[7:])
        check(a[:, 0] @ x, "i,i", a[:, 0], x)
        check(np.vdot(a[0], x), "i,i", a[0].conj(), x)


def packed_product(dtype, n):
    a, x = normals(dtype, n, n), normals(dtype, n)
    a += a.conj().T
    product = linalg.get_blas_funcs("hpmv" if dtype in "FD" else "spmv", [a])
    check(product(n, 1, a.T[np.tril_indices(n)], x), "ij,j", a, x)


def scipy_calls():
    for dtype in "fdFD":
        packed_product(dtype, 300)
        a, x = (
            np.triu(normals(dtype, 300, 300)) + 50 * np.eye(300, dtype=dtype),
            normals(dtype, 300),
        )
        trsv, nrm2, dotc = linalg.get_blas_funcs(["trsv", "nrm2", "dotc"], [a])
        check(x, "ij,j", a, trsv(a, x))
        check(nrm2(x) ** 2, "i,i", x.conj(), x)
        check(dotc(a[0], x), "i,i", a[0].conj(), x)
    assert linalg.blas.idamax([1, -5, 2]) == 1


def by_size():
    packed_product("d", 300)
    packed_product("D", 10)
    x = normals("d", 100_000)
    check(linalg.blas.ddot(x, x) / len(x), "i,i", x, x / len(x))
    diagonals = np.array([[1.0] * 1000, [4.0] * 1000, [1.0] * 1000])
    assert np.allclose(linalg.blas.dtbsv(1, diagonals[:2], [5.0] * 999 + [4.0]), 1)


globals()[sys.argv[1]]()
