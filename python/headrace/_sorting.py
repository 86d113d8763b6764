"""Sorts, order statistics, sets and searches."""

import operator
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from . import _core
from ._core import Array
from ._creation import asarray
from ._host import else_on_host, leave_to_numpy
from ._types import Axes

__all__ = [
    "argpartition",
    "argsort",
    "isin",
    "median",
    "partition",
    "percentile",
    "quantile",
    "searchsorted",
    "sort",
    "top_k",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]

Side = Literal["left", "right"]


class TopKResult(NamedTuple):
    values: Array
    indices: Array


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def _along(x: object, axis: int | None) -> tuple[Array, int]:
    array = asarray(x)
    return (array.reshape(-1), 0) if axis is None else (array, axis)


def _is_stable(kind: str | None, stable: bool | None) -> bool:
    if kind is None:
        return bool(stable)
    if not isinstance(kind, str):
        raise TypeError(f"kind = {kind!r} is not a str")
    if stable is not None:
        raise ValueError("give kind or stable, not both")
    if kind[:1].lower() not in ("q", "h", "m", "s"):
        raise ValueError(f"kind = {kind!r} is not quicksort, heapsort, mergesort or stable")
    return kind[0].lower() in "ms"


@else_on_host
def sort(
    x: object,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    order: object = None,
    *,
    descending: bool = False,
    stable: bool | None = None,
) -> Array:
    """A sorted copy, with NaN last. Unless it is asked to be stable, -0 is under 0."""
    leave_to_numpy(order)
    return _core.sort(*_along(x, axis), bool(descending), _is_stable(kind, stable))


@else_on_host
def argsort(
    x: object,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    order: object = None,
    *,
    descending: bool = False,
    stable: bool | None = None,
) -> Array:
    """The indices that sort x, with NaN last. Equal elements always keep their order."""
    leave_to_numpy(order)
    _is_stable(kind, stable)
    array = asarray(x)
    return _core.argsort(*_along(array, axis if array.ndim else None), bool(descending))


def top_k(
    x: object, k: int, /, *, axis: int | None = -1, mode: Literal["largest", "smallest"] = "largest"
) -> TopKResult:
    """The first k of a stable sort, and their indices. NaN comes last in either mode."""
    if mode not in ("largest", "smallest"):
        raise ValueError(f"top_k: mode = {mode!r} is not 'largest' or 'smallest'")
    array, axis = _along(x, axis)
    return TopKResult(*_core.top_k(array, operator.index(k), axis, mode == "largest"))


def _ranks(kth: object, kind: str, order: object) -> list[int]:
    ranks = np.atleast_1d(kth.numpy() if isinstance(kth, Array) else np.asarray(kth))
    if order is not None or kind != "introselect" or ranks.ndim > 1 or ranks.dtype.kind not in "iu":
        raise NotImplementedError
    return cast(list[int], ranks.tolist())


@else_on_host
def partition(
    x: object,
    /,
    kth: object,
    axis: int | None = -1,
    kind: str = "introselect",
    order: object = None,
) -> Array:
    """A copy in which the elements of ranks kth are in their sorted places."""
    array, axis = _along(x, axis)
    return _core.partition(array, _ranks(kth, kind, order), axis)


@else_on_host
def argpartition(
    x: object,
    /,
    kth: object,
    axis: int | None = -1,
    kind: str = "introselect",
    order: object = None,
) -> Array:
    """The indices that partition x."""
    array, axis = _along(x, axis)
    return _core.argpartition(array, _ranks(kth, kind, order), axis)


