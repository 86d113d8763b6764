"""Arrays read as matrices. Name the storage, then the structure: hermitian(packed(ap, n))."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import Array, Device, DType
from ._creation import asarray
from ._frameworks import require_no_mask
from ._types import ArrayLike, Order, is_row_major


class Matrix:
    """An array read as a matrix, a batch of them, or a shard of one. It shares the elements.

    scipy.sparse.linalg takes it as a linear operator.
    """

    __slots__ = ("_members", "_stored")

    # Makes NumPy leave `x @ matrix` to this class.
    __array_ufunc__ = None

    def __init__(self, stored: _core.Matrix | _core.Shard, members: int | None) -> None:
        self._stored = stored
        self._members = members

    def _with(self, stored: _core.Matrix | _core.Shard) -> "Matrix":
        return Matrix(stored, self._members)

    def _whole(self, operation: str) -> _core.Matrix:
        if isinstance(self._stored, _core.Shard):
            raise TypeError(f"{operation} needs a whole matrix, not a shard")
        return self._stored

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns, after the size of a batch. A shard has the whole matrix's."""
        size = self._stored.rows, self._stored.columns
        return size if self._members is None else (self._members, *size)

    @property
    def elements(self) -> Array:
        """The array that holds the matrix."""
        return self._stored.elements

    @property
    def dtype(self) -> DType:
        return self.elements.dtype

    @property
    def device(self) -> Device:
        return self.elements.device

    @property
    def T(self) -> "Matrix":
        """The transpose."""
        return self._with(self._stored.transposed())

    @property
    def H(self) -> "Matrix":
        """The conjugate transpose."""
        return self.T.conj()

    def conj(self) -> "Matrix":
        """The complex conjugate."""
        return self._with(self._stored.conjugated())

    def shard(self, columns: range) -> "Matrix":
        """The matrix with only what these columns store. The storage must be in 'F' order."""
        return self._with(self._whole("shard").columns_of(_first_and_count(columns)))

    def __matmul__(self, x: ArrayLike) -> Array:
        """Times a vector or each column of x; or each matrix of a batch times its row of x."""
        vectors = x if isinstance(x, Array) else _core.view(x)
        if self._members is None and vectors.ndim == 2:
            return self._stored.product(vectors.mT, 1, None).mT
        return self._stored.product(vectors, 1, self._members)

    def __rmatmul__(self, x: ArrayLike) -> Array:
        """A vector, or each row of x, times the matrix."""
        return self._stored.transposed().product(x, 1, self._members)

    def matvec(self, x: NDArray[Any]) -> NDArray[Any]:
        """The product with a NumPy array of any numbers, as one, wherever the matrix is."""
        require_no_mask(x)
        x = np.asarray(x)
        dtype = _core.compute_type(self.dtype)
        if np.iscomplexobj(x) and dtype == _core.real_type(dtype):
            return self.matvec(x.real) + 1j * self.matvec(x.imag)
        return (self @ asarray(x, dtype=dtype, device=self.device)).numpy()

    def rmatvec(self, x: NDArray[Any]) -> NDArray[Any]:
        """The same for the conjugate transpose."""
        return self.H.matvec(x)

    def __eq__(self, other: object) -> bool:
        if other is not self and (isinstance(other, Matrix) or _core.is_array(other)):
            raise TypeError("matrices do not compare: convert() each to dense(), and compare those")
        return other is self

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"Matrix(shape={self.shape}, dtype={self.dtype.name}, device='{self.device}')"


def _first_and_count(columns: range) -> tuple[int, int]:
    if not isinstance(columns, range) or columns.step != 1:
        raise ValueError(f"{columns!r} is not a range with a step of 1")
    return columns.start, len(columns)


def _shard_columns(columns: range, order: Order) -> tuple[int, int]:
    if is_row_major(order):
        raise ValueError("a shard must be in 'F' order")
    return _first_and_count(columns)


def _matrix(stored: _core.Matrix | _core.Shard, axes: int) -> Matrix:
    """One matrix has this many axes of the elements."""
    shape = stored.elements.shape
    return Matrix(stored, shape[0] if len(shape) > axes else None)


def dense(elements: ArrayLike, *, lower: bool | None = None) -> Matrix:
    """A[i, j] is elements[i, j], and one axis has stride 1. With `lower`, only that triangle."""
    return _matrix(_core.dense(_core.view(elements), lower), 2)


def packed(
    elements: ArrayLike,
    n: int,
    *,
    lower: bool = False,
    order: Order = "F",
    shard: range | None = None,
) -> Matrix:
    """One triangle in n(n+1)/2 elements, column after column or in 'C' order row after row.

    With `shard`, the elements are only those of that range of columns.
    """
    array = _core.view(elements)
    if shard is None:
        return _matrix(_core.packed(array, n, lower, is_row_major(order)), 1)
    return _matrix(_core.packed_shard(array, n, lower, _shard_columns(shard, order)), 1)


def band(
    elements: ArrayLike,
    n: int,
    k: int,
    *,
    lower: bool = False,
    order: Order = "F",
    shard: range | None = None,
) -> Matrix:
    """One triangle of an n x n band with k diagonals beside the main one, as in general_band."""
    array = _core.view(elements)
    if shard is None:
        return _matrix(_core.band(array, n, k, lower, is_row_major(order)), 2)
    return _matrix(_core.band_shard(array, n, k, lower, _shard_columns(shard, order)), 2)


def general_band(
    elements: ArrayLike,
    rows: int,
    columns: int,
    below: int,
    above: int,
    *,
    order: Order = "F",
    shard: range | None = None,
) -> Matrix:
    """BLAS's band: A[i, j] is elements[j, above + i - j], or in 'C' order [i, below + j - i]."""
    array = _core.view(elements)
    if shard is None:
        return _matrix(
            _core.general_band(array, rows, columns, below, above, is_row_major(order)), 2
        )
    held = _shard_columns(shard, order)
    return _matrix(_core.general_band_shard(array, rows, columns, below, above, held), 2)


def symmetric(triangle: Matrix) -> Matrix:
    """A[j, i] = A[i, j]."""
    return triangle._with(triangle._stored.symmetric())


def hermitian(triangle: Matrix) -> Matrix:
    """A[j, i] = conj(A[i, j]). The imaginary part of the diagonal is ignored."""
    return triangle._with(triangle._stored.hermitian())


def triangular(triangle: Matrix, *, unit: bool = False) -> Matrix:
    """The other triangle is 0. A unit diagonal is taken as ones, and never read."""
    return triangle._with(triangle._stored.triangular(unit))


def packed_size(n: int, *, lower: bool = False, shard: range | None = None) -> int:
    """How many elements a packed triangle has, or a range of its columns."""
    return _core.packed_size(n, lower, (0, n) if shard is None else _first_and_count(shard))


def split_packed(n: int, parts: int, *, lower: bool = False) -> list[range]:
    """Ranges of a packed triangle's columns whose bytes are as equal as they can be."""
    return [range(first, first + count) for first, count in _core.split_packed(n, lower, parts)]


def split_band(columns: int, parts: int) -> list[range]:
    """Ranges of a band's columns whose bytes are as equal as they can be."""
    return [range(first, first + count) for first, count in _core.split_band(columns, parts)]
