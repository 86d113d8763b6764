"""What ==, < and the like mean for arrays: NumPy's answers."""

import functools
import math
from typing import Any

import numpy as np

from . import _core
from ._core import Array, DType, Map
from ._creation import asarray
from ._folds import any as any_of

_HALVES = DType.float16, DType.bfloat16


@functools.cache
def _comparison(first: str, symbol: str, second: str) -> Map:
    return Map(f"y = {first} {symbol} {second};")


def _kind(dtype: DType) -> str:
    """'b', 'i' or 'u', and otherwise 'f'."""
    return "b" if dtype is DType.bool else dtype.name[0] if "int" in dtype.name else "f"


def _with_number(a: Array, symbol: str, b: complex) -> Any:
    if _kind(a.dtype) == "f":
        # The number takes the array's type, so that float16(0.1) equals 0.1.
        cast = a.dtype.short_name if a.dtype in _HALVES and not isinstance(b, complex) else ""
        return _comparison("a", symbol, f"{cast}(b)")(a=a, b=b * 1.0)
    if not isinstance(b, int):
        return _comparison(_as_real(a, "a"), symbol, "b")(a=a, b=b)
    limits = np.iinfo(np.uint8 if a.dtype is DType.bool else a.dtype.dtype)
    if limits.min <= b <= limits.max:
        return _comparison("a", symbol, "b")(a=a, b=b)
    return _comparison("f32(a)", symbol, "b")(a=a, b=math.inf if b > 0 else -math.inf)


def _as_real(array: Array, name: str) -> str:
    """The text of an array that meets a real."""
    if _kind(array.dtype) == "f":
        return name
    return f"f64({name})" if array.device.supports(DType.float64) else f"f32({name})"


def compare(a: Array, symbol: str, b: Any) -> Any:
    """Element by element. NotImplemented if b is neither numbers nor an array."""
    if isinstance(b, int | float | complex) and not isinstance(b, np.generic):
        return _with_number(a, symbol, b)
    if not (_core.is_array(b) or isinstance(b, np.generic | list | tuple | range)):
        return NotImplemented
    b = asarray(b, device=a.device)
    kinds = _kind(a.dtype) + _kind(b.dtype)
    if kinds == "iu":
        return _comparison("a < 0 ? 0", symbol, f"1 : u64(a) {symbol} b")(a=a, b=b)
    if kinds == "ui":
        return _comparison("b < 0 ? 1", symbol, f"0 : a {symbol} u64(b)")(a=a, b=b)
    if "f" in kinds:
        return _comparison(_as_real(a, "a"), symbol, _as_real(b, "b"))(a=a, b=b)
    return _comparison("a", symbol, "b")(a=a, b=b)


def contains(array: Array, value: object) -> bool:
    """Whether some element equals the value."""
    matches = compare(array, "==", value)
    return matches is not NotImplemented and bool(any_of(matches))
