"""Upsampling, adaptive averages, and padding by reflection or replication.

Each is a linear map along every axis of an image in turn. A rule gives the sources and weights of
each output along one axis. The gradient gathers by the transposed table, so it needs no scatter.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import headrace as hr

from .. import _core
from .._core import Array, Device, DType
from ._memory import inverse_of, memory_format_of, order_of
from ._registry import of_arrays
from ._types import INEXACT, cast, dtype_of, where, widened

# Sources and their weights, both [outputs, taps].
Taps = tuple[Any, Any]
# A function that gives Taps, the sizes of the input and the output, and its other arguments.
Rule = tuple[Any, ...]

MAX_UNROLLED_TAPS = 4


class Table(NamedTuple):
    size: int
    # Where outputs only repeat inputs or total runs of them, the one weight. It then has no taps.
    factor: float | None = None
    taps: Sequence[tuple[Array, Array | None]] = ()
    # Whether the taps name the outputs of each input.
    scatters: bool = False


def _transposed(sources: Any, weights: Any, size: int) -> Taps | None:
    """None if a few inputs have so many outputs that the table would be mostly padding."""
    outputs, taps = np.nonzero(weights)
    inputs = sources[outputs, taps]
    counts = np.bincount(inputs, minlength=size)
    width = max(int(counts.max()), 1)
    if width > MAX_UNROLLED_TAPS and width * size > 4 * max(sources.size, size):
        return None
    order = np.argsort(inputs, kind="stable")
    places = inputs[order], np.arange(len(inputs)) - np.repeat(counts.cumsum() - counts, counts)
    result = np.zeros((size, width), int), np.zeros((size, width))
    result[0][places], result[1][places] = outputs[order], weights[outputs, taps][order]
    return result


def _is_blocked(sources: Any, size: int) -> bool:
    count, taps = sources.shape
    if taps == 1 and count % size == 0:
        return bool((sources[:, 0] == np.arange(count) // (count // size)).all())
    return sources.size == size and bool((sources.ravel() == np.arange(size)).all())


@functools.lru_cache(maxsize=256)
def _table(rule: Rule, is_transposed: bool, dtype: DType, device: Device) -> Table:
    make, inputs, outputs, *options = rule
    if min(inputs, outputs) < 1:
        raise ValueError(f"sizes should be greater than 0, but are {inputs} and {outputs}")
    sources, weights = make(inputs, outputs, *options)
    size = inputs if is_transposed else outputs
    if _is_blocked(sources, inputs) and (weights == weights[0, 0]).all():
        return Table(size, float(weights[0, 0]))
    turned = _transposed(sources, weights, inputs) if is_transposed else (sources, weights)
    sources, weights = turned or (sources, weights)
    is_unrolled = turned and sources.shape[1] <= MAX_UNROLLED_TAPS
    columns = zip(sources.T, weights.T, strict=True) if is_unrolled else [(sources, weights)]
    taps = [
        (
            hr.array(each, dtype=DType.uint32, device=device),
            None if (factors == 1).all() else hr.array(factors, dtype=dtype, device=device),
        )
        for each, factors in columns
    ]
    return Table(size, None, taps, turned is None)


def _weighted(x: Array, axis: int, weights: Array | None) -> Array:
    if weights is None:
        return x
    factors = weights.reshape(weights.shape + (1,) * (x.ndim - axis - weights.ndim))
    return where(factors != 0, x * factors, 0)  # padding must not turn an infinity into NaN


def _along(x: Array, axis: int, table: Table) -> Array:
    if table.scatters:
        ((targets, weights),) = table.taps
        total = _core.full(
            x.device, x.dtype, (*x.shape[:axis], table.size, *x.shape[axis + 1 :]), 0
        )
        terms = _weighted(_core.expand_dims(x, axis + 1), axis, weights)
        _core.elementwise_at("add", total, (*[slice(None)] * axis, targets), terms)
        return total
    parts = [_weighted(_core.take(x, each, axis), axis, weights) for each, weights in table.taps]
    return parts[0].sum(axis + 1) if parts[0].ndim > x.ndim else sum(parts[1:], parts[0])


def _in_blocks(x: Array, tables: dict[int, Table]) -> Array:
    """Splits each axis in two, and totals or repeats along the second."""
    given: list[int] = []
    wanted: list[int] = []
    totalled = []
    for axis, n in enumerate(x.shape):
        size = tables[axis].size if axis in tables else n
        blocks = min(n, size)
        given += [n] if n == size else [blocks, n // blocks]
        wanted += [n] if n == size else [blocks, size // blocks]
        totalled += [len(given) - 1] * (n > size)
    y = x.reshape(given).sum(tuple(totalled), keepdims=True) if totalled else x.reshape(given)
    factor = math.prod(table.factor or 1 for table in tables.values())
    shape = [tables[axis].size if axis in tables else n for axis, n in enumerate(x.shape)]
    return _core.broadcast_to(y if factor == 1 else y * factor, wanted).reshape(shape)


def mapped(x: Array, rules: Sequence[Rule], is_transposed: bool, like: Array | None = None) -> Any:
    """The rules are those of the last axes. The result lies in memory as `like` or x does."""
    if not 1 <= x.ndim - len(rules) <= 2:
        raise ValueError(f"an input of shape {x.shape} has no images of {len(rules)} dimensions")
    is_batch = x.ndim - len(rules) == 2
    order = order_of(x.ndim, memory_format_of(x if like is None else like) if is_batch else None)
    y = widened(x).transpose(order)
    real = _core.real_type(y.dtype) if y.dtype in INEXACT else dtype_of(None)
    axes = inverse_of(order)[-len(rules) :]
    tables = {
        axis: _table(rule, is_transposed, real, x.device)
        for axis, rule in zip(axes, rules, strict=True)
    }
    # The last axis comes when the array is smallest, as its gathers are the least regular.
    grows = math.prod(each.size for each in tables.values()) > math.prod(y.shape[a] for a in axes)
    for axis in sorted(tables, reverse=grows):
        y = _along(y, axis, tables.pop(axis)) if tables[axis].factor is None else y
    y = _in_blocks(y, tables) if tables else y
    if x.dtype not in INEXACT and y.dtype in INEXACT:
        y = _core.rint(y)
    return hr.asarray(cast(y, x.dtype), order="C").transpose(inverse_of(order))


# Upsampling. Positions are rounded as PyTorch's kernels round them.


def _step(inputs: int, outputs: int, scale: float | None, aligns: bool, real: Any) -> Any:
    if aligns:
        return real(inputs - 1) / real(outputs - 1) if outputs > 1 else real(0)
    return real(1 / scale) if scale and scale > 0 else real(inputs) / real(outputs)


def _nearest(inputs: int, outputs: int, scale: float | None, shift: float) -> Taps:
    places = (np.arange(outputs, dtype=np.float32) + np.float32(shift))[:, None]
    places *= _step(inputs, outputs, scale, False, np.float32)
    return np.minimum(places.astype(int), inputs - 1), np.ones((outputs, 1))


def _centres(inputs: int, outputs: int, scale: float | None, aligns: bool, real: Any) -> Any:
    step, places = _step(inputs, outputs, scale, aligns, real), np.arange(outputs, dtype=real)
    return (step * places if aligns else step * (places + real(0.5)) - real(0.5))[:, None]


def _linear(inputs: int, outputs: int, *options: Any) -> Taps:
    if inputs == outputs:
        return _nearest(inputs, outputs, None, 0)
    centres = _centres(inputs, outputs, *options).clip(0, inputs - 1)
    sources = centres.astype(int) + np.arange(2)
    return sources.clip(0, inputs - 1), 1 - abs(sources - centres)


def cubic_near(distance: Any, a: float = -0.75) -> Any:
    """Keys' cubic, up to a distance of 1."""
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1


