"""unfold and fold. Along each axis they are a table of taps and its transpose."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._core import Array
from ._registry import of_arrays
from ._resampling import Rule, Taps, mapped

Numbers = Sequence[int]


def _patches(
    inputs: int, outputs: int, taps: int, dilation: int, padding: int, stride: int
) -> Taps:
    """The first tap of every window, then the second, and so on."""
    firsts = np.arange(outputs // taps) * stride - padding
    sources = np.add.outer(np.arange(taps) * dilation, firsts).reshape(-1, 1)
    return sources.clip(0, inputs - 1), ((sources >= 0) & (sources < inputs)) * 1.0


def _rules(sizes: Numbers, *options: Numbers) -> tuple[list[Rule], list[int]]:
    """With the number of windows along each axis."""
    rules, counts = [], []
    for size, taps, dilation, padding, stride in zip(sizes, *options, strict=True):
        if min(taps, dilation, stride, padding + 1) < 1:
            raise ValueError(f"no window has the size, dilation, padding and stride {options}")
        counts.append((size + 2 * padding - dilation * (taps - 1) - 1) // stride + 1)
        rules.append((_patches, size, taps * counts[-1], taps, dilation, padding, stride))
    return rules, counts


@of_arrays("im2col")
def _unfold(x: Array, window: Numbers, *options: Numbers) -> Any:
    rules, (rows, columns) = _rules(x.shape[-2:], window, *options)
    y = mapped(x, rules, False).reshape(*x.shape[:-2], window[0], rows, window[1], columns)
    return y.swapaxes(-3, -2).reshape(
        *x.shape[:-3], x.shape[-3] * math.prod(window), rows * columns
    )


@of_arrays("col2im")
def _fold(x: Array, size: Numbers, window: Numbers, *options: Numbers) -> Any:
    rules, (rows, columns) = _rules(size, window, *options)
    if x.ndim not in (2, 3) or x.shape[-2] % math.prod(window) or x.shape[-1] != rows * columns:
        raise ValueError(f"an input of shape {x.shape} is not {rows} by {columns} of {window}")
    planes = (*x.shape[:-2], x.shape[-2] // math.prod(window))
    y = x.reshape(*planes, *window, rows, columns).swapaxes(-3, -2)
    return mapped(y.reshape(*planes, window[0] * rows, window[1] * columns), rules, True)


@of_arrays("unfold_backward")
def _unfold_backward(gradient: Array, shape: Numbers, dim: int, taps: int, stride: int) -> Any:
    if gradient.size == 0:
        return _core.full(gradient.device, gradient.dtype, shape, 0)
    if not shape:
        return gradient.reshape(())
    axis = range(len(shape))[dim]
    rules, _ = _rules([shape[axis]], [taps], [1], [0], [stride])
    lines = _core.moveaxis(gradient, axis, -1)
    y = mapped(lines.reshape(-1, taps * lines.shape[-1]), rules, True)
    return _core.moveaxis(y.reshape(*lines.shape[:-2], shape[axis]), -1, axis)
