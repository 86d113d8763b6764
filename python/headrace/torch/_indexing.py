"""Gathers, scatters and selections."""

from collections.abc import Sequence
from typing import Any

import headrace as hr

from .. import _core
from .._core import Array, DType
from ._memory import converted
from ._reductions import as_vector
from ._registry import of_arrays, of_arrays_in_place, of_tensors, on_arrays
from ._types import INEXACT, Operand, cast, require_one_type, where, widened


def from_start(indices: Array, count: int) -> Array:
    """For an operator that takes no index from the end: puts the negative ones out of range."""
    return where(indices < 0, indices - count, indices)


def _whole(indices: Array) -> Array:
    if indices.dtype not in (DType.int64, DType.int32) and indices.size > 0:
        raise TypeError(f"indices must be int64 or int32, not {indices.dtype}")
    return indices if indices.size > 0 else cast(indices, DType.int64)


def _mask(mask: Array) -> Array:
    if mask.dtype is not DType.bool:
        raise TypeError(f"the mask must have bools, not {mask.dtype}")
    return mask


@of_arrays("index_select")
def _index_select(x: Array, dim: int, indices: Array) -> Array:
    if _whole(indices).ndim > 1:
        raise IndexError("Index is supposed to be a vector")
    lines = as_vector(x)
    chosen = hr.take(lines, from_start(as_vector(indices), lines.shape[dim]), axis=dim)
    return chosen if x.ndim > 0 else chosen.reshape(())


@of_arrays("embedding")
def _embedding(table: Array, indices: Array, *options: Any) -> Array:
    if table.ndim != 2:
        raise ValueError("'weight' must be 2-D")
    return hr.take(table, from_start(_whole(indices), len(table)), axis=0)


@of_arrays("embedding_dense_backward")
def _embedding_backward(
    gradient: Array, indices: Array, count: int, padding: int, by_frequency: bool
) -> Operand:
    rows, keys = widened(gradient).reshape(indices.size, gradient.shape[-1]), indices.reshape(-1)
    total = hr.zeros((count, rows.shape[1]), dtype=rows.dtype, device=rows.device)
    hr.add.at(total, keys, rows)
    if by_frequency:
        total = (
            total / cast(hr.maximum(hr.bincount(keys, minlength=count), 1), total.dtype)[:, None]
        )
    if padding >= 0:
        total[padding] = 0
    return cast(total, gradient.dtype)


def _keys(indices: Sequence[Array | None]) -> tuple[Any, ...]:
    is_mask = (DType.bool, DType.uint8)
    return tuple(
        slice(None) if key is None else cast(key, DType.bool) if key.dtype in is_mask else key
        for key in indices
    )


def _beside(x: Any, tensors: Sequence[Any]) -> list[Any]:
    """Indices may be on the CPU."""
    if x.is_cpu:
        raise RuntimeError("indices should be either on cpu or on the same device as the tensor")
    return [each.to(x.device) if each is not None and each.is_cpu else each for each in tensors]


_chosen = on_arrays("index", lambda x, indices: x[_keys(indices)])


@of_tensors("index.Tensor", "_unsafe_index.Tensor")
def _index(x: Any, indices: Sequence[Any]) -> Any:
    return _chosen(x, _beside(x, indices))


def accumulate(x: Array, keys: Any, values: Operand, function: str = "add") -> None:
    """Narrow reals are combined in float32."""
    total = widened(x)
    _core.elementwise_at(function, total, keys, cast(values, total.dtype))
    if total is not x:
        x[...] = total


def _put(x: Array, indices: Sequence[Array | None], values: Operand, accumulates: bool) -> None:
    if accumulates:
        accumulate(x, _keys(indices), values)
    else:
        x[_keys(indices)] = converted(values, x.dtype)


_run_put = on_arrays("index_put_", _put)


@of_tensors("index_put_", "_index_put_impl_")
def _index_put(
    x: Any, indices: Sequence[Any], values: Any, accumulates: bool = False, unsafe: bool = False
) -> Any:
    _run_put(x, _beside(x, indices), values, accumulates)
    return x


