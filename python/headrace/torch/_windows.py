"""Pooling and convolution in one and two dimensions."""

from collections.abc import Sequence
from typing import Any

import torch

import headrace as hr

from .. import _core
from .._core import Array
from ._memory import memory_format_of
from ._registry import of_arrays
from ._types import REALS, cast, require_one_type, widened

Numbers = Sequence[int]


def _require_real(x: Array) -> None:
    if x.dtype not in REALS:
        raise NotImplementedError(f"the device headrace has no convolution or pooling of {x.dtype}")


def _is_channels_last(*arrays: Array) -> bool:
    return any(memory_format_of(x) is torch.channels_last for x in arrays)


@of_arrays("convolution", keeps_order=True)
def _convolution(
    x: Array,
    weights: Array,
    bias: Array | None,
    stride: Numbers,
    padding: Numbers,
    dilation: Numbers,
    is_transposed: bool,
    output_padding: Numbers,
    groups: int,
) -> Any:
    require_one_type(x, weights, bias)
    _require_real(x)
    options: Any = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    options["channels_last"] = _is_channels_last(x, weights)
    if is_transposed:
        return hr.convolve_transposed(x, weights, bias, output_padding=output_padding, **options)
    return hr.convolve(x, weights, bias, **options)


@of_arrays("convolution_backward", keeps_order=True)
def _convolution_backward(
    gradient: Array,
    x: Array,
    weights: Array,
    bias_shape: Numbers | None,
    stride: Numbers,
    padding: Numbers,
    dilation: Numbers,
    is_transposed: bool,
    output_padding: Numbers,
    groups: int,
    wanted: Sequence[bool],
) -> tuple[Array | None, ...]:
    options: Any = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    of_x = of_weights = of_bias = None
    if wanted[2]:
        of_bias = cast(widened(gradient).sum((0, *range(2, x.ndim))), weights.dtype)
        _core.evaluate_only((gradient, of_bias))
    if wanted[0] and wanted[1] and not is_transposed:
        return *hr.convolve_gradients(gradient, x, weights, **options), of_bias
    if wanted[0]:
        own = {**options, "channels_last": _is_channels_last(x, weights)}
        if is_transposed:  # with a dilation, its output padding may add whole windows
            of_x = hr.convolve(gradient, weights, **own)[tuple(map(slice, x.shape))]
        else:
            of_x = hr.convolve_input_gradient(gradient, weights, x.shape, **own)
    if wanted[1]:
        small, large = (x, gradient) if is_transposed else (gradient, x)
        if is_transposed and max(output_padding) >= min(stride):
            added = [(0, output_padding[k] // stride[k]) for k in (0, -1)]
            small = hr.pad(x, [(0, 0), (0, 0), *added[: x.ndim - 2]])
        options["channels_last"] = _is_channels_last(weights)
        of_weights = hr.convolve_weight_gradient(small, large, weights.shape, **options)
    return of_x, of_weights, of_bias


def _batch(x: Array) -> Array:
    """One image may lack the axis of the batch."""
    _require_real(x)
    if x.ndim not in (3, 4):
        raise ValueError(f"the input must have 3 or 4 dimensions, not {x.ndim}")
    return x if x.ndim == 4 else x[None]


def _like(result: Array, x: Array) -> Array:
    return result if x.ndim == 4 else result[0]


def _pooling(x: Array, stride: Numbers, padding: Numbers, ceil_mode: bool) -> Any:
    return {
        "stride": stride or None,
        "padding": padding,
        "ceil_mode": ceil_mode,
        "channels_last": _is_channels_last(x),
    }


@of_arrays("max_pool2d_with_indices", keeps_order=True)
def _max_pool(
    x: Array,
    window: Numbers,
    stride: Numbers = (),
    padding: Numbers = (0,),
    dilation: Numbers = (1,),
    ceil_mode: bool = False,
) -> tuple[Array, Array]:
    options = _pooling(x, stride, padding, ceil_mode)
    y, indices = hr.max_pool_with_indices(_batch(x), window, dilation=dilation, **options)
    return _like(y, x), _like(indices, x)


@of_arrays("max_pool2d_with_indices_backward", keeps_order=True)
def _max_pool_backward(
    gradient: Array,
    x: Array,
    window: Numbers,
    stride: Numbers,
    padding: Numbers,
    dilation: Numbers,
    ceil_mode: bool,
    indices: Array,
) -> Array:
    options = _pooling(x, stride, padding, ceil_mode)
    of_x = hr.max_pool_gradient(_batch(gradient), _batch(x), window, dilation=dilation, **options)
    return _like(of_x, x)


def _with_divisor(
    y: Array, divisor: int | None, x: Array, window: Numbers, options: Any, counts_padding: bool
) -> Any:
    """Scales each mean to the sum of its window over `divisor`, if there is one."""
    if divisor is None:
        return y
    if divisor == 0:
        raise ValueError("divisor must be not zero")
    counts: Any = 1
    for axis in 0, -1:
        size, padding, taps = x.shape[-2:][axis], options["padding"][axis], window[axis]
        margin = padding if counts_padding else 0
        places = hr.arange(y.shape[-2:][axis], device=x.device)
        starts = places * (options["stride"] or window)[axis] - padding
        lengths = hr.minimum(starts + taps, size + margin) - hr.maximum(starts, -margin)
        counts = counts * (lengths if axis else lengths[:, None])
    wide = widened(y)
    return cast(wide * cast(counts, wide.dtype) / divisor, y.dtype)


@of_arrays("avg_pool2d", keeps_order=True)
def _average_pool(
    x: Array,
    window: Numbers,
    stride: Numbers = (),
    padding: Numbers = (0,),
    ceil_mode: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> Array:
    options = _pooling(x, stride, padding, ceil_mode)
    y = hr.average_pool(_batch(x), window, count_padding=counts_padding, **options)
    return _like(_with_divisor(y, divisor, x, window, options, counts_padding), x)


@of_arrays("avg_pool2d_backward", keeps_order=True)
def _average_pool_backward(
    gradient: Array,
    x: Array,
    window: Numbers,
    stride: Numbers,
    padding: Numbers,
    ceil_mode: bool,
    counts_padding: bool,
    divisor: int | None,
) -> Array:
    options = _pooling(x, stride, padding, ceil_mode)
    scaled = _with_divisor(_batch(gradient), divisor, x, window, options, counts_padding)
    of_x = hr.average_pool_gradient(
        scaled, _batch(x).shape, window, count_padding=counts_padding, **options
    )
    return _like(of_x, x)
