"""The element-wise functions whose signatures the extension does not have."""

import math
from typing import Any

from . import _core
from ._core import Array
from ._creation import asarray, asarrays
from ._host import unless_overridden


def where(condition: object, x1: object = None, x2: object = None, /) -> Any:
    """x1 where the condition is true, and x2 elsewhere. With neither, nonzero(condition)."""
    if x1 is None and x2 is None:
        return tuple(_core.nonzero(asarray(condition)))
    if x1 is None or x2 is None:
        raise ValueError("where: give both x1 and x2, or neither")
    return _core.choose(condition, x1, x2)


@unless_overridden
def clip(
    x: object,
    /,
    min: object = None,
    max: object = None,
    out: object = None,
    *,
    a_min: object = None,
    a_max: object = None,
) -> Array:
    """Each element held to [min, max]. a_min and a_max are NumPy's older names for those."""
    return _core.clip(x, a_min if min is None else min, a_max if max is None else max, out)


@unless_overridden
def round(x: object, /, decimals: int = 0, out: object = None) -> Array:
    """To the nearest multiple of 10**-decimals, and halves to even."""
    array = asarray(x)
    is_whole = _core.result_type([array.dtype], [0.5]) is not array.dtype
    if decimals == 0 or (is_whole and decimals > 0):
        return _core.round(array, out)
    scale = 10.0 ** abs(decimals)
    if decimals > 0:
        return _core.divide(_core.rint(array * scale), scale, out)
    rounded = _core.rint(array / scale) * scale
    return _core.store(rounded.astype(array.dtype), out)


def real(x: object, /) -> Array:
    """x itself, or a read-only copy of its real part if it is complex."""
    return asarray(x).real


def imag(x: object, /) -> Array:
    """A read-only copy of the imaginary part."""
    return asarray(x).imag


def angle(x: object, /, deg: bool = False) -> Array:
    """Of each complex number from the positive real axis, in radians or degrees."""
    return degrees(_core.angle(x)) if deg else _core.angle(x)


def radians(x: object, /, out: object = None) -> Array:
    """Of angles in degrees."""
    return _core.multiply(x, math.pi / 180, out)


def degrees(x: object, /, out: object = None) -> Array:
    """Of angles in radians."""
    return _core.multiply(x, 180 / math.pi, out)


def divmod(
    x1: object,
    x2: object,
    out1: object = None,
    out2: object = None,
    /,
    *,
    out: tuple[object, object] | None = None,
    dtype: object = None,
    where: object = True,
) -> tuple[Array, Array]:
    """floor_divide and remainder. Each has its own output, which may be an operand."""
    results = _core.floor_divide(x1, x2, dtype=dtype), _core.remainder(x1, x2, dtype=dtype)
    quotient, remainder = (
        result if target is None else _core.positive(result, target, where=where)
        for result, target in zip(results, out or (out1, out2), strict=True)
    )
    return quotient, remainder


def isclose(
    a: object, b: object, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False
) -> Array:
    """Where abs(a - b) <= atol + rtol * abs(b), or both are the same infinity."""
    first, second = asarrays((a, b))
    # Python's numbers stay weak.
    x: Any = a if type(a) in (int, float, complex) else first
    y: Any = b if type(b) in (int, float, complex) else second
    y = y * 1.0 if second.dtype.kind in "biu" else y
    is_near = _core.less_equal(abs(x - y), atol + rtol * abs(y)) & _core.isfinite(second)
    close: Array = is_near | (x == y)
    return close | (_core.isnan(first) & _core.isnan(second)) if equal_nan else close


def allclose(
    a: object, b: object, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether isclose holds everywhere."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a: object, b: object, /, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and values."""
    x, y = asarrays((a, b))
    if x.shape != y.shape:
        return False
    return bool(((x == y) | ((x != x) & (y != y)) if equal_nan else x == y).all())