@else_on_host
def median(
    x: object,
    /,
    axis: Axes = None,
    out: object = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The middle element, or the mean of the middle two. x is never overwritten."""
    return _core.store(_core.median(asarray(x), axis, bool(keepdims)), out)


def _quantile(x: object, q: Any, scale: int, axis: Axes, method: str, keepdims: bool) -> Array:
    array = asarray(x)
    shares = q.numpy() if isinstance(q, Array) else np.asarray(q)
    if shares.dtype.kind not in "biuf" or shares.ndim > 2:
        raise NotImplementedError
    # NumPy takes the element itself for an integer q.
    if method == "linear" and scale == 1 and shares.dtype.kind != "f":
        method = "lower"
    if type(q) in (int, float):
        return _core.quantile(array, q / scale, axis, bool(keepdims), method)
    results = _core.quantile(array, (shares.ravel() / scale).tolist(), axis, bool(keepdims), method)
    if shares.dtype.kind == "f" and results.dtype != array.dtype:
        results = results.astype(_core.result_type([array.dtype, _core.to_dtype(shares.dtype)], []))
    return results[0] if shares.ndim == 0 else results.reshape(shares.shape + results.shape[1:])


@else_on_host
def quantile(
    x: object,
    /,
    q: object,
    axis: Axes = None,
    out: object = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: object = None,
) -> Array:
    """The values that a share q of the elements lie under, by any of NumPy's methods."""
    leave_to_numpy(weights)
    return _core.store(_quantile(x, q, 1, axis, method, keepdims), out)


@else_on_host
def percentile(
    x: object,
    /,
    q: object,
    axis: Axes = None,
    out: object = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: object = None,
) -> Array:
    """quantile, with q from 0 to 100."""
    leave_to_numpy(weights)
    return _core.store(_quantile(x, q, 100, axis, method, keepdims), out)


@else_on_host
def unique(
    x: object,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct values, ascending, and whichever of the other results are asked for."""
    leave_to_numpy(axis)
    wanted = bool(return_index), bool(return_inverse), bool(return_counts)
    results = _core.unique(asarray(x), *wanted, bool(equal_nan))
    return tuple(results) if any(wanted) else results[0]


@else_on_host
def unique_values(x: object, /) -> Array:
    """The distinct values, ascending. Each NaN is distinct."""
    return _core.unique(asarray(x), False, False, False, False)[0]


@else_on_host
def unique_counts(x: object, /) -> UniqueCountsResult:
    """unique_values, and how often each occurs."""
    return UniqueCountsResult(*_core.unique(asarray(x), False, False, True, False))


@else_on_host
def unique_inverse(x: object, /) -> UniqueInverseResult:
    """unique_values, and each element's place among them."""
    return UniqueInverseResult(*_core.unique(asarray(x), False, True, False, False))


@else_on_host
def unique_all(x: object, /) -> UniqueAllResult:
    """unique_values, the first place of each in the flattened x, the inverse, and the counts."""
    return UniqueAllResult(*_core.unique(asarray(x), True, True, True, False))


@else_on_host
def searchsorted(x: object, v: object, /, side: Side = "left", sorter: object = None) -> Array:
    """The first or last place in the ascending x where each value would keep the order."""
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side = {side!r} is not 'left' or 'right'")
    return _core.searchsorted(x, v, side == "right", sorter)


@else_on_host
def isin(
    x: object,
    test_elements: object,
    /,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each element of x equals one of test_elements."""
    if kind not in (None, "sort", "table"):
        raise ValueError(f"isin: kind = {kind!r} is not None, 'sort' or 'table'")
    found = _core.isin(x, test_elements)
    return ~found if invert else found


class SortingMethods:
    """These are copied into Array."""

    argpartition = argpartition
    argsort = argsort
    searchsorted = searchsorted

    def partition(
        self: Any, kth: object, axis: int = -1, kind: str = "introselect", order: object = None
    ) -> None:
        """Partitions the array in place."""
        self[...] = partition(self, kth, operator.index(axis), kind, order)

    def sort(
        self: Any,
        axis: int = -1,
        kind: str | None = None,
        order: object = None,
        *,
        descending: bool = False,
        stable: bool | None = None,
    ) -> None:
        """Sorts the array in place."""
        axis = operator.index(axis)
        self[...] = sort(self, axis, kind, order, descending=descending, stable=stable)
