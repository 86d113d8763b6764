"""The element-wise functions whose signatures the extension does not have."""

from typing import Any

from . import _core
from ._core import Array
from ._creation import asarray


def where(condition: object, x1: object = None, x2: object = None, /) -> Any:
    """x1 where the condition is true, and x2 elsewhere. With neither, nonzero(condition)."""
    if x1 is None and x2 is None:
        return tuple(_core.nonzero(asarray(condition)))
    if x1 is None or x2 is None:
        raise ValueError("where: give both x1 and x2, or neither")
    return _core.choose(condition, x1, x2)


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
    return _core.positive(asarray(rounded, dtype=array.dtype), out)
