"""Sorts and order statistics."""

import math
from collections.abc import Callable
from typing import Any

import headrace as hr

from .. import _core
from .._core import Array
from ._reductions import as_vector, running_extreme
from ._registry import of_arrays
from ._types import COMPLEXES, REALS, where

Pair = tuple[Array, Array]


def _ordered(x: Array) -> Array:
    if x.dtype in COMPLEXES:
        raise TypeError("complex numbers have no order")
    return as_vector(x)


@of_arrays("sort.stable")
def _sort(x: Array, stable: Any = None, dim: int = -1, descending: bool = False) -> Pair:
    lines = _ordered(x)
    if descending:  # PyTorch puts NaN first, and keeps the order of ties
        last = lines.shape[dim] - 1
        indices = last - _core.flip(_core.argsort(_core.flip(lines, dim), dim, False), dim)
    else:
        indices = _core.argsort(lines, dim, False)
    return _core.take_along_axis(lines, indices, dim).reshape(x.shape), indices.reshape(x.shape)


@of_arrays("topk")
def _top(x: Array, k: int, dim: int = -1, largest: bool = True, is_sorted: bool = True) -> Pair:
    keys = lines = _ordered(x)
    if largest and x.dtype in REALS:  # PyTorch takes NaN as the largest
        keys = where(lines != lines, math.inf, hr.minimum(lines, float(hr.finfo(x.dtype).max)))
    indices = _core.top_k(keys, k, dim, largest)[1]
    shape = indices.shape if x.ndim > 0 else ()
    return _core.take_along_axis(lines, indices, dim).reshape(shape), indices.reshape(shape)


def _at_rank(x: Array, dim: int, keepdim: bool, rank_in: Callable[[Array], Any]) -> Pair:
    """From sorted lines that run along the last axis, `rank_in` gives a place in each."""
    lines = _core.moveaxis(_ordered(x), dim, -1)
    if lines.shape[-1] == 0:
        raise IndexError(f"Expected reduction dim {dim} to have non-zero size")
    order = _core.argsort(lines, -1, False)
    ranks = rank_in(_core.take_along_axis(lines, order, -1))
    is_one = type(ranks) is int
    indices = order[..., ranks, None] if is_one else _core.take_along_axis(order, ranks, -1)
    values, indices = (
        _core.moveaxis(each, -1, dim) if keepdim and x.ndim > 0 else each[..., 0]
        for each in (_core.take_along_axis(lines, indices, -1), indices)
    )
    return values, indices


@of_arrays("kthvalue")
def _kth(x: Array, k: int, dim: int = -1, keepdim: bool = False) -> Pair:
    if not 1 <= k <= as_vector(x).shape[dim]:
        raise ValueError(f"selected number k = {k} out of range for dimension {dim}")
    return _at_rank(x, dim, keepdim, lambda _: k - 1)


def _register_median(name: str, skips_nan: bool) -> None:
    def middle(lines: Array) -> Array:
        numbers = (lines == lines).sum(-1, keepdims=True)
        lower = hr.maximum(numbers - 1, 0) // 2
        return lower if skips_nan else where(numbers < lines.shape[-1], numbers, lower)

    of_arrays(f"{name}.dim")(lambda x, dim, keepdim=False: _at_rank(x, dim, keepdim, middle))

    @of_arrays(f"{name}.default")
    def of_all(x: Array) -> Array:
        if x.size == 0:
            return _core.full(x.device, x.dtype, (), math.nan)
        line = _core.sort(_ordered(x).reshape(-1), 0, False, False)
        return _core.take(line, middle(line), 0).reshape(())


_register_median("median", skips_nan=False)
_register_median("nanmedian", skips_nan=True)


def _end_of_longest_run(lines: Array) -> Any:
    places = hr.arange(lines.shape[-1], device=lines.device)
    starts = where(lines != _core.roll(lines, 1, -1), places, 0)
    return (places - running_extreme("max", starts, -1)).argmax(-1, keepdims=True)


of_arrays("mode")(lambda x, dim=-1, keepdim=False: _at_rank(x, dim, keepdim, _end_of_longest_run))
