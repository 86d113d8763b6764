"""Softmax, and batch and layer normalisation."""

from collections.abc import Sequence
from typing import Any

import torch

import headrace as hr

from .. import _core
from .._core import Array
from ._reductions import as_vector, start_if_backward
from ._registry import of_arrays
from ._types import REALS, Operand, cast, dtype_of, widened

LARGE = 1 << 18  # elements, whose bytes take longer than a launch


def _shifted(x: Array, dim: int) -> Operand:
    if x.dtype not in REALS:
        raise NotImplementedError(f"softmax is not implemented for {x.dtype.name}")
    lines = widened(as_vector(x))
    return lines - lines.max(dim, keepdims=True) if x.size > 0 else lines


@of_arrays("_softmax")
def _softmax(x: Array, dim: int, to_float: bool) -> Operand:
    terms = _core.exp(_shifted(x, dim))
    y = (terms * (1 / terms.sum(dim, keepdims=True))).reshape(x.shape)
    return y if to_float else cast(y, x.dtype)


@of_arrays("_log_softmax")
def _log_softmax(x: Array, dim: int, to_float: bool) -> Operand:
    shifted = _shifted(x, dim)
    y = (shifted - _core.log(_core.exp(shifted).sum(dim, keepdims=True))).reshape(x.shape)
    return y if to_float else cast(y, x.dtype)


def softmax_gradient(gradient: Array, y: Array, dim: int) -> Array:
    return y * (gradient - (gradient * y).sum(dim, keepdims=True))


@of_arrays("_softmax_backward_data")
def _softmax_backward(gradient: Array, y: Array, dim: int, dtype: Any) -> Operand:
    result = softmax_gradient(widened(as_vector(gradient)), widened(as_vector(y)), dim)
    return cast(result, dtype_of(dtype)).reshape(y.shape)


@of_arrays("_log_softmax_backward_data")
def _log_softmax_backward(gradient: Array, y: Array, dim: int, dtype: Any) -> Operand:
    lines = widened(as_vector(gradient))
    result = lines - _core.exp(widened(y)) * lines.sum(dim, keepdims=True)
    return cast(result, dtype_of(dtype)).reshape(y.shape)


def _all_but_channels(x: Array) -> tuple[int, ...]:
    return (0, *range(2, x.ndim))


def _by_channel(values: Array, x: Array) -> Array:
    return values.reshape((x.shape[1],) + (1,) * (x.ndim - 2))


@of_arrays("native_batch_norm", "_native_batch_norm_legit.default", keeps_order=True)
def _batch_norm(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    running_mean: Array | None,
    running_var: Array | None,
    is_training: bool,
    momentum: float,
    eps: float,
) -> tuple[Array, Array, Array]:
    wide = widened(x)
    if is_training:
        axes, count = _all_but_channels(x), x.size // max(x.shape[1], 1)
        mean, var = wide.mean(axes), wide.var(axes)
        if running_mean is not None:
            running_mean[...] = mean * momentum + widened(running_mean) * (1 - momentum)
        if running_var is not None:
            share = momentum * count / max(count - 1, 1)
            running_var[...] = var * share + widened(running_var) * (1 - momentum)
    else:
        mean, var = cast(running_mean, wide.dtype), cast(running_var, wide.dtype)
    inverse = 1 / _core.sqrt(var + eps)
    scale = inverse if weight is None else inverse * weight
    if is_training:  # the kernel of the sums then does all the work on channels
        _core.evaluate_only((mean, inverse, scale, running_mean, running_var))
    y = (wide - _by_channel(mean, x)) * _by_channel(scale, x)
    y = cast(y if bias is None else y + _by_channel(bias, x), x.dtype)
    return (y, mean, inverse) if is_training else (y, mean[:0], mean[:0])


@of_arrays("native_batch_norm_backward", keeps_order=True)
def _batch_norm_backward(
    gradient: Array,
    x: Array,
    weight: Array | None,
    running_mean: Array | None,
    running_var: Array | None,
    mean: Operand,
    inverse: Operand,
    is_training: bool,
    eps: float,
    wanted: Sequence[bool],
) -> tuple[Array | None, ...]:
    if not is_training:
        mean, inverse = widened(running_mean), 1 / _core.sqrt(widened(running_var) + eps)
    axes, count = _all_but_channels(x), max(x.size // max(x.shape[1], 1), 1)
    wide, centred = widened(gradient), widened(x) - _by_channel(mean, x)
    of_bias, of_weight = wide.sum(axes), (centred * wide).sum(axes) * inverse
    scale = inverse if weight is None else inverse * weight
    shift, slope = of_bias * (1 / count), of_weight * inverse * (-1 / count)
    dtype = x.dtype if weight is None else weight.dtype
    of_bias, of_weight = cast(of_bias, dtype), cast(of_weight, dtype)
    if is_training or wanted[1] or wanted[2]:
        _core.evaluate_only((of_bias, of_weight, scale, shift, slope))
    if is_training:
        wide = centred * _by_channel(slope, x) + (wide - _by_channel(shift, x))
    results = cast(wide * _by_channel(scale, x), x.dtype), of_weight, of_bias
    return only_wanted(wanted, results)


def only_wanted(
    wanted: Sequence[bool], results: Sequence[Array | None]
) -> tuple[Array | None, ...]:
    return tuple(
        each if is_wanted else None for each, is_wanted in zip(results, wanted, strict=True)
    )


def last_axes(x: Array, shape: Sequence[int], *parameters: Array | None) -> tuple[int, ...]:
    given = [x.shape[-len(shape) :], *(each.shape for each in parameters if each is not None)]
    if not shape or any(each != tuple(shape) for each in given):
        raise ValueError(f"normalized_shape = {shape} does not match the shapes {given}")
    return tuple(range(x.ndim - len(shape), x.ndim))


@of_arrays("native_layer_norm")
def _layer_norm(
    x: Array, shape: Sequence[int], weight: Array | None, bias: Array | None, eps: float
) -> tuple[Array, Array, Array]:
    axes, wide = last_axes(x, shape, weight, bias), widened(x)
    mean = wide.mean(axes, keepdims=True)
    centred = wide - mean
    inverse = 1 / _core.sqrt((centred * centred).mean(axes, keepdims=True) + eps)
    y = centred * inverse if weight is None else centred * inverse * weight
    y = cast(y if bias is None else y + bias, x.dtype)
    if torch.is_grad_enabled() and x.size >= LARGE:  # the backward pass would compute these again
        del wide, centred
        _core.evaluate_only((x, y, mean, inverse))
    return y, mean, inverse


@of_arrays("native_layer_norm_backward")
def _layer_norm_backward(
    gradient: Array,
    x: Array,
    shape: Sequence[int],
    mean: Array,
    inverse: Array,
    weight: Array | None,
    bias: Array | None,
    wanted: Sequence[bool],
) -> tuple[Array | None, ...]:
    axes, rows = last_axes(x, shape), tuple(range(x.ndim - len(shape)))
    wide, normal = widened(gradient), (widened(x) - mean) * inverse
    scaled = wide if weight is None else wide * weight
    slope = (scaled * normal).mean(axes, keepdims=True)
    of_x = cast((scaled - scaled.mean(axes, keepdims=True) - normal * slope) * inverse, x.dtype)
    of_weight = None if weight is None else cast((wide * normal).sum(rows), weight.dtype)
    of_bias = None if bias is None else cast(wide.sum(rows), bias.dtype)
    results = only_wanted(wanted, (hr.asarray(of_x, order="C"), of_weight, of_bias))
    start_if_backward(*results)
    return results
