"""Convolution and pooling in three dimensions, from those in two.

A convolution takes each output's depth as an image, and the depths under its window as channels.
A pool first pools each plane, and then along the depth.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .. import _core
from .._core import Array
from . import _windows  # noqa: F401
from ._registry import array_functions, aten, differentiated, of_arrays
from ._types import cast, widened

Numbers = Sequence[int]

_planar = array_functions["convolution"]
_planar_backward = array_functions["convolution_backward"]


def _split(numbers: Numbers) -> tuple[int, list[int]]:
    """The depth's number, and those of the height and the width."""
    if len(numbers) not in (1, 3):
        raise RuntimeError(f"expected one number or three, but got {numbers}")
    return numbers[0], list(numbers[1:] or [numbers[0]] * 2)


class _Depths(NamedTuple):
    """Where a window's taps fall, along the depth."""

    taps: int
    stride: int
    padding: int
    dilation: int

    @property
    def reach(self) -> int:
        return self.dilation * (self.taps - 1) + 1

    def under(self, tap: int, windows: int) -> tuple[slice, ...]:
        first = tap * self.dilation
        every = slice(None)
        return every, every, slice(first, first + (windows - 1) * self.stride + 1, self.stride)

    def unfold(self, x: Array, windows: int) -> Array:
        """[n, c, d, h, w] becomes [n * windows, c * taps, h, w]."""
        margins = [(0, 0), (0, 0), (self.padding, self.padding), (0, 0), (0, 0)]
        padded = _core.pad(x, margins, "constant", 0)
        parts = [padded[self.under(tap, windows)] for tap in range(self.taps)]
        stacked = _core.stack([each.transpose(0, 2, 1, 3, 4) for each in parts], 3)
        return stacked.reshape(len(x) * windows, x.shape[1] * self.taps, *x.shape[3:])

    def fold(self, images: Array, windows: int, depth: int) -> Any:
        """The transpose of unfold."""
        count, channels, plane = len(images) // windows, images.shape[1] // self.taps, images.shape
        parts = widened(images).reshape(count, windows, channels, self.taps, *plane[2:])
        shape = (count, channels, depth + 2 * self.padding, *plane[2:])
        total = _core.full(images.device, parts.dtype, shape, 0)
        for tap in range(self.taps):
            total[self.under(tap, windows)] += parts[:, :, :, tap].transpose(0, 2, 1, 3, 4)
        return total[:, :, self.padding : self.padding + depth]


def _as_images(x: Array) -> Array:
    return x.transpose(0, 2, 1, 3, 4).reshape(len(x) * x.shape[2], x.shape[1], *x.shape[3:])


