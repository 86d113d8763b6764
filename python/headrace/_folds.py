"""The Array API's reductions and scans, as one-line expressions."""

import functools

from . import _core
from ._core import Array, DType, Reduce, Scan, to_dtype
from ._types import ArrayLike, Shape

_REDUCE = {
    name: Reduce(f"y = {name}(x);")
    for name in ("sum", "prod", "min", "max", "argmin", "argmax", "any", "all", "mean")
}
_VAR = Reduce("y = var(x, correction);")
_STD = Reduce("y = sqrt(var(x, correction));")


def _text(fold: str, dtype: DType | None) -> str:
    if dtype is None:
        return f"y = {fold}(x);"
    return f"y = {dtype.short_name}({fold}({dtype.short_name}(x)));"


@functools.cache
def _reduce_as(fold: str, dtype: DType) -> Reduce:
    return Reduce(_text(fold, dtype))


@functools.cache
def _scan_as(fold: str, dtype: DType | None) -> Scan:
    return Scan(_text(fold, dtype))


def _cumulative(
    fold: str, x: ArrayLike, axis: int | None, dtype: object, initial: int | None
) -> Array:
    source = _core.view(x)
    if axis is None and source.ndim != 1:
        raise ValueError(f"an array of {source.ndim} axes needs an axis")
    along = axis or 0
    scan = _scan_as(fold, None if dtype is None else to_dtype(dtype))
    if initial is None:
        y: Array = scan(along, x=source)
        return y
    # With no elements a scan only checks its arguments and finds its type.
    chosen = scan(along, x=source[:0] if source.ndim else source).dtype
    shape = list(source.shape)
    shape[along] += 1
    y = _core.allocate(source.device, chosen, shape)
    before = (slice(None),) * (along % source.ndim)
    y[(*before, 0)] = initial
    scan(along, x=source, y=y[(*before, slice(1, None))])
    return y


def sum(
    x: ArrayLike, /, *, axis: Shape | None = None, dtype: object = None, keepdims: bool = False
) -> Array:
    """The sum. Small integers become 64-bit ones, and halves add up in float32."""
    fold = _REDUCE["sum"] if dtype is None else _reduce_as("sum", to_dtype(dtype))
    y: Array = fold(axis, keepdims, x=x)
    return y


def prod(
    x: ArrayLike, /, *, axis: Shape | None = None, dtype: object = None, keepdims: bool = False
) -> Array:
    """The product. Small integers become 64-bit ones."""
    fold = _REDUCE["prod"] if dtype is None else _reduce_as("prod", to_dtype(dtype))
    y: Array = fold(axis, keepdims, x=x)
    return y


def min(x: ArrayLike, /, *, axis: Shape | None = None, keepdims: bool = False) -> Array:
    """The smallest element, or NaN if there is one."""
    y: Array = _REDUCE["min"](axis, keepdims, x=x)
    return y


def max(x: ArrayLike, /, *, axis: Shape | None = None, keepdims: bool = False) -> Array:
    """The largest element, or NaN if there is one."""
    y: Array = _REDUCE["max"](axis, keepdims, x=x)
    return y


def argmin(x: ArrayLike, /, *, axis: Shape | None = None, keepdims: bool = False) -> Array:
    """The first place of the smallest element, or of a NaN."""
    y: Array = _REDUCE["argmin"](axis, keepdims, x=x)
    return y


def argmax(x: ArrayLike, /, *, axis: Shape | None = None, keepdims: bool = False) -> Array:
    """The first place of the largest element, or of a NaN."""
    y: Array = _REDUCE["argmax"](axis, keepdims, x=x)
    return y


def any(x: ArrayLike, /, *, axis: Shape | None = None, keepdims: bool = False) -> Array:
    """Whether some element is not 0."""
    y: Array = _REDUCE["any"](axis, keepdims, x=x)
    return y


def all(x: ArrayLike, /, *, axis: Shape | None = None, keepdims: bool = False) -> Array:
    """Whether no element is 0."""
    y: Array = _REDUCE["all"](axis, keepdims, x=x)
    return y


def mean(x: ArrayLike, /, *, axis: Shape | None = None, keepdims: bool = False) -> Array:
    """The mean. Integers become reals."""
    y: Array = _REDUCE["mean"](axis, keepdims, x=x)
    return y


def var(
    x: ArrayLike, /, *, axis: Shape | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The variance, with n - correction as its divisor."""
    y: Array = _VAR(axis, keepdims, x=x, correction=correction)
    return y


def std(
    x: ArrayLike, /, *, axis: Shape | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The square root of the variance."""
    y: Array = _STD(axis, keepdims, x=x, correction=correction)
    return y


def cumulative_sum(
    x: ArrayLike, /, *, axis: int | None = None, dtype: object = None, include_initial: bool = False
) -> Array:
    """Running sums along an axis. With include_initial they start with 0."""
    return _cumulative("sum", x, axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: ArrayLike, /, *, axis: int | None = None, dtype: object = None, include_initial: bool = False
) -> Array:
    """Running products along an axis. With include_initial they start with 1."""
    return _cumulative("prod", x, axis, dtype, 1 if include_initial else None)
