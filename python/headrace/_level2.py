"""BLAS level 2. A vector with one more axis, in front, is a batch."""

import operator
from typing import Any

from . import _core
from ._creation import asarray
from ._matrix import Matrix
from ._types import ArrayLike, Factor


def matvec(
    a: Matrix | ArrayLike,
    x: ArrayLike,
    out: ArrayLike | None = None,
    *,
    alpha: Factor = 1,
    beta: Factor = 0,
) -> Any:
    """Returns out = alpha * A x + beta * out, or a new array. A triangular A allows out to be x.

    A plain array as A has NumPy's meaning, and takes neither factor.
    """
    if not isinstance(a, Matrix):
        if not (_is_number(alpha, 1) and _is_number(beta, 0)):
            raise TypeError("matvec: alpha and beta need a Matrix: wrap the array in dense()")
        return _core.store(_core.matmul(a, asarray(x)[..., None])[..., 0], out)
    if out is None:
        if not _is_number(beta, 0):
            raise ValueError("matvec: beta needs out")
        return a._stored.product(x, alpha, a._members)
    if out is x and _is_number(alpha, 1) and _is_number(beta, 0):
        a._whole("matvec in place").multiply_in_place(x)
    else:
        a._stored.matvec(alpha, x, beta, out)
    return out


def _is_number(factor: Factor, value: int) -> bool:
    return not _core.is_array(factor) and factor == value


def solve(a: Matrix, b: ArrayLike, out: ArrayLike | None = None, *, axis: int | None = None) -> Any:
    """Returns the x of A x = b for a triangular A, in `out` if it is given. That may be b.

    The vectors of a 2-D b run along `axis`: 0 for columns, as in `a @ x`, or 1 for rows. One matrix
    needs it; a batch of matrices takes a row each unless it says otherwise.
    """
    stored = a._whole("solve")
    given = _core.view(b)
    if axis is None and given.ndim == 2 and a._members is None:
        raise ValueError(
            "solve: b has two axes: give axis=0 if its columns are the vectors, as in a @ x, or "
            "axis=1 if its rows are"
        )
    if axis is not None and not -given.ndim <= operator.index(axis) < given.ndim:
        raise ValueError(f"solve: axis = {axis}, but b has shape {given.shape}")
    by_columns = given.ndim == 2 and axis in (0, -2)
    rows = given.mT if by_columns else given
    if out is b:
        stored.solve(rows)
        return b
    # Solved apart, so that a refused call leaves `out` as it was.
    is_shared = a._members is not None and rows.ndim == 1
    x = _core.allocate(
        rows.device, rows.dtype, (*a.shape[:1], rows.size) if is_shared else rows.shape
    )
    x[...] = rows
    stored.solve(x)
    if out is None:
        return x.mT if by_columns else x
    _core.blas_copy(x, _core.view(out).mT if by_columns else out)
    return out


def rank_update(
    a: Matrix,
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    alpha: Factor = 1,
    conjugate: bool = False,
) -> None:
    """Adds alpha x y' to A, and its mirror if A is symmetric or Hermitian. With no y, alpha x x'.

    For a Hermitian A, ' also conjugates. For a general one, `conjugate` asks for that.
    """
    if conjugate and y is None:
        raise ValueError("rank_update: conjugate needs y")
    a._whole("rank_update").rank_update(alpha, x, y, conjugate)


def convert(source: ArrayLike | Matrix, target: ArrayLike | Matrix) -> None:
    """Sets an array from one of another type, or a Matrix from one of another storage."""
    if isinstance(source, Matrix) and isinstance(target, Matrix):
        source._whole("convert").convert(target._whole("convert"))
    elif isinstance(source, Matrix) or isinstance(target, Matrix):
        raise TypeError("convert takes two arrays or two matrices: wrap the array in dense()")
    else:
        _core.convert(source, target)
