"""Operators that join, pad and reorder."""

from collections.abc import Sequence
from typing import Any

import torch

import headrace as hr

from .. import _core
from .._core import Array
from ._memory import converted, laid_out, memory_format_of
from ._registry import of_arrays
from ._types import cast, result_type


@of_arrays("cat", keeps_order=True)
def _concatenate(parts: Sequence[Array], dim: int = 0) -> Array:
    if not parts:
        raise ValueError("expected a non-empty list of Tensors")
    dtype = result_type(parts)
    # An empty vector joins a tensor of any rank.
    kept = [cast(x, dtype) for x in parts if x.shape != (0,)] or [cast(parts[0], dtype)]
    if all(memory_format_of(x) is torch.channels_last for x in kept):
        along = (0, 3, 1, 2)[dim]
        return _core.concat([x.transpose(0, 2, 3, 1) for x in kept], along).transpose(0, 3, 1, 2)
    joined = _core.concat(kept, 0 if kept[0].shape == (0,) else dim)
    return laid_out(joined, torch.contiguous_format)


@of_arrays("flip", keeps_order=True)
def _flip(x: Array, dims: Sequence[int]) -> Array:
    return hr.flip(x, tuple(dims)) if x.ndim > 0 else x


@of_arrays("roll")
def _roll(x: Array, shifts: Sequence[int], dims: Sequence[int] = ()) -> Array:
    if len(shifts) != max(len(dims), 1):
        raise ValueError(f"there are {len(shifts)} shifts for {len(dims)} dimensions")
    return hr.roll(x, tuple(shifts), tuple(dims) or None)


@of_arrays("repeat")
def _repeat(x: Array, counts: Sequence[int]) -> Array:
    if len(counts) < x.ndim:
        raise ValueError(f"{len(counts)} counts are too few for {x.ndim} dimensions")
    return hr.tile(x, tuple(counts))


of_arrays("tril")(lambda x, diagonal=0: hr.tril(x, k=diagonal))
of_arrays("triu")(lambda x, diagonal=0: hr.triu(x, k=diagonal))


@of_arrays("constant_pad_nd", keeps_order=True)
def _pad(x: Array, amounts: Sequence[int], value: Any = 0) -> Array:
    """The amounts start with the last axis. A negative one crops."""
    pairs = list(zip(amounts[::2], amounts[1::2], strict=True))[::-1]
    pairs = [(0, 0)] * (x.ndim - len(pairs)) + pairs
    shape = [n + before + after for n, (before, after) in zip(x.shape, pairs, strict=True)]
    filled = _core.full(x.device, x.dtype, shape, converted(value, x.dtype))
    result = laid_out(filled, memory_format_of(x))
    kept, places = [], []
    for n, (before, after) in zip(x.shape, pairs, strict=True):
        count = max(n + min(before, 0) + min(after, 0), 0)
        kept.append(slice(max(-before, 0), max(-before, 0) + count))
        places.append(slice(max(before, 0), max(before, 0) + count))
    result[(*places, ...)] = x[(*kept, ...)]
    return result
