"""The Array API's linear algebra, with NumPy's arguments too.

An array's last two axes are a matrix, and the others a batch. Norms and products are fused.
Factorisations call LAPACK on the host, and their results return to the arguments' device. Whatever
else numpy.linalg has runs in NumPy.
"""

import contextlib
import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

import numpy as np
from numpy.linalg import LinAlgError

from . import _core, _host, _openblas
from ._core import Array, matmul
from ._creation import asarray, asarrays
from ._manipulation import expand_dims, matrix_transpose, moveaxis
from ._products import dot, tensordot, vecdot
from ._types import Axes

__all__ = [
    "LinAlgError",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]

_openblas.announce()

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_OMITTED: Any = object()


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _else_numpys(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Leaves to NumPy what the library does not take, such as arrays of Python's objects."""

    @functools.wraps(function)
    def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        with contextlib.suppress(TypeError, BufferError, NotImplementedError, OverflowError):
            return function(*args, **kwargs)
        numpys = getattr(np.linalg, function.__name__)
        # Unwrapped, it does not come back here for an Array in a container.
        return cast(_Result, _host.run(getattr(numpys, "__wrapped__", numpys), *args, **kwargs))

    return call


@_else_numpys
def cross(x1: object, x2: object, /, *, axis: int = -1) -> Array:
    """The cross products of vectors of three elements."""
    first, second = asarrays((x1, x2))
    return _core.linalg_cross(first, second, axis)


@_else_numpys
def outer(x1: object, x2: object, /) -> Array:
    """The matrix of the products of each element of one vector with each of another."""
    return _core.linalg_outer(*asarrays((x1, x2)))


@_else_numpys
def diagonal(x: object, /, *, offset: int = 0) -> Array:
    """A read-only view of a diagonal of each matrix. Those above the main one count from 1."""
    return _core.diagonal(asarray(x), offset, -2, -1)


@_else_numpys
def trace(x: object, /, *, offset: int = 0, dtype: object = None) -> Array:
    """The sum of a diagonal of each matrix."""
    return _core.linalg_trace(asarray(x), offset, dtype)


@_else_numpys
def matrix_power(a: object, n: int) -> Array:
    """Each matrix times itself, n times. A negative power is one of the inverse."""
    return _core.matrix_power(asarray(a), operator.index(n))


@_else_numpys
def multi_dot(arrays: Iterable[object], *, out: object = None) -> Any:
    """The product of two or more matrices, in the cheapest order. The ends may be vectors."""
    factors = asarrays(arrays)
    return _core.store(dot(*factors) if len(factors) == 2 else _core.multi_dot(factors), out)


@_else_numpys
def vector_norm(
    x: object, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """sum(abs(x)**ord) ** (1 / ord) along the axes. An `ord` of 0 counts what is not 0."""
    return _core.vector_norm(asarray(x), axis, bool(keepdims), ord)


@_else_numpys
def matrix_norm(x: object, /, *, keepdims: bool = False, ord: float | str | None = "fro") -> Array:
    """The norm of each matrix.

    1 and -1 give the extreme sum of a column's sizes, and inf and -inf of a row's. 2 and -2 give
    the extreme singular value, and 'nuc' their sum.
    """
    return _core.matrix_norm(asarray(x), ord, bool(keepdims))


@_else_numpys
def norm(x: object, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """vector_norm along one axis, or matrix_norm along two. With no `ord` it takes any number."""
    array = asarray(x)
    if ord is None:
        return vector_norm(array, axis=axis, keepdims=keepdims)
    axes: Any = tuple(range(array.ndim)) if axis is None else axis
    axes = axes if isinstance(axes, tuple) else (axes,)
    if len(axes) == 1:
        return vector_norm(array, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"norm: with an order it takes one axis or two, not {len(axes)}")
    norms = matrix_norm(moveaxis(array, axes, (-2, -1)), ord=ord)
    return expand_dims(norms, axes) if keepdims else norms


@_else_numpys
def cond(x: object, p: float | str | None = None) -> Array:
    """norm(x) * norm(inv(x)) in the matrix norm p, by default 2. It is inf if x is singular."""
    return _core.cond(asarray(x), 2 if p is None else p)


@_else_numpys
def solve(a: object, b: object) -> Array:
    """The x of a @ x = b. Only a b of one axis is a vector."""
    return _core.linalg_solve(*asarrays((a, b)))


@_else_numpys
def inv(a: object) -> Array:
    """The inverse of each matrix."""
    return _core.inv(asarray(a))


@_else_numpys
def det(a: object) -> Array:
    """The determinant of each matrix."""
    return _core.det(asarray(a))


@_else_numpys
def slogdet(a: object) -> SlogdetResult:
    """The sign of each determinant and the logarithm of its size, which do not overflow."""
    return SlogdetResult(*_core.slogdet(asarray(a)))


@_else_numpys
def cholesky(a: object, /, *, upper: bool = False) -> Array:
    """The lower triangular L of a = L @ L.mT.conj(), or its adjoint. It reads that triangle."""
    return _core.cholesky(asarray(a), bool(upper))


@_else_numpys
def qr(a: object, mode: str = "reduced") -> Any:
    """Q with orthonormal columns, and an upper triangular R. 'complete' makes Q square.

    'r' gives only R.
    """
    if mode == "r":
        return _core.qr_r(asarray(a))
    if mode not in ("reduced", "complete"):
        raise NotImplementedError
    return QRResult(*_core.qr(asarray(a), mode == "complete"))


@_else_numpys
def svd(
    a: object, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """a = (U * S) @ Vh, with S from the largest. U and Vh are square if `full_matrices`."""
    if hermitian:
        raise NotImplementedError
    if not compute_uv:
        return svdvals(a)
    return SVDResult(*_core.svd(asarray(a), bool(full_matrices)))


@_else_numpys
def svdvals(x: object, /) -> Array:
    """The singular values of each matrix, from the largest."""
    return _core.svdvals(asarray(x))


def _is_upper(triangle: str) -> bool:
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"UPLO = {triangle!r} is not 'L' or 'U'")
    return triangle.upper() == "U"


@_else_numpys
def eigh(a: object, UPLO: str = "L") -> EighResult:
    """A Hermitian matrix's eigenvalues, from the smallest, and vectors. It reads one triangle."""
    return EighResult(*_core.eigh(asarray(a), _is_upper(UPLO)))


@_else_numpys
def eigvalsh(a: object, UPLO: str = "L") -> Array:
    """The eigenvalues of eigh."""
    return _core.eigvalsh(asarray(a), _is_upper(UPLO))


@_else_numpys
def eig(a: object) -> EigResult:
    """Any square matrix's eigenvalues and right eigenvectors, which are always complex."""
    return EigResult(*_core.eig(asarray(a)))


@_else_numpys
def eigvals(a: object) -> Array:
    """The eigenvalues of eig."""
    return _core.eigvals(asarray(a))


@_else_numpys
def pinv(
    a: object, rcond: object = None, hermitian: bool = False, *, rtol: object = _OMITTED
) -> Array:
    """The pseudo-inverse. Singular values up to `rtol` times the largest count as 0.

    `rcond` is another name for it. As in NumPy it is 1e-15 if neither is given, and max(M, N) times
    the type's epsilon if `rtol` is None.
    """
    if hermitian:
        raise NotImplementedError
    if rtol is _OMITTED:
        rtol = 1e-15 if rcond is None else rcond
    elif rcond is not None:
        raise ValueError("pinv: give rcond or rtol, not both")
    return _core.pinv(asarray(a), rtol)


@_else_numpys
def matrix_rank(
    A: object, tol: object = None, hermitian: bool = False, *, rtol: object = None
) -> Array:
    """How many singular values are above `tol`, or else above `rtol` times the largest.

    By default `rtol` is max(M, N) times the type's epsilon.
    """
    if hermitian:
        raise NotImplementedError
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: give tol or rtol, not both")
    return _core.matrix_rank(asarray(A), rtol if tol is None else tol, tol is None)


@_else_numpys
def lstsq(a: object, b: object, rcond: float | None = None) -> tuple[Array, Array, int, Array]:
    """The shortest x that minimises |a @ x - b|, the residuals, and a's rank and singular values.

    The residuals are sums of squares, and are empty unless a is tall and of full rank.
    """
    matrix, sides = asarrays((a, b))
    (x, residuals, values), rank = _core.lstsq(matrix, sides, rcond)
    return x, residuals, rank, values


def __getattr__(name: str) -> Any:
    return _host.forward(np.linalg, name)
