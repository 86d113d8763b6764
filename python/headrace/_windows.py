"""Pooling and convolution of batches of images, with PyTorch's meanings."""

from typing import Any, Literal

from . import _core
from ._types import ArrayLike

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


def convolve(
    x: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    axes: Axes = "nchw",
    out: ArrayLike | None = None,
) -> Any:
    """bias plus the sums of x's windows times the weights, whose axes are in the order of x's."""
    return _core.convolve(x, weights, bias, stride, padding, dilation, groups, axes, out)