def _as_volumes(images: Array, depth: int) -> Array:
    volumes = images.reshape(len(images) // depth, depth, *images.shape[1:])
    return volumes.transpose(0, 2, 1, 3, 4)


def _contiguous(x: Array, like: Array) -> Array:
    return x.astype(like.dtype, order="C")


def _in_planes(weights: Array, options: Sequence[Any]) -> tuple[_Depths, Array, list[Any]]:
    """The weights and options of the planar convolution."""
    stride, padding, dilation, is_transposed, output_padding, groups = options
    along, across = zip(*map(_split, (stride, padding, dilation, output_padding)), strict=True)
    depths = _Depths(weights.shape[2], *along[:3])
    if min(depths.taps, depths.stride, depths.dilation, depths.padding + 1) < 1:
        raise ValueError(f"no convolution has {depths}")
    flat = weights.reshape(len(weights), weights.shape[1] * depths.taps, *weights.shape[3:])
    return depths, flat, [*across[:3], is_transposed, across[3], groups]


@of_arrays("convolution", keeps_order=True)
def _convolution(x: Array, weights: Array, bias: Array | None, *options: Any) -> Any:
    if x.ndim != 5 or weights.ndim != 5:
        return _planar(x, weights, bias, *options)
    depths, flat, planar = _in_planes(weights, options)
    is_transposed, given = options[3], x.shape[2]
    if is_transposed:
        extra = _split(options[4])[0]
        depth = (given - 1) * depths.stride - 2 * depths.padding + depths.reach + extra
    else:
        depth = (given + 2 * depths.padding - depths.reach) // depths.stride + 1
    if min(given, depth) < 1:
        raise ValueError(f"an input of depth {given} is too small for {depths}")
    if is_transposed:
        y = depths.fold(_planar(_as_images(x), flat, None, *planar), given, depth)
        y = y if bias is None else y + bias.reshape(y.shape[1], 1, 1, 1)
    else:
        y = _as_volumes(_planar(depths.unfold(x, depth), flat, bias, *planar), depth)
    return _contiguous(y, x)


@of_arrays("convolution_backward", keeps_order=True)
def _convolution_backward(gradient: Array, x: Array, weights: Array, *rest: Any) -> Any:
    if x.ndim != 5:
        return _planar_backward(gradient, x, weights, *rest)
    _, *options, wanted = rest
    depths, flat, planar = _in_planes(weights, options)
    is_transposed, given, depth = options[3], x.shape[2], gradient.shape[2]
    if is_transposed:
        images = depths.unfold(gradient, given), _as_images(x)
    else:
        images = _as_images(gradient), depths.unfold(x, depth)
    of_x, of_weights, _ = _planar_backward(*images, flat, None, *planar, [*wanted[:2], False])
    if wanted[0]:
        of_x = _as_volumes(of_x, given) if is_transposed else depths.fold(of_x, depth, given)
    return (
        _contiguous(of_x, x) if wanted[0] else None,
        _contiguous(of_weights, x).reshape(weights.shape) if wanted[1] else None,
        cast(widened(gradient).sum((0, 2, 3, 4)), x.dtype) if wanted[2] else None,
    )


def _options(x: Any, *options: Numbers) -> tuple[list[list[int]], list[list[int]]]:
    """For the pool of the planes, and for that of the depth. The third option is the padding."""
    if x.ndim not in (4, 5) or 0 in x.shape[-4:]:
        raise RuntimeError(f"expected a non-empty 4D or 5D input, but got {list(x.shape)}")
    along, across = zip(*map(_split, options), strict=True)
    return list(across), [[each, 0 if k == 2 else 1] for k, each in enumerate(along)]


def _as_planes(x: Any) -> Any:
    return x.flatten(-4, -3)


def _as_columns(planes: Any, x: Any) -> Any:
    """Images whose rows are the planes of one channel."""
    return planes.reshape(*x.shape[:-2], planes.shape[-2] * planes.shape[-1])


@differentiated("max_pool3d_with_indices")
def _max_pool(
    x: Any,
    window: Numbers,
    stride: Numbers = (),
    padding: Numbers = (0,),
    dilation: Numbers = (1,),
    ceil_mode: bool = False,
) -> tuple[Any, Any]:
    across, along = _options(x, window, stride or window, padding, dilation)
    planes, within = aten.max_pool2d_with_indices(_as_planes(x), *across, ceil_mode)
    y, places = aten.max_pool2d_with_indices(_as_columns(planes, x), *along, ceil_mode)
    chosen = _as_columns(within, x).flatten(-2).gather(-1, places.flatten(-2)).view(places.shape)
    indices = places // y.shape[-1] * (x.shape[-2] * x.shape[-1]) + chosen
    shape = (*y.shape[:-1], *planes.shape[-2:])
    return y.reshape(shape).contiguous(), indices.reshape(shape).contiguous()


@differentiated("avg_pool3d")
def _average_pool(
    x: Any,
    window: Numbers,
    stride: Numbers = (),
    padding: Numbers = (0,),
    ceil_mode: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> Any:
    across, along = _options(x, window, stride or window, padding)
    wide = _as_planes(x).to(torch.promote_types(x.dtype, torch.float32))
    planes = aten.avg_pool2d(wide, *across, ceil_mode, counts_padding, divisor)
    y = aten.avg_pool2d(_as_columns(planes, x), *along, ceil_mode, counts_padding, divisor and 1)
    return y.reshape(*y.shape[:-1], *planes.shape[-2:]).to(x.dtype).contiguous()
