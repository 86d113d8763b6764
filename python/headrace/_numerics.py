"""NumPy's statistics and numerical formulas that the Array API lacks.

Each runs on the device if it is given an Array, and leaves to NumPy the options that it lacks.
"""

import math
from typing import Any

from . import _core
from ._core import Array, DType
from ._creation import asarrays
from ._host import else_on_host, leave_to_numpy
from ._types import Axes

__all__ = [
    "average",
    "copyto",
    "corrcoef",
    "cov",
    "digitize",
    "gradient",
    "interp",
    "intersect1d",
    "isneginf",
    "isposinf",
    "kron",
    "lexsort",
    "nan_to_num",
    "nanargmax",
    "nanargmin",
    "nanmax",
    "nanmedian",
    "nanmin",
    "nanpercentile",
    "nanprod",
    "nanquantile",
    "nanstd",
    "nanvar",
    "select",
    "setdiff1d",
    "sinc",
    "trapezoid",
    "union1d",
]


def _require(is_served: bool) -> None:
    if not is_served:
        raise NotImplementedError


def _arrays(*objects: object) -> list[Array]:
    _require(any(type(obj) is Array for obj in objects))
    return asarrays(objects)


def _array(x: object) -> Array:
    return _arrays(x)[0]


def _is_real(*numbers: object) -> bool:
    return all(type(number) in (int, float) for number in numbers)


@else_on_host
def nanprod(
    a: object, axis: Axes = None, dtype: object = None, out: object = None, keepdims: bool = False
) -> Array:
    """The product of the elements that are not NaN."""
    return _core.store(_core.nanprod(_array(a), axis, keepdims, dtype), out)


