"""Max pooling whose windows are not evenly spaced: adaptive and fractional."""

import functools
import math
from collections.abc import Sequence

import headrace as hr

from .. import _core
from .._core import Array, Device
from ._indexing import accumulate
from ._registry import of_arrays
from ._resampling import adaptive_windows
from ._types import cast, where, widened


def _planes(x: Array, rank: int) -> Array:
    """A row for each channel of each image."""
    return x.reshape(math.prod(x.shape[:-rank]), math.prod(x.shape[-rank:]))


def _sizes(x: Array, size: Sequence[int], rank: int) -> tuple[int, ...]:
    if len(size) != rank or not 1 <= x.ndim - rank <= 2 or 0 in x.shape[1:] or min(size) < 0:
        raise ValueError(f"an input of shape {x.shape} cannot be pooled to {size}")
    return x.shape[-rank:]


def _largest(x: Array, windows: Sequence[Array]) -> tuple[Array, Array]:
    """The windows of each axis are [planes or 1, outputs, taps]."""
    rank, size = len(windows), [each.shape[1] for each in windows]
    places = _core.full(x.device, hr.int64, (1, 1, 1), 0)
    for n, each in zip(x.shape[-rank:], windows, strict=True):
        pairs = places[:, :, None, :, None] * n + each[:, None, :, None, :]
        places = pairs.reshape(len(pairs), math.prod(pairs.shape[1:3]), math.prod(pairs.shape[3:]))
    planes = _planes(x, rank)
    best = _core.take_along_axis(planes[:, None], places, 2).argmax(2, keepdims=True)
    indices = _core.take_along_axis(places, best, 2)[..., 0]
    shape = (*x.shape[:-rank], *size)
    return _core.take_along_axis(planes, indices, 1).reshape(shape), indices.reshape(shape)


def _backward(rank: int, gradient: Array, x: Array, *options: Array) -> Array:
    total = _core.full(x.device, x.dtype, _planes(x, rank).shape, 0)
    keys = hr.arange(len(total), device=x.device)[:, None], _planes(options[-1], rank)
    accumulate(total, keys, _planes(gradient, rank))
    return total.reshape(x.shape)


@functools.lru_cache(maxsize=256)
def _windows(inputs: int, outputs: int, device: Device) -> Array:
    if outputs == 0:
        return _core.full(device, hr.int64, (1, 0, 1), 0)
    return hr.array(adaptive_windows(inputs, outputs)[0][None], device=device)


def _adaptive(rank: int, x: Array, size: Sequence[int]) -> tuple[Array, Array]:
    axes = zip(_sizes(x, size, rank), size, strict=True)
    return _largest(x, [_windows(inputs, outputs, x.device) for inputs, outputs in axes])


def _fractional(
    rank: int, x: Array, window: Sequence[int], size: Sequence[int], samples: Array
) -> tuple[Array, Array]:
    shifts = widened(samples).reshape(-1, rank)[: len(_planes(x, rank))]
    shifts = shifts[:, ::-1] if rank == 2 else shifts
    windows = []
    axes = zip(_sizes(x, size, rank), size, window, strict=True)
    for axis, (inputs, outputs, taps) in enumerate(axes):
        if outputs + taps - 1 > inputs:
            raise ValueError(f"a window of {taps} is too large to pool {inputs} to {outputs}")
        step, shift = (inputs - taps) / max(outputs - 1, 1), shifts[:, axis, None]
        places = hr.arange(outputs, dtype=shift.dtype, device=x.device)
        first = cast((places + shift) * step, hr.int64) - cast(shift * step, hr.int64)
        first = where(places == outputs - 1, inputs - taps, first)
        windows.append(first[..., None] + hr.arange(taps, device=x.device))
    return _largest(x, windows)


for _rank in 2, 3:
    for _kind, _forward in ("adaptive", _adaptive), ("fractional", _fractional):
        of_arrays(f"{_kind}_max_pool{_rank}d")(functools.partial(_forward, _rank))
        of_arrays(f"{_kind}_max_pool{_rank}d_backward")(functools.partial(_backward, _rank))
