"""Ranges, grids and patterned matrices. Those with `out` can set an array of any strides."""

import operator
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from . import _core, _host
from ._core import Array, Device, to_dtype
from ._creation import asarray, asarrays, empty_like, given_array, new_array
from ._types import ArrayLike, DeviceLike, Order, Shape, default_dtype


def _diagonal(k: int) -> int:
    """Diagonals beyond 64 bits are all outside any array."""
    return max(-(2**63), min(operator.index(k), 2**63 - 1))


def arange(
    start: Any = 0,
    stop: Any = None,
    step: Any = 1,
    dtype: object = None,
    *,
    device: DeviceLike = None,
    out: ArrayLike | None = None,
) -> Array:
    """start + i * step, up to but not including stop. With no stop, from 0 to start."""
    if stop is None:
        start, stop = 0, start
    if out is None:
        on = Device(device)
        chosen = default_dtype(on, 0, start, stop, step) if dtype is None else to_dtype(dtype)
        array = _core.allocate(on, chosen, _core.arange_size(chosen, start, stop, step))
    else:
        array = given_array(out, None, dtype, device)
    _core.arange(array, start, stop, step)
    return array


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: object = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
    out: ArrayLike | None = None,
) -> Any:
    """Evenly spaced values with exact ends. With `retstep`, also their spacing."""
    if retstep or np.ndim(start) or np.ndim(stop):
        made = _host.run(np.linspace, start, stop, num, endpoint, retstep, dtype, axis)
        values = asarray(made[0] if retstep else made, device=device)
        values = _core.store(values, out)
        return (values, made[1]) if retstep else values
    if dtype is None and out is None:
        typed = [to_dtype(end.dtype) for end in (start, stop) if hasattr(end, "dtype")]
        narrow = _core.result_type(
            typed, [0.0, *(end for end in (start, stop) if type(end) is complex)]
        )
        dtype = narrow if Device(device).supports(narrow) else None
    array = (
        new_array(num, dtype, device, "C", 0.0, start, stop)
        if out is None
        else given_array(out, num, dtype, device)
    )
    _core.linspace(array, start, stop, endpoint)
    return array


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: object = None,
    order: Order = "C",
    *,
    device: DeviceLike = None,
    out: ArrayLike | None = None,
) -> Array:
    """N rows and M columns, with 1 where column - row = k, and else 0. `out` may be a batch."""
    shape = (N, N if M is None else M)
    if out is None:
        array = new_array(shape, dtype, device, order)
    else:
        array = given_array(out, _core.view(out).shape[:-2] + shape, dtype, device)
    _core.eye(array, _diagonal(k))
    return array


def identity(n: int, dtype: object = None, *, device: DeviceLike = None) -> Array:
    """The square matrix with 1 on its diagonal."""
    return eye(n, dtype=dtype, device=device)


def _triangle(keep: Callable[..., None], x: object, k: int, out: ArrayLike | None) -> Array:
    source = asarray(x)
    array = empty_like(source) if out is None else _core.view(out)
    keep(source, array, _diagonal(k))
    return array


def tril(x: object, /, k: int = 0, *, out: ArrayLike | None = None) -> Array:
    """x with 0 above diagonal k. `out` may be x."""
    return _triangle(_core.tril, x, k, out)


def triu(x: object, /, k: int = 0, *, out: ArrayLike | None = None) -> Array:
    """x with 0 below diagonal k. `out` may be x."""
    return _triangle(_core.triu, x, k, out)


def diag(x: object, /, k: int = 0, *, out: ArrayLike | None = None) -> Array:
    """Of a vector, the square matrix with it as diagonal k. Of a matrix, a read-only view."""
    source = asarray(x)
    if source.ndim == 2 and out is None:
        return _core.diagonal(source, _diagonal(k), 0, 1)
    shape: Shape = (source.size + abs(k),) * 2 if source.ndim == 1 else ()
    array = _core.allocate(source.device, source.dtype, shape) if out is None else _core.view(out)
    _core.diag(source, array, _diagonal(k))
    return array


def meshgrid(
    *arrays: object, indexing: Literal["xy", "ij"] = "xy", sparse: bool = False, copy: bool = True
) -> tuple[Array, ...]:
    """For each vector, a grid that repeats it along the axes of all the others.

    A sparse grid has extent 1 along those, and with no copy it is a view.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing = {indexing!r} is not 'xy' or 'ij'")
    grids = _core.sparse_meshgrid(asarrays(arrays), indexing == "xy")
    if not sparse:
        grids = _core.broadcast_arrays(grids)
    return tuple(asarray(grid, copy=copy or None) for grid in grids)