def cubic_far(distance: Any, a: float = -0.75) -> Any:
    """The same, from 1 to 2."""
    return (((distance - 5) * distance + 8) * distance - 4) * a


def _keys_cubic(distance: Any, a: float) -> Any:
    return np.where(distance < 1, cubic_near(distance, a), cubic_far(distance, a))


def _cubic(inputs: int, outputs: int, *options: Any) -> Taps:
    centres = _centres(inputs, outputs, *options)
    sources = np.floor(centres).astype(int) + np.arange(-1, 3)
    return sources.clip(0, inputs - 1), _keys_cubic(abs(sources - centres), -0.75)


def _antialiased(radius: int, weight_at: Callable[[Any], Any]) -> Callable[..., Taps]:
    def make(inputs: int, outputs: int, scale: float | None, aligns: bool, real: Any) -> Taps:
        if inputs == outputs:
            return _nearest(inputs, outputs, None, 0)
        step = float(_step(inputs, outputs, scale, aligns, real))
        width, centres = max(step, 1), step * (np.arange(outputs)[:, None] + 0.5)
        first = np.maximum((centres - radius * width + 0.5).astype(int), 0)
        end = np.minimum((centres + radius * width + 0.5).astype(int), inputs)
        sources = first + np.arange((end - first).max())
        distances = abs(sources + 0.5 - centres) / width
        weights = np.where((sources < end) & (distances < radius), weight_at(distances), 0)
        return sources.clip(0, inputs - 1), weights / weights.sum(1, keepdims=True)

    return make


