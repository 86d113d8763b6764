"""Distinct values, searches and counts."""

import math
from typing import Any

import headrace as hr

from .. import _core
from .._core import Array, DType
from ._reductions import as_vector
from ._registry import of_arrays
from ._types import COMPLEXES, INEXACT, REALS, Operand, cast, result_type, where, widened

Triple = tuple[Array, Array, Array]


def _nothing(x: Array) -> Array:
    return _core.full(x.device, DType.int64, (0,), 0)


@of_arrays("_unique2")
def _unique(x: Array, sorts: bool = True, inverts: bool = False, counts: bool = False) -> Triple:
    values, *rest = _core.unique(x, False, inverts, counts, False)
    inverse = rest[0].reshape(x.shape) if inverts else _nothing(x)
    return values, inverse, rest[-1] if counts else _nothing(x)


of_arrays("_unique")(lambda *given: _unique(*given)[:2])


def _rows(x: Array, dim: int) -> Array:
    """A row for each slice."""
    slices = _core.moveaxis(x, dim, 0)
    if len(slices) > 0 and x.size == 0:
        raise ValueError("there are 0 sized dimensions, and they aren't selected")
    return slices.reshape(len(slices), math.prod(slices.shape[1:]))


@of_arrays("unique_dim")
def _unique_slices(x: Array, dim: int, *options: bool) -> Triple:
    ranks = _rows(x, dim)
    if x.size == 0:
        return x, _nothing(x), _nothing(x)
    # A pair of ranks orders twice as many columns as each of them does.
    while ranks.shape[1] > 1:
        values, ranks, _ = _unique(ranks, inverts=True)
        ranks = _core.pad(ranks, [(0, 0), (0, ranks.shape[1] % 2)], "constant", 0)
        ranks = ranks[:, ::2] * len(values) + ranks[:, 1::2]
    _, firsts, inverse, counts = _core.unique(ranks[:, 0], True, True, True, False)
    return _core.take(x, firsts, dim), *_asked(inverse, counts, *options[1:])


def _asked(inverse: Array, sizes: Array, inverts: bool = False, counts: bool = False) -> Any:
    return inverse if inverts else _nothing(inverse), sizes if counts else _nothing(sizes)


@of_arrays("unique_consecutive")
def _runs(x: Array, inverts: bool = False, counts: bool = False, dim: int | None = None) -> Triple:
    is_flat = dim is None or x.ndim == 0
    lines, axis = (x.reshape(-1), 0) if dim is None or is_flat else (x, dim)
    rows = _rows(lines, axis)
    is_first = (rows != _core.roll(rows, 1, 0)).any(1)
    is_first[:1] = True
    firsts = _core.flatnonzero(is_first)
    inverse = (_core.cumulative_sum(is_first) - 1).reshape(x.shape if is_flat else len(rows))
    sizes = _core.diff(_core.pad(firsts, [(0, 1)], "constant", len(rows)), 1, 0)
    return _core.take(lines, firsts, axis), *_asked(inverse, sizes, inverts, counts)


of_arrays("unique_dim_consecutive")(
    lambda x, dim, inverts=False, counts=False: _runs(x, inverts, counts, dim)
)


def _in_one_type(a: Operand, b: Operand) -> list[Array]:
    dtype, device = result_type((a, b)), (a if type(a) is Array else b).device
    return [
        cast(x, dtype) if type(x) is Array else _core.full(device, dtype, (), x) for x in (a, b)
    ]


def bisect(tables: Array, values: Array, right: bool) -> Array:
    """Each line of values has a table of its own."""
    size = tables.shape[-1]
    places = _core.full(values.device, DType.int64, values.shape, 0)
    for power in reversed(range(size.bit_length())):
        further = hr.minimum(places + (1 << power), size)
        before = _core.take_along_axis(tables, further - 1, -1)
        places = where(before > values if right else before >= values, places, further)
    return places


@of_arrays("searchsorted")
def _search(
    table: Array,
    values: Operand,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Array | None = None,
) -> Operand:
    if side not in (None, "right", "right" if right else "left"):
        raise ValueError(f"side = {side!r} is not 'left' or 'right', or contradicts right")
    table, values = _in_one_type(table, values)
    if table.ndim == 0 or (table.ndim > 1 and table.shape[:-1] != values.shape[:-1]):
        raise ValueError(f"boundaries of shape {table.shape} do not fit values of {values.shape}")
    if sorter is not None:
        if sorter.shape != table.shape:
            raise ValueError(f"the sorter has shape {sorter.shape}, not {table.shape}")
        table = _core.take_along_axis(table, sorter, -1)
    right = right or side == "right"
    if table.ndim == 1:
        places = _core.searchsorted(table, values, right, None)
    else:
        places = bisect(table, values, right)
    return cast(places, DType.int32 if out_int32 else DType.int64)


@of_arrays("bucketize")
def _bucketize(values: Operand, table: Array, **options: Any) -> Operand:
    if table.ndim != 1:
        raise ValueError(f"the boundaries must have 1 dimension, not {table.ndim}")
    return _search(table, values, **options)


@of_arrays("isin")
def _is_in(x: Operand, others: Operand, assume_unique: bool = False, invert: bool = False) -> Array:
    x, others = _in_one_type(x, others)
    if x.dtype in (*COMPLEXES, DType.bool):
        raise TypeError(f"it takes no {x.dtype}")
    return _core.isin(x, others) != invert


@of_arrays("bincount")
def _count(keys: Array, weights: Array | None = None, least: int = 0) -> Operand:
    counts = _core.bincount(keys, weights, least)
    is_single = weights is not None and weights.dtype is DType.float32 and keys.size > 0
    return cast(counts, DType.float32 if is_single else counts.dtype if keys.size else DType.int64)


@of_arrays("histc")
def _histogram(x: Array, bins: int = 100, low: float = 0, high: float = 0) -> Operand:
    if low == high and x.size > 0:
        low, high = x.min().item(), x.max().item()
    if low == high:
        low, high = low - 1, high + 1
    if bins < 1 or not -math.inf < low < high < math.inf or x.dtype in INEXACT - REALS:
        raise ValueError(f"{x.dtype} cannot be counted in {bins} bins from {low} to {high}")
    values = widened(as_vector(x)).reshape(-1)
    keys = hr.minimum(cast((values - low) * bins / (high - low), DType.int64), bins - 1)
    keys = where((values >= low) & (values <= high), keys, bins)
    return cast(_core.bincount(keys, None, bins)[:bins], x.dtype)
