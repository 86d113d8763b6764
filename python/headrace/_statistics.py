"""NumPy's folds and scans that are a formula of the Array API's."""

from collections.abc import Callable

from . import _core
from ._core import Array
from ._creation import asarray
from ._host import unless_overridden
from ._types import Axes


def _scan(
    scan: Callable[..., Array], x: object, axis: int | None, dtype: object, out: object
) -> Array:
    return scan(asarray(x).reshape(-1) if axis is None else x, axis=axis, dtype=dtype, out=out)


@unless_overridden
def cumsum(
    x: object, /, axis: int | None = None, dtype: object = None, out: object = None
) -> Array:
    """cumulative_sum. With no axis, x is taken as flat."""
    return _scan(_core.cumulative_sum, x, axis, dtype, out)


@unless_overridden
def cumprod(
    x: object, /, axis: int | None = None, dtype: object = None, out: object = None
) -> Array:
    """cumulative_prod. With no axis, x is taken as flat."""
    return _scan(_core.cumulative_prod, x, axis, dtype, out)


def ptp(x: object, /, axis: Axes = None, out: object = None, keepdims: bool = False) -> Array:
    """The largest element less the smallest."""
    array = asarray(x)
    return _core.subtract(array.max(axis, None, keepdims), array.min(axis, None, keepdims), out)


def trace(
    x: object,
    /,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: object = None,
    out: object = None,
) -> Array:
    """The sum along a diagonal of two axes."""
    return _core.diagonal(asarray(x), offset, axis1, axis2).sum(-1, dtype, out)


def nansum(
    x: object,
    /,
    axis: Axes = None,
    dtype: object = None,
    out: object = None,
    keepdims: bool = False,
) -> Array:
    """The sum of the elements that are not NaN."""
    return _core.store(_core.nansum(asarray(x), axis, bool(keepdims), dtype), out)


def nanmean(
    x: object,
    /,
    axis: Axes = None,
    dtype: object = None,
    out: object = None,
    keepdims: bool = False,
) -> Array:
    """The mean of the elements that are not NaN."""
    return _core.store(_core.nanmean(asarray(x), axis, bool(keepdims), dtype), out)
