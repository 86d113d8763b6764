"""The negative log-likelihood, which cross entropy ends in. Other losses are decomposed."""

import headrace as hr

from .._core import Array
from ._indexing import from_start
from ._registry import of_arrays
from ._types import Operand, cast, require_one_type, widened

_NONE, _MEAN = 0, 1  # PyTorch's numbers for the reductions


def _labels_and_weights(
    x: Array, target: Array, weight: Array | None, ignored: int
) -> tuple[Array, Array]:
    """In the shape of the target. An ignored label becomes 0, with no weight."""
    classes = x.shape[min(x.ndim, 2) - 1]
    if target.shape != (x.shape[:1] + x.shape[2:] if x.ndim > 1 else target.shape):
        raise ValueError(f"an input of shape {x.shape} has no target of shape {target.shape}")
    if weight is not None and weight.shape != (classes,):
        raise ValueError(f"the weights have shape {weight.shape}, for {classes} classes")
    if target.dtype not in (hr.int64, hr.uint8):
        raise TypeError(f"the labels must be int64, not {target.dtype.name}")
    require_one_type(x, weight)
    labels = cast(target, hr.int64)
    counts = labels != ignored
    labels = hr.where(counts, from_start(labels, classes), 0)
    if weight is None:
        return labels, widened(cast(counts, x.dtype))
    return labels, hr.where(counts, hr.take(widened(weight), labels), 0)


def _along_classes(values: Array, x: Array) -> Array:
    return hr.expand_dims(values, 1) if x.ndim > 1 and values.ndim > 0 else values.reshape(1)


@of_arrays("nll_loss_forward", "nll_loss2d_forward")
def _loss(
    x: Array, target: Array, weight: Array | None, reduction: int, ignored: int
) -> tuple[Array, Array]:
    labels, weights = _labels_and_weights(x, target, weight, ignored)
    chosen = hr.take_along_axis(x, _along_classes(labels, x), min(x.ndim, 2) - 1)
    losses = hr.where(weights != 0, -widened(chosen).reshape(labels.shape) * weights, 0)
    total = weights.sum()
    if reduction != _NONE or x.ndim == 1:
        losses = losses.sum() / total if reduction == _MEAN else losses.sum()
    return cast(losses, x.dtype), cast(total, x.dtype)


@of_arrays("nll_loss_backward", "nll_loss2d_backward")
def _loss_backward(
    gradient: Array,
    x: Array,
    target: Array,
    weight: Array | None,
    reduction: int,
    ignored: int,
    total: Array,
) -> Operand:
    labels, weights = _labels_and_weights(x, target, weight, ignored)
    # A narrow total may have overflowed.
    scale = widened(gradient) / weights.sum() if reduction == _MEAN else widened(gradient)
    each = hr.where(weights != 0, -weights * scale, 0)
    classes = hr.arange(x.shape[min(x.ndim, 2) - 1], device=x.device)
    is_label = _along_classes(labels, x) == classes.reshape((-1,) + (1,) * (x.ndim - 2))
    return hr.where(is_label, cast(_along_classes(each, x), x.dtype), 0)