def _within(x: Array, dim: int, indices: Array) -> Array:
    """The part of x that indices of this shape reach."""
    if indices.ndim != x.ndim:
        raise ValueError("Index tensor must have the same number of dimensions as input tensor")
    along = range(x.ndim)[dim]
    if any(n > x.shape[axis] for axis, n in enumerate(indices.shape) if axis != along):
        raise ValueError(f"an index of shape {indices.shape} is larger than the tensor, {x.shape}")
    return x[tuple(slice(None if axis == along else n) for axis, n in enumerate(indices.shape))]


@of_arrays("gather")
def _gather(x: Array, dim: int, indices: Array, sparse_grad: bool = False) -> Array:
    if indices.size == 0:
        return hr.zeros(indices.shape, dtype=x.dtype, device=x.device)
    lines, places = as_vector(x), as_vector(_whole(indices))
    chosen = hr.take_along_axis(
        _within(lines, dim, places), from_start(places, lines.shape[dim]), dim
    )
    return chosen.reshape(indices.shape)


def _element_keys(
    x: Array, dim: int, indices: Array, values: Operand
) -> tuple[Array, Any, Operand]:
    """For a scatter: its target, keys and values."""
    require_one_type(x, values)
    lines, places = as_vector(x), as_vector(_whole(indices))
    if indices.size == 0:
        return lines.reshape(-1)[:0], places.reshape(-1), 0
    _within(lines, dim, places)
    if type(values) is Array:
        values = as_vector(values)[tuple(map(slice, places.shape))]
        if values.shape != places.shape:
            raise ValueError(f"an index of shape {places.shape} is larger than the source")
    keys = _core.sparse_meshgrid([hr.arange(n, device=x.device) for n in places.shape], False)
    keys[dim] = from_start(places, lines.shape[dim])
    return lines, tuple(keys), values


def _slice_keys(x: Array, dim: int, indices: Array, values: Array) -> tuple[Array, Any, Operand]:
    """The same, where each index names a slice."""
    require_one_type(x, values)
    lines, rows, places = as_vector(x), as_vector(values), as_vector(_whole(indices))
    axis = range(lines.ndim)[dim]
    if rows.shape != (*lines.shape[:axis], *places.shape, *lines.shape[axis + 1 :]):
        raise ValueError(f"a source of shape {rows.shape} does not fit {places.shape} indices")
    return lines, (*[slice(None)] * axis, from_start(places, lines.shape[axis])), rows


_COMBINATIONS = {
    "sum": "add",
    "mean": "add",
    "prod": "multiply",
    "amax": "maximum",
    "amin": "minimum",
}


def _reduce(x: Array, keys: Any, values: Operand, how: str, include_self: bool) -> None:
    if how not in _COMBINATIONS:
        raise ValueError(f"reduce = {how!r} is not one of {list(_COMBINATIONS)}")
    if not include_self:
        x[keys] = values if how in ("amax", "amin") else how == "prod"
    total = widened(x)
    accumulate(total, keys, values, _COMBINATIONS[how])
    if how == "mean":
        counts = _core.full(x.device, DType.int64, x.shape, include_self)
        accumulate(counts, keys, 1)
        counts = hr.maximum(counts, 1)
        total = total / cast(counts, total.dtype) if x.dtype in INEXACT else total // counts
    if total is not x:
        x[...] = total


@of_arrays_in_place("scatter")
def _scatter(x: Array, dim: int, indices: Array, values: Operand, reduce: Any = None) -> None:
    target, keys, given = _element_keys(x, dim, indices, values)
    if type(given) is not Array:
        given = _core.full(x.device, x.dtype, (), converted(given, x.dtype))
    if reduce is None:
        target[keys] = given
    elif reduce in ("add", "multiply"):
        accumulate(target, keys, given, reduce)
    else:
        raise ValueError(f"reduce = {reduce!r} is neither 'add' nor 'multiply'")