def _register_upsampling(name: str, make: Callable[..., Taps], shift: float | None = None) -> None:
    """With a shift it takes the nearest, and its operator has no `align_corners`."""

    def rules(x: Array, inputs: Sequence[int], outputs: Sequence[int], given: Any) -> list[Rule]:
        if len(inputs) != len(outputs):
            raise ValueError(f"a tensor of shape {x.shape} cannot get the size {outputs}")
        real = np.float64 if x.dtype is DType.float64 else np.float32
        scales, options = (given[1:], (given[0], real)) if shift is None else (given, (shift,))
        scales = [*scales, None, None, None]
        return [(make, *each, *options) for each in zip(inputs, outputs, scales, strict=False)]

    @of_arrays(name, keeps_order=True)
    def forward(x: Array, size: Sequence[int], *given: Any) -> Any:
        return mapped(x, rules(x, x.shape[2:], size, given), False)

    @of_arrays(f"{name}_backward", keeps_order=True)
    def backward(gradient: Array, size: Sequence[int], shape: Sequence[int], *given: Any) -> Any:
        return mapped(gradient, rules(gradient, shape[2:], size, given), True)


for _rank, _prefix in (1, ""), (2, "bi"), (3, "tri"):
    _register_upsampling(f"upsample_nearest{_rank}d", _nearest, 0)
    _register_upsampling(f"_upsample_nearest_exact{_rank}d", _nearest, 0.5)
    _register_upsampling(f"upsample_{_prefix}linear{_rank}d", _linear)
_register_upsampling("upsample_bicubic2d", _cubic)
_register_upsampling("_upsample_bilinear2d_aa", _antialiased(1, lambda d: 1 - d))
_register_upsampling("_upsample_bicubic2d_aa", _antialiased(2, lambda d: _keys_cubic(d, -0.5)))
_register_upsampling(
    "_upsample_lanczos2d_aa", _antialiased(3, lambda d: np.sinc(d) * np.sinc(d / 3))
)


# Adaptive averages.


def adaptive_windows(inputs: int, outputs: int) -> Taps:
    """A short window repeats its last source, with no weight."""
    places = np.arange(outputs)[:, None]
    first, end = places * inputs // outputs, -(-(places + 1) * inputs // outputs)
    sources = first + np.arange((end - first).max())
    return np.minimum(sources, end - 1), (sources < end) / (end - first)


def _averages(x: Array, size: Sequence[int]) -> list[Rule]:
    return [(adaptive_windows, *each) for each in zip(x.shape[-len(size) :], size, strict=True)]


def _register_average(rank: int) -> None:
    @of_arrays(f"_adaptive_avg_pool{rank}d", keeps_order=rank == 2)
    def forward(x: Array, size: Sequence[int]) -> Any:
        if len(size) != rank:
            raise ValueError(f"output_size must have {rank} numbers, not {len(size)}")
        if 0 in size:
            return _core.full(x.device, x.dtype, (*x.shape[:-rank], *size), 0)
        return mapped(x, _averages(x, size), False)

    @of_arrays(f"_adaptive_avg_pool{rank}d_backward", keeps_order=True)
    def backward(gradient: Array, x: Array) -> Any:
        return mapped(gradient, _averages(x, gradient.shape[-rank:]), True, x)


_register_average(2)
_register_average(3)


# Padding.


def _replicated(inputs: int, outputs: int, before: int) -> Taps:
    return (np.arange(outputs)[:, None] - before).clip(0, inputs - 1), np.ones((outputs, 1))


def _reflected(inputs: int, outputs: int, before: int) -> Taps:
    if max(before, outputs - inputs - before) >= inputs:
        raise ValueError(f"the padding should be less than the input's size, {inputs}")
    last = inputs - 1
    return last - abs(last - abs(np.arange(outputs)[:, None] - before)), np.ones((outputs, 1))


def _register_padding(name: str, rank: int, make: Callable[..., Taps]) -> None:
    def rules(x: Array, amounts: Sequence[int]) -> list[Rule]:
        """The amounts start with the last axis."""
        if len(amounts) != 2 * rank:
            raise ValueError(f"the padding must have {2 * rank} numbers, not {len(amounts)}")
        axes = zip(x.shape[-rank:], amounts[-2::-2], amounts[::-2], strict=True)
        return [(make, n, before + n + after, before) for n, before, after in axes]

    of_arrays(name, keeps_order=True)(lambda x, amounts: mapped(x, rules(x, amounts), False))
    of_arrays(f"{name}_backward", keeps_order=True)(
        lambda gradient, x, amounts: mapped(gradient, rules(x, amounts), True, x)
    )


for _rank in 1, 2, 3:
    _register_padding(f"reflection_pad{_rank}d", _rank, _reflected)
    _register_padding(f"replication_pad{_rank}d", _rank, _replicated)
