"""Pooling and convolution of batches of images, with PyTorch's meanings."""

from typing import Any, Literal

import numpy as np

from . import _core, _host
from ._core import Array
from ._creation import asarrays
from ._inspection import ndim
from ._manipulation import pad
from ._patterns import arange
from ._types import ArrayLike

__all__ = ["average_pool", "convolve", "global_average_pool", "global_max_pool", "max_pool"]

Pair = int | tuple[int, int]
Axes = Literal["nchw", "nhwc"]


def max_pool(
    x: ArrayLike,
    window: Pair,
    *,
    stride: Pair | None = None,
    padding: Pair = 0,
    ceil_mode: bool = False,
    axes: Axes = "nchw",
    out: ArrayLike | None = None,
) -> Any:
    """The largest element of each window. The stride is the window's size unless it is given."""
    step = window if stride is None else stride
    return _core.pool_windows(False, x, window, step, padding, ceil_mode, True, axes, out)


def average_pool(
    x: ArrayLike,
    window: Pair,
    *,
    stride: Pair | None = None,
    padding: Pair = 0,
    ceil_mode: bool = False,
    count_padding: bool = True,
    axes: Axes = "nchw",
    out: ArrayLike | None = None,
) -> Any:
    """The mean of each window. The stride is the window's size unless it is given."""
    step = window if stride is None else stride
    return _core.pool_windows(True, x, window, step, padding, ceil_mode, count_padding, axes, out)


def global_max_pool(x: ArrayLike, *, axes: Axes = "nchw", out: ArrayLike | None = None) -> Any:
    """The largest element of each channel of each image."""
    return _core.pool_images(False, x, axes, out)


def global_average_pool(x: ArrayLike, *, axes: Axes = "nchw", out: ArrayLike | None = None) -> Any:
    """The mean of each channel of each image."""
    return _core.pool_images(True, x, axes, out)


def _convolve_vectors(x: Array, weights: Array, mode: Any) -> Any:
    """The windows of the longer vector, times the shorter one reversed."""
    is_usual = mode in ("full", "same", "valid") and x.ndim == weights.ndim == 1
    # On the CPU, NumPy's loop is faster than a gather, and needs no copy.
    if not is_usual or 0 in (x.size, weights.size) or x.device.backend == "cpu":
        return _host.run(np.convolve, x, weights, mode)
    signal, taps = (x, weights) if x.size >= weights.size else (weights, x)
    last = taps.size - 1
    margins = {"full": (last, last), "same": (last - last // 2, last // 2), "valid": (0, 0)}[mode]
    padded = pad(signal, margins)
    starts, steps = (arange(n, device=x.device) for n in (padded.size - last, taps.size))
    return padded[starts[:, None] + steps] @ taps[::-1]


def convolve(
    x: Any,
    weights: Any,
    bias: ArrayLike | str | None = None,
    *,
    mode: Literal["full", "same", "valid"] | None = None,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    axes: Axes = "nchw",
    out: ArrayLike | None = None,
) -> Any:
    """bias plus the sums of x's windows times the weights, whose axes are in the order of x's.

    Two vectors are convolved as in NumPy, whose `mode` may stand in the place of the bias.
    """
    if mode is not None or isinstance(bias, str) or max(ndim(x), ndim(weights)) <= 1:
        chosen = mode or (bias if isinstance(bias, str) else "full")
        has_bias = not (bias is None or bias is chosen)
        if has_bias or out is not None or (stride, padding, dilation, groups) != (1, 0, 1, 1):
            raise ValueError("convolve: vectors take only a mode; images have four axes")
        first, second = asarrays((x, weights))
        return _convolve_vectors(first, second, chosen)
    return _core.convolve(x, weights, bias, stride, padding, dilation, groups, axes, out)
