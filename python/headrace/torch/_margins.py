"""The margin losses of many classes. PyTorch's decomposition miscounts a repeated label."""

from typing import Any

import torch

from ._registry import differentiated

_NONE, _MEAN = 0, 1  # PyTorch's numbers for the reductions


def _rows(x: Any) -> Any:
    if x.ndim > 2 or (x.ndim > 0 and x.shape[-1] == 0):
        raise RuntimeError(f"Expected non-empty vector or matrix, but got {list(x.shape)}")
    return torch.atleast_2d(x).to(torch.promote_types(x.dtype, torch.float32))


def _reduced(losses: Any, x: Any, reduction: int, shape: Any) -> Any:
    if reduction != _NONE:
        return (losses.mean() if reduction == _MEAN else losses.sum()).to(x.dtype)
    return losses.reshape(shape).to(x.dtype)


@differentiated("multi_margin_loss")
def _one_label(
    x: Any, target: Any, power: Any = 1, margin: Any = 1, weight: Any = None, reduction: int = _MEAN
) -> Any:
    rows = _rows(x)
    count, classes = rows.shape
    has_weights = weight is None or (weight.ndim <= 1 and weight.numel() == classes)
    if power not in (1, 2) or target.ndim > 1 or target.numel() != count or not has_weights:
        raise RuntimeError(
            f"multi_margin_loss needs p of 1 or 2, {count} labels, {classes} weights"
        )
    labels = target.reshape(count, 1)
    terms = (margin - rows.gather(1, labels) + rows).relu() ** power
    terms = terms if weight is None else terms * weight.reshape(-1)[labels]
    losses = terms.masked_fill(labels == torch.arange(classes, device=x.device), 0).mean(1)
    return _reduced(losses, x, reduction, target.shape)


@differentiated("multilabel_margin_loss_forward")
def _many_labels(x: Any, target: Any, reduction: int) -> tuple[Any, Any]:
    rows, labels = _rows(x), torch.atleast_2d(target)
    if labels.shape != rows.shape:
        raise RuntimeError(f"inconsistent target size: {target.shape} for an input of {x.shape}")
    # The labels end at the first -1.
    is_given = (labels == -1).cumsum(1) == 0
    repeats = torch.zeros_like(rows).scatter_add(1, labels * is_given, is_given.to(rows.dtype))
    terms = (1 - rows[:, :, None] + rows[:, None]).relu() * repeats[:, :, None]
    losses = (terms.sum(1) * (repeats == 0)).mean(1)
    is_target = (repeats > 0).to(x.dtype).reshape(target.shape)
    return _reduced(losses, x, reduction, x.shape[:-1]), is_target