@of_arrays_in_place("scatter_add")
def _scatter_add(x: Array, dim: int, indices: Array, values: Array) -> None:
    _scatter(x, dim, indices, values, "add")


@of_arrays_in_place("scatter_reduce")
def _scatter_reduce(
    x: Array, dim: int, indices: Array, values: Array, how: str, include_self: bool = True
) -> None:
    if indices.size > 0:
        _reduce(*_element_keys(x, dim, indices, values), how, include_self)


@of_arrays_in_place("index_reduce")
def _index_reduce(
    x: Array, dim: int, indices: Array, values: Array, how: str, include_self: bool = True
) -> None:
    _reduce(*_slice_keys(x, dim, indices, values), how, include_self)


@of_arrays_in_place("index_add")
def _index_add(x: Array, dim: int, indices: Array, values: Array, alpha: Any = 1) -> None:
    target, keys, rows = _slice_keys(x, dim, indices, values)
    accumulate(target, keys, rows if alpha == 1 else widened(rows) * converted(alpha, x.dtype))


@of_arrays_in_place("index_copy")
def _index_copy(x: Array, dim: int, indices: Array, values: Array) -> None:
    target, keys, rows = _slice_keys(x, dim, indices, values)
    target[keys] = rows


@of_arrays_in_place("index_fill")
def _index_fill(x: Array, dim: int, indices: Array, value: Operand) -> None:
    if indices.ndim > 1 or (type(value) is Array and value.ndim > 0):
        raise ValueError("the index must be a vector, and the value a scalar")
    slices = _core.moveaxis(as_vector(x), dim, 0)
    slices[as_vector(_whole(indices))] = converted(value, x.dtype)


@of_arrays("take")
def _take(x: Array, indices: Array) -> Array:
    return _core.take(x.reshape(-1), _whole(indices), 0)


@of_arrays("put_")
def _put_flat(x: Array, indices: Array, values: Array, accumulates: bool = False) -> None:
    require_one_type(x, values)
    if indices.size != values.size:
        raise IndexError(f"there are {indices.size} indices, but {values.size} values")
    flat = x.reshape(-1, copy=True)
    _put(flat, [_whole(indices).reshape(-1)], values.reshape(-1), accumulates)
    x[...] = flat.reshape(x.shape)


@of_arrays("masked_scatter_")
def _masked_scatter(x: Array, mask: Array, values: Array) -> None:
    require_one_type(x, values)
    chosen = _core.broadcast_to(_mask(mask), as_vector(x).shape)
    count = int(chosen.sum())
    if count > values.size:
        raise ValueError(f"the mask has {count} ones, but the source has {values.size} elements")
    as_vector(x)[chosen] = values.reshape(-1)[:count]


@of_arrays("repeat_interleave.Tensor")
def _repeated_places(counts: Array, output_size: int | None = None) -> Array:
    if counts.ndim != 1:
        raise ValueError(f"repeats must have 1 dimension, not {counts.ndim}")
    places = hr.arange(len(counts), dtype=_whole(counts).dtype, device=counts.device)
    result = _core.repeat_each(places, counts, 0)
    if output_size not in (None, len(result)):
        raise ValueError(f"output_size = {output_size} is not the sum of repeats, {len(result)}")
    return result


@of_arrays("nonzero_static")
def _some_nonzero(x: Array, size: int, fill_value: int = -1) -> Array:
    found = _nonzero(x)[:size]
    return _core.pad(found, [(0, size - len(found)), (0, 0)], "constant", fill_value)


@of_arrays("nonzero", keeps_order=True)
def _nonzero(x: Array) -> Array:
    return _core.stack(_core.nonzero(as_vector(x)), 0)[: x.ndim].T


@of_arrays("masked_select")
def _masked_select(x: Array, mask: Array) -> Array:
    values, chosen = hr.broadcast_arrays(as_vector(x), _mask(mask))
    return values[chosen]