@else_on_host
def nanvar(
    a: object,
    axis: Axes = None,
    dtype: object = None,
    out: object = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """The variance of the elements that are not NaN."""
    return _core.store(_core.nanvar(_array(a), axis, keepdims, dtype, ddof), out)


@else_on_host
def nanstd(
    a: object,
    axis: Axes = None,
    dtype: object = None,
    out: object = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """The square root of nanvar."""
    return _core.store(_core.nanstd(_array(a), axis, keepdims, dtype, ddof), out)


@else_on_host
def nanmin(a: object, axis: Axes = None, out: object = None, keepdims: bool = False) -> Array:
    """The smallest element, which is NaN only if all are."""
    return _core.store(_core.nanmin(_array(a), axis, keepdims), out)


@else_on_host
def nanmax(a: object, axis: Axes = None, out: object = None, keepdims: bool = False) -> Array:
    """The largest element, which is NaN only if all are."""
    return _core.store(_core.nanmax(_array(a), axis, keepdims), out)


@else_on_host
def nanargmin(
    a: object, axis: int | None = None, out: object = None, *, keepdims: bool = False
) -> Array:
    """The first place of nanmin. A line that has only NaNs is refused."""
    return _core.store(_core.nanargmin(_array(a), axis, keepdims), out)


@else_on_host
def nanargmax(
    a: object, axis: int | None = None, out: object = None, *, keepdims: bool = False
) -> Array:
    """The first place of nanmax. A line that has only NaNs is refused."""
    return _core.store(_core.nanargmax(_array(a), axis, keepdims), out)


@else_on_host
def nanmedian(
    a: object,
    axis: Axes = None,
    out: object = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The median of the elements that are not NaN."""
    return _core.store(_core.nanmedian(_array(a), axis, keepdims), out)


@else_on_host
def nanquantile(a: object, q: Any, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """One linear quantile of the elements that are not NaN."""
    _require(type(q) is float)
    return _core.nanquantile(_array(a), q, axis, keepdims)


@else_on_host
def nanpercentile(a: object, q: Any, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """nanquantile, with q from 0 to 100."""
    _require(_is_real(q))
    return _core.nanquantile(_array(a), q / 100, axis, keepdims)


@else_on_host
def nan_to_num(
    x: object,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Array:
    """With numbers for NaN and the infinities: by default 0, and the type's extremes."""
    array = _array(x)
    _require(bool(copy) or (array.ndim > 0 and not array.readonly))
    return _core.store(_core.nan_to_num(array, nan, posinf, neginf), None if copy else array)


def _equals(x: object, infinity: float, out: object) -> Array:
    array = _array(x)
    _require(array.dtype.kind == "f")
    return _core.equal(array, infinity, out)


@else_on_host
def isposinf(x: object, out: object = None) -> Array:
    """Where x is +inf."""
    return _equals(x, math.inf, out)


@else_on_host
def isneginf(x: object, out: object = None) -> Array:
    """Where x is -inf."""
    return _equals(x, -math.inf, out)


@else_on_host
def average(
    a: object,
    axis: Axes = None,
    weights: object = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean. With `returned`, also the sum of the weights, which must not be 0."""
    if weights is None:
        _require(not returned)
        return _array(a).mean(axis, keepdims=keepdims)
    x, given = _arrays(a, weights)
    _require(given.shape == x.shape or (given.ndim == 1 and isinstance(axis, int)))
    mean, total = _core.average(x, given, axis, keepdims)
    if not total.all():
        raise ZeroDivisionError("average: the weights sum to zero")
    return (mean, total) if returned else mean


def _variables(x: object, y: object, rowvar: bool) -> Array:
    """A row for each."""
    parts = _arrays(x) if y is None else _arrays(x, y)
    _require(all(part.ndim in (1, 2) and part.size > 0 for part in parts))
    _require(rowvar or all(part.ndim == 1 or len(part) > 1 for part in parts))
    rows = [part[None] if part.ndim == 1 else part if rowvar else part.T for part in parts]
    return rows[0] if y is None else _core.concat(rows, 0)


@else_on_host
def cov(
    m: object, y: object = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None
) -> Array:
    """The covariances of the rows of m and of y, or else of their columns."""
    _require(ddof is None or isinstance(ddof, int))
    correction = (0 if bias else 1) if ddof is None else ddof
    return _core.squeeze(_core.cov(_variables(m, y, rowvar), correction), None)


@else_on_host
def corrcoef(x: object, y: object = None, rowvar: bool = True) -> Array:
    """Pearson's correlations of the rows of x and of y, or else of their columns."""
    return _core.squeeze(_core.corrcoef(_variables(x, y, rowvar)), None)


@else_on_host
def gradient(f: object, *spacings: Any, axis: Axes = None, edge_order: int = 1) -> Any:
    """Central differences along each axis, with one spacing for all or one for each."""
    x = _array(f)
    axes = range(x.ndim) if axis is None else (axis,) if isinstance(axis, int) else axis
    _require(edge_order == 1 and x.ndim > 0 and x.dtype.kind != "b" and _is_real(*spacings))
    _require(len(spacings) in (0, 1, len(axes)) and len({k % x.ndim for k in axes}) == len(axes))
    steps = spacings if len(spacings) == len(axes) else (spacings or (1,)) * len(axes)
    slopes = tuple(_core.gradient(x, k, step) for k, step in zip(axes, steps, strict=True))
    return slopes[0] if len(slopes) == 1 else slopes


@else_on_host
def trapezoid(y: object, x: object = None, dx: Any = 1.0, axis: int = -1) -> Array:
    """The integral along an axis, through points at x, or else dx apart."""
    if x is None:
        _require(_is_real(dx))
        return _core.trapezoid(_array(y), dx, axis)
    values, places = _arrays(y, x)
    _require(places.ndim in (1, values.ndim))
    return _core.trapezoid(values, _core.diff(places, 1, axis if places.ndim > 1 else 0), axis)


@else_on_host
def interp(
    x: object,
    xp: object,
    fp: object,
    left: float | None = None,
    right: float | None = None,
    period: float | None = None,
) -> Array:
    """At each x, the broken line through the points (xp, fp), of which xp ascends."""
    leave_to_numpy(period)
    at, knots, values = _arrays(x, xp, fp)
    _require(knots.size > 1)
    return _core.interp(at, knots, values, left, right)


@else_on_host
def sinc(x: object) -> Array:
    """sin(pi x) / (pi x)."""
    return _core.sinc(_array(x))


@else_on_host
def kron(a: object, b: object) -> Array:
    """The Kronecker product."""
    _require(not (_is_real(a) or _is_real(b)))
    return _core.kron(*_arrays(a, b))


@else_on_host
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Array:
    """Each element from the first choice whose condition holds there."""
    _require(0 < len(condlist) == len(choicelist) and all(map(_core.is_array, choicelist)))
    arrays = _arrays(*condlist, *choicelist)
    conditions, choices = arrays[: len(condlist)], arrays[len(condlist) :]
    _require(all(condition.dtype.kind == "b" for condition in conditions) and _is_real(default))
    dtype = _core.result_type([choice.dtype for choice in choices], [default])
    _require(dtype.kind in "fc" or 0 <= default < 128 or dtype is DType.int64)  # NumPy wraps it
    result: Array = _core.full(choices[0].device, dtype, (), default)
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = _core.choose(condition, choice.astype(dtype, copy=False), result)
    return result


@else_on_host
def copyto(dst: Any, src: object, casting: str = "same_kind", where: Any = True) -> None:
    """Sets dst to src, where the mask holds."""
    _require(type(dst) is Array and type(src) is Array and src.dtype is dst.dtype)
    _require(casting == "same_kind")
    if where is not True:
        _require(type(where) is Array and where.dtype.kind == "b")
        src = _core.choose(where, src, dst)
    dst[...] = src


@else_on_host
def digitize(x: object, bins: object, right: bool = False) -> Array:
    """The number of each value's bin, whose edges ascend or descend."""
    values, edges = _arrays(x, bins)
    return _core.digitize(values, edges, bool(right))


@else_on_host
def lexsort(keys: Any, axis: int = -1) -> Array:
    """The indices of a stable sort by the last key, then by the one before it, and so on."""
    arrays = _arrays(*keys)
    _require(arrays[0].ndim > 0)
    return _core.lexsort(arrays, axis)


@else_on_host
def union1d(ar1: object, ar2: object) -> Array:
    """The distinct values of either, ascending."""
    return _core.union1d(*_arrays(ar1, ar2))


@else_on_host
def intersect1d(ar1: object, ar2: object, assume_unique: bool = False) -> Array:
    """The distinct values of both, ascending."""
    return _core.intersect1d(*_arrays(ar1, ar2))


@else_on_host
def setdiff1d(ar1: object, ar2: object) -> Array:
    """The distinct values of the first that the second lacks, ascending."""
    return _core.setdiff1d(*_arrays(ar1, ar2))
