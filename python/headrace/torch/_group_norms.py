"""Group, RMS and weight normalisation."""

from collections.abc import Sequence
from typing import Any

import torch

import headrace as hr

from .. import _core
from .._core import Array
from ._memory import laid_out, memory_format_of
from ._normalisation import last_axes, only_wanted
from ._reductions import start_if_backward
from ._registry import differentiated, of_arrays
from ._types import INEXACT, cast, widened


def _grouped(x: Array, count: int, channels: int, size: int, groups: int) -> Any:
    if x.dtype not in INEXACT or groups < 1 or channels % groups != 0:
        raise ValueError(f"{channels} channels of {x.dtype} cannot be in {groups} groups")
    return widened(x).reshape(count, groups, channels // groups, size)


def _by_channel(values: Array, grouped: Array) -> Any:
    return widened(values).reshape(*grouped.shape[1:3], 1)


def _ungrouped(y: Array, x: Array) -> Array:
    return laid_out(cast(y, x.dtype).reshape(x.shape), memory_format_of(x))


@of_arrays("native_group_norm", keeps_order=True)
def _group_norm(x: Array, weight: Array | None, bias: Array | None, *rest: Any) -> Any:
    *sizes, eps = rest
    wide = _grouped(x, *sizes)
    mean, inverse = wide.mean((2, 3)), 1 / _core.sqrt(wide.var((2, 3)) + eps)
    scale = inverse[..., None, None]
    y = (wide - mean[..., None, None]) * (
        scale if weight is None else scale * _by_channel(weight, wide)
    )
    return _ungrouped(y if bias is None else y + _by_channel(bias, wide), x), mean, inverse


@of_arrays("native_group_norm_backward", keeps_order=True)
def _group_norm_backward(
    gradient: Array, x: Array, mean: Array, inverse: Array, weight: Array | None, *rest: Any
) -> tuple[Array | None, ...]:
    *sizes, wanted = rest
    wide, scale = _grouped(gradient, *sizes), widened(inverse)[..., None, None]
    centred = _grouped(x, *sizes) - widened(mean)[..., None, None]
    # These sums over each channel of each sample give all the others.
    totals, moments = wide.sum(3, keepdims=True), (wide * centred).sum(3, keepdims=True) * scale
    _core.evaluate_only((totals, moments))
    gain = scale if weight is None else scale * _by_channel(weight, wide)
    share = 1 / max(wide.shape[2] * wide.shape[3], 1)
    shift = (totals * gain).sum(2, keepdims=True) * share
    slope = (moments * gain).sum(2, keepdims=True) * scale * share
    dtype = x.dtype if weight is None else weight.dtype
    of_weight, of_bias = (cast(each.sum(0).reshape(-1), dtype) for each in (moments, totals))
    return only_wanted(
        wanted, (_ungrouped(wide * gain - centred * slope - shift, x), of_weight, of_bias)
    )


@of_arrays("_fused_rms_norm.default")
def _rms_norm(x: Array, shape: Sequence[int], weight: Array | None, eps: float | None) -> Any:
    if x.dtype not in INEXACT:
        raise TypeError(f"the input must be real or complex, not {x.dtype}")
    axes, wide = last_axes(x, shape, weight), widened(x)
    eps = float(hr.finfo(wide.dtype).eps) if eps is None else eps
    inverse = 1 / _core.sqrt((wide * wide).mean(axes, keepdims=True) + eps)
    return cast(wide * inverse if weight is None else wide * inverse * weight, x.dtype), inverse


@of_arrays("_fused_rms_norm_backward")
def _rms_norm_backward(
    gradient: Array,
    x: Array,
    shape: Sequence[int],
    inverse: Array,
    weight: Array | None,
    wanted: Sequence[bool],
) -> tuple[Array | None, ...]:
    axes, rows = last_axes(x, shape), tuple(range(x.ndim - len(shape)))
    wide, normal = widened(gradient), widened(x) * inverse
    scaled = wide if weight is None else wide * weight
    of_x = cast((scaled - normal * (scaled * normal).mean(axes, keepdims=True)) * inverse, x.dtype)
    of_weight = None if weight is None else cast((wide * normal).sum(rows), weight.dtype)
    results = only_wanted(wanted, (hr.asarray(of_x, order="C"), of_weight))
    start_if_backward(*results)
    return results


@differentiated("_weight_norm_interface")
def _weight_norm(direction: Any, length: Any, dim: int = 0) -> tuple[Any, Any]:
    norm = torch.norm_except_dim(direction, 2, dim)
    return direction * (length / norm), norm
