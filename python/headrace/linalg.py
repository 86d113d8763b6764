"""numpy.linalg. What is not named here runs on the host, in NumPy."""

import math
from typing import Any

import numpy as np

from . import _core, _host
from ._core import Array, matmul
from ._creation import asarray
from ._manipulation import matrix_transpose
from ._products import tensordot, vecdot
from ._types import Axes

__all__ = ["matmul", "matrix_transpose", "norm", "tensordot", "vecdot", "vector_norm"]


def vector_norm(
    x: object, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """sum(abs(x)**ord) ** (1 / ord) along the axes. An `ord` of 0 counts what is not 0."""
    array = asarray(x)
    sizes = abs(asarray(array, _core.result_type([array.dtype], [1.0])))
    if math.isinf(ord):
        return (_core.max if ord > 0 else _core.min)(sizes, axis, keepdims=keepdims)
    if ord == 0:
        return (sizes != 0).sum(axis, sizes.dtype, keepdims=keepdims)
    return (sizes ** float(ord)).sum(axis, keepdims=keepdims) ** (1 / float(ord))


def norm(x: object, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Any:
    """A vector's norm, or a matrix's. Of those, all but the Frobenius norm run on the host."""
    array = asarray(x)
    count = array.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    if ord is None or (count == 2 and ord == "fro"):
        return vector_norm(array, axis=axis, keepdims=keepdims)
    if count == 1 and not isinstance(ord, str):
        return vector_norm(array, axis=axis, keepdims=keepdims, ord=ord)
    return _host.run(np.linalg.norm, array, ord, axis, keepdims)


def __getattr__(name: str) -> Any:
    return _host.forward(np.linalg, name)
