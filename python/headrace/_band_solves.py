"""Batched solves with band matrices."""

from typing import NamedTuple

from . import _core
from ._core import Array
from ._creation import asarrays, full
from ._matrix import Matrix

__all__ = ["solve_banded", "solve_tridiagonal", "try_solve_banded", "try_solve_tridiagonal"]


class BandSolution(NamedTuple):
    x: Array
    singular: Array


def _tridiagonal_operands(*given: object) -> tuple[Array, Array, Array, Array]:
    """Python's numbers take the type of the arrays, as in arithmetic."""
    numbers = {k: obj for k, obj in enumerate(given) if type(obj) in (int, float, complex)}
    arrays = asarrays(obj for k, obj in enumerate(given) if k not in numbers)
    dtype = _core.result_type([x.dtype for x in arrays], [*numbers.values(), 1.0])
    for k, number in numbers.items():
        arrays.insert(k, full((), number, dtype, device=arrays[0].device if arrays else None))
    lower, diagonal, upper, b = arrays
    return lower, diagonal, upper, b


def _banded_operands(a: Matrix, b: object) -> tuple[_core.Matrix, Array]:
    if not isinstance(a, Matrix):
        raise TypeError("solve_banded: a must be a Matrix, from general_band() or band()")
    return a._whole("solve_banded"), asarrays((a.elements, b))[1]


def solve_tridiagonal(
    lower: object, diagonal: object, upper: object, b: object, *, axis: int = -1
) -> Array:
    """The x of lower[i] x[i-1] + diagonal[i] x[i] + upper[i] x[i+1] = b[i] along an axis.

    The four broadcast together, but one that has a single axis runs along `axis`. `lower` and
    `upper` may lack the element that falls outside the matrix. The diagonal need not dominate.
    A singular matrix raises LinAlgError.
    """
    return _core.solve_tridiagonal(*_tridiagonal_operands(lower, diagonal, upper, b), axis)


def try_solve_tridiagonal(
    lower: object, diagonal: object, upper: object, b: object, *, axis: int = -1
) -> BandSolution:
    """The same, with no wait for the device. A singular system is marked, and its x is NaN."""
    operands = _tridiagonal_operands(lower, diagonal, upper, b)
    return BandSolution(*_core.try_solve_tridiagonal(*operands, axis))


def solve_banded(a: Matrix, b: object, *, axis: int | None = None) -> Array:
    """The x of A x = b, for a square band of any structure and the vectors of b along an axis.

    A batch of matrices runs along the first of b's other axes, and `axis` is then 1 by default. The
    rest hold further right sides. With one matrix, only a vector needs no axis. A singular matrix
    raises LinAlgError.
    """
    return _core.solve_banded(*_banded_operands(a, b), axis)


def try_solve_banded(a: Matrix, b: object, *, axis: int | None = None) -> BandSolution:
    """The same, with no wait for the device. A singular system is marked, and its x is NaN."""
    return BandSolution(*_core.try_solve_banded(*_banded_operands(a, b), axis))
