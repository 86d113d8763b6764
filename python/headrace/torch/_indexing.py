"""Gathers, scatters and selections."""

from collections.abc import Sequence
from typing import Any

import headrace as hr

from .. import _core
from .._core import Array, DType
from ._memory import converted
from ._reductions import as_vector
from ._registry import Function, of_arrays, of_tensors, on_arrays
from ._types import Operand, cast, widened


def from_start(indices: Array, count: int) -> Array:
    """For an operator that takes no index from the end: puts the negative ones out of range."""
    return hr.where(indices < 0, indices - count, indices)


@of_arrays("index_select")
def _index_select(x: Array, dim: int, indices: Array) -> Array:
    lines = as_vector(x)
    chosen = hr.take(lines, from_start(as_vector(indices), lines.shape[dim]), axis=dim)
    return chosen if x.ndim > 0 else chosen.reshape(())


@of_arrays("embedding")
def _embedding(table: Array, indices: Array, *options: Any) -> Array:
    if table.ndim != 2:
        raise ValueError("'weight' must be 2-D")
    return hr.take(table, from_start(indices, len(table)), axis=0)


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


def _accumulate(x: Array, keys: Any, values: Operand, function: str = "add") -> None:
    """Narrow reals are combined in float32."""
    total = widened(x)
    _core.elementwise_at(function, total, keys, cast(values, total.dtype))
    if total is not x:
        x[...] = total


def _put(x: Array, indices: Sequence[Array | None], values: Operand, accumulates: bool) -> None:
    if accumulates:
        _accumulate(x, _keys(indices), values)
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
    lines, places = as_vector(x), as_vector(indices)
    chosen = hr.take_along_axis(
        _within(lines, dim, places), from_start(places, lines.shape[dim]), dim
    )
    return chosen.reshape(indices.shape)


def _scatter_with(x: Array, dim: int, indices: Array, values: Operand, put: Function) -> Array:
    """Calls put(copy of x, keys, values)."""
    result = as_vector(x).copy()
    if indices.size > 0:
        places = as_vector(indices)
        _within(result, dim, places)
        if type(values) is Array:
            values = as_vector(values)[tuple(map(slice, places.shape))]
        keys = _core.sparse_meshgrid([hr.arange(n, device=x.device) for n in places.shape], False)
        keys[dim] = from_start(places, result.shape[dim])
        put(result, tuple(keys), values)
    return result.reshape(x.shape)


@of_arrays("scatter")
def _scatter(x: Array, dim: int, indices: Array, values: Operand, reduce: Any = None) -> Array:
    if reduce is None:
        return _scatter_with(x, dim, indices, values, Array.__setitem__)
    return _scatter_with(x, dim, indices, values, lambda *given: _accumulate(*given, reduce))


@of_arrays("scatter_add")
def _scatter_add(x: Array, dim: int, indices: Array, values: Operand) -> Array:
    return _scatter_with(x, dim, indices, values, _accumulate)


@of_arrays("index_add")
def _index_add(x: Array, dim: int, indices: Array, values: Array, alpha: Any = 1) -> Array:
    result, rows = as_vector(x).copy(), widened(as_vector(values))
    before = [slice(None)] * range(result.ndim)[dim]
    keys = (*before, from_start(as_vector(indices), result.shape[dim]))
    _accumulate(result, keys, rows if alpha == 1 else rows * alpha)
    return result.reshape(x.shape)


@of_arrays("nonzero")
def _nonzero(x: Array) -> Array:
    return hr.argwhere(as_vector(x))[:, : x.ndim]


@of_arrays("masked_select")
def _masked_select(x: Array, mask: Array) -> Array:
    values, chosen = hr.broadcast_arrays(as_vector(x), mask)
    return values[chosen]
