"""Pooling and convolution of batches of images, and their gradients, with PyTorch's meanings.

Arrays have four axes, or three if the images are single rows. A new result is channels-last if an
operand is, unless `channels_last` says otherwise.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from . import _core, _host
from ._core import Array
from ._creation import asarrays
from ._inspection import ndim
from ._manipulation import pad
from ._patterns import arange
from ._types import ArrayLike

__all__ = [
    "average_pool",
    "average_pool_gradient",
    "convolve",
    "convolve_gradients",
    "convolve_input_gradient",
    "convolve_transposed",
    "convolve_weight_gradient",
    "global_average_pool",
    "global_max_pool",
    "max_pool",
    "max_pool_gradient",
    "max_pool_with_indices",
]

Pair = int | Sequence[int]
Axes = Literal["nchw", "nhwc"]


def max_pool(
    x: ArrayLike,
    window: Pair,
    *,
    stride: Pair | None = None,
    padding: Pair = 0,
    dilation: Pair = 1,
    ceil_mode: bool = False,
    axes: Axes = "nchw",
    channels_last: bool | None = None,
    out: ArrayLike | None = None,
) -> Any:
    """The largest element of each window. The stride is the window's size unless it is given."""
    return _core.max_pool(
        x, None, window, stride, padding, dilation, ceil_mode, True, axes, channels_last, out
    )


def max_pool_with_indices(
    x: ArrayLike,
    window: Pair,
    *,
    stride: Pair | None = None,
    padding: Pair = 0,
    dilation: Pair = 1,
    ceil_mode: bool = False,
    axes: Axes = "nchw",
    channels_last: bool | None = None,
    out: ArrayLike | None = None,
) -> Any:
    """max_pool's result, and the place of each element in its image: h * width + w, as int64."""
    return _core.max_pool_with_indices(
        x, None, window, stride, padding, dilation, ceil_mode, True, axes, channels_last, out
    )


def max_pool_gradient(
    gradient: ArrayLike,
    x: ArrayLike,
    window: Pair,
    *,
    stride: Pair | None = None,
    padding: Pair = 0,
    dilation: Pair = 1,
    ceil_mode: bool = False,
    axes: Axes = "nchw",
    channels_last: bool | None = None,
    out: ArrayLike | None = None,
) -> Any:
    """The gradient of x. A window's goes to its first largest element, or to its last NaN."""
    return _core.max_pool_gradient(
        gradient, x, window, stride, padding, dilation, ceil_mode, True, axes, channels_last, out
    )


def average_pool(
    x: ArrayLike,
    window: Pair,
    *,
    stride: Pair | None = None,
    padding: Pair = 0,
    ceil_mode: bool = False,
    count_padding: bool = True,
    axes: Axes = "nchw",
    channels_last: bool | None = None,
    out: ArrayLike | None = None,
) -> Any:
    """The mean of each window. The stride is the window's size unless it is given."""
    return _core.average_pool(
        x, None, window, stride, padding, 1, ceil_mode, count_padding, axes, channels_last, out
    )


def average_pool_gradient(
    gradient: ArrayLike,
    input_shape: Sequence[int],
    window: Pair,
    *,
    stride: Pair | None = None,
    padding: Pair = 0,
    ceil_mode: bool = False,
    count_padding: bool = True,
    axes: Axes = "nchw",
    channels_last: bool | None = None,
    out: ArrayLike | None = None,
) -> Any:
    """The gradient of average_pool's input, from that of its result."""
    return _core.average_pool_gradient(
        gradient,
        input_shape,
        window,
        stride,
        padding,
        1,
        ceil_mode,
        count_padding,
        axes,
        channels_last,
        out,
    )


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
    channels_last: bool | None = None,
    out: ArrayLike | None = None,
) -> Any:
    """bias plus the sums of x's windows times the weights, whose axes are in the order of x's.

    Two vectors are convolved as in NumPy, whose `mode` may stand in the place of the bias.
    """
    if mode is not None or isinstance(bias, str) or (ndim(x) <= 1 and ndim(weights) <= 1):
        chosen = mode or (bias if isinstance(bias, str) else "full")
        has_bias = not (bias is None or bias is chosen)
        if has_bias or out is not None or (stride, padding, dilation, groups) != (1, 0, 1, 1):
            raise ValueError("convolve: vectors take only a mode; images have three or four axes")
        first, second = asarrays((x, weights))
        return _convolve_vectors(first, second, chosen)
    return _core.convolve(
        x, weights, bias, stride, padding, 0, dilation, groups, axes, channels_last, out
    )


def convolve_transposed(
    x: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    output_padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    axes: Axes = "nchw",
    channels_last: bool | None = None,
    out: ArrayLike | None = None,
) -> Any:
    """bias plus the input gradient of a convolution whose result has the gradient x."""
    return _core.convolve_transposed(
        x,
        weights,
        bias,
        stride,
        padding,
        output_padding,
        dilation,
        groups,
        axes,
        channels_last,
        out,
    )


def convolve_input_gradient(
    gradient: ArrayLike,
    weights: ArrayLike,
    input_shape: Sequence[int],
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    axes: Axes = "nchw",
    channels_last: bool | None = None,
    out: ArrayLike | None = None,
) -> Any:
    """The gradient of convolve's x, from that of its result."""
    return _core.convolve_input_gradient(
        gradient,
        weights,
        input_shape,
        stride,
        padding,
        0,
        dilation,
        groups,
        axes,
        channels_last,
        out,
    )


def convolve_weight_gradient(
    gradient: ArrayLike,
    x: ArrayLike,
    weights_shape: Sequence[int],
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    axes: Axes = "nchw",
    channels_last: bool | None = None,
    out: ArrayLike | None = None,
) -> Any:
    """The gradient of convolve's weights, from that of its result."""
    return _core.convolve_weight_gradient(
        gradient, x, weights_shape, stride, padding, 0, dilation, groups, axes, channels_last, out
    )


def convolve_gradients(
    gradient: ArrayLike,
    x: ArrayLike,
    weights: ArrayLike,
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    axes: Axes = "nchw",
) -> tuple[Array, Array]:
    """The gradients of convolve's x and weights. This is faster than a call for each."""
    return _core.convolve_gradients(gradient, x, weights, stride, padding, dilation, groups, axes)
