"""The loss of connectionist temporal classification (Graves and others, 2006).

A target's states are its labels, with a blank before, between and after them.
"""

import itertools
import math
from collections.abc import Sequence

import headrace as hr

from .. import _core
from .._core import Array
from ._indexing import from_start
from ._registry import of_arrays
from ._types import cast, where, widened

Lengths = Sequence[int]


def _shifted(x: Array, count: int, fill: float) -> Array:
    return _core.pad(x, [(0, 0), (count, 0)], "constant", fill)[:, :-count]


def _paths(scores: Array, labels: Array, is_first: Array, is_active: Array) -> Array:
    """For each time, member and state, the log of the probability of the paths that end there."""
    may_skip = labels != _shifted(labels, 2, -1)
    paths = [cast(where(is_first, 0, hr.float32(-math.inf)), scores.dtype)]
    for time in range(len(scores)):
        last = paths[-1]
        skipped = where(may_skip, _shifted(last, 2, -math.inf), -math.inf)
        total = _core.logaddexp(_core.logaddexp(last, _shifted(last, 1, -math.inf)), skipped)
        paths.append(where(is_active[time], total + scores[time], last))
        _core.evaluate_only(paths[-1:])
    return _core.stack(paths[1:], 0)


def _states(
    x: Array, targets: Array, times: Lengths, lengths: Lengths, blank: int
) -> tuple[Array, Array, Array, Array]:
    """Each state's scores, label and distance from the last; and which times each member has."""
    if x.ndim != 3 or x.size == 0 or not len(times) == len(lengths) == x.shape[1]:
        raise ValueError(f"log_probs of shape {x.shape} need two lengths for each member")
    if not 0 <= blank < x.shape[2] or min(*times, *lengths) < 0 or max(times) > len(x):
        raise ValueError(f"the blank or a length is out of range for log_probs of {x.shape}")
    is_padded = targets.ndim == 2
    if max(lengths) > targets.shape[1] if is_padded else sum(lengths) != targets.size:
        raise ValueError(f"targets of shape {targets.shape} cannot have the lengths {lengths}")
    steps = [targets.shape[1]] * len(lengths) if is_padded else lengths
    firsts = [0, *itertools.accumulate(steps)][:-1]
    first, length, time = hr.array([firsts, lengths, times], device=x.device)[..., None]
    states = hr.arange(2 * max(lengths) + 1, device=x.device)
    left = 2 * length - states
    flat = from_start(cast(targets, hr.int64).reshape(-1), x.shape[2])
    places = where((states % 2 == 1) & (left > 0), first + states // 2, targets.size)
    labels = _core.take(_core.pad(flat, [(0, 1)], "constant", blank), places, 0)
    scores = where(left >= 0, _core.take_along_axis(widened(x), labels[None], 2), -math.inf)
    return scores, labels, left, hr.arange(len(x), device=x.device)[:, None, None] < time


@of_arrays("_ctc_loss.default")
def _loss(
    x: Array, targets: Array, times: Lengths, lengths: Lengths, blank: int = 0, zeros: bool = False
) -> tuple[Array, Array]:
    scores, labels, left, is_active = _states(x, targets, times, lengths, blank)
    alpha = _paths(scores, labels, left == left[:, :1], is_active)
    ends = [where(left == k, alpha[-1], -math.inf).max(1) for k in (0, 1)]
    return cast(-_core.logaddexp(*ends), x.dtype), alpha.transpose(1, 0, 2)


@of_arrays("_ctc_loss_backward.default")
def _loss_backward(
    gradient: Array,
    x: Array,
    targets: Array,
    times: Lengths,
    lengths: Lengths,
    loss: Array,
    alpha: Array,
    blank: int,
    zeros_infinity: bool = False,
) -> Array:
    """As PyTorch's, it is the gradient of what log_softmax took."""
    scores, labels, left, is_active = _states(x, targets, times, lengths, blank)
    beta = _paths(scores[::-1, :, ::-1], labels[:, ::-1], left[:, ::-1] == 0, is_active[::-1])
    visits = alpha.transpose(1, 0, 2) + beta[::-1, :, ::-1] - scores + loss[:, None]
    visits = where(is_active & (scores > -math.inf), _core.exp(visits), 0)
    is_label = cast(labels[..., None] == hr.arange(x.shape[2], device=x.device), visits.dtype)
    of_x = _core.exp(widened(x)) - (visits.transpose(1, 0, 2) @ is_label).transpose(1, 0, 2)
    counts = is_active & (loss[:, None] != math.inf) if zeros_infinity else is_active
    return where(counts, cast(of_x * gradient[:, None], x.dtype), 0)
