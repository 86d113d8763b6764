"""Sums of products."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._core import Array
from ._creation import asarrays
from ._types import Shape


def vecdot(x1: object, x2: object, /, *, axis: int = -1) -> Array:
    """sum(conj(x1) * x2) along an axis."""
    return _core.vecdot(x1, x2, axis)


def tensordot(x1: object, x2: object, /, axes: int | Sequence[Shape] = 2) -> Array:
    """Sums products along pairs of axes; or along x1's last `axes` axes and x2's first."""
    first, second = (range(-axes, 0), range(axes)) if isinstance(axes, int | np.integer) else axes
    return _core.tensordot(x1, x2, first, second)


def outer(x1: object, x2: object, /, out: object = None) -> Array:
    """The matrix of the products of each element of x1 with each of x2."""
    first, second = asarrays((x1, x2))
    return _core.multiply(first.reshape(-1, 1), second.reshape(-1), out)


def inner(x1: object, x2: object, /) -> Array:
    """Sums products along the last axis of both."""
    first, second = asarrays((x1, x2))
    return _core.tensordot(first, second, -1, -1) if first.ndim and second.ndim else first * second


def vdot(x1: object, x2: object, /) -> Array:
    """sum(conj(x1) * x2), with both taken as flat."""
    first, second = asarrays((x1, x2))
    return _core.vecdot(first.reshape(-1), second.reshape(-1), -1)


def dot(x: object, y: object, out: Any = None) -> Any:
    """NumPy's dot: sums products along x's last axis and y's last but one, or its only one.

    With `out` and a vector y, it is BLAS's dot, for each row of x.
    """
    first, second = asarrays((x, y))
    if first.ndim == 0 or second.ndim == 0:
        return _core.multiply(first, second, out)
    is_blas = out is not None and first.dtype is second.dtype and first.dtype.kind in "fc"
    if is_blas and second.ndim == 1 and first.ndim <= 2:
        with contextlib.suppress(ValueError):  # as for an out that overlaps a factor
            return _core.blas_dot(first, second, out)
    if second.ndim <= 2:
        return _core.matmul(first, second, out)
    return _core.store(_core.tensordot(first, second, -1, -2), out)
