"""The steps of the optimisers that have fused=True."""

from collections.abc import Callable, Sequence
from typing import Any

import headrace as hr

from .._core import Array
from ._foreach import writing_list
from ._pointwise import lerp
from ._registry import of_tensors, on_arrays
from ._types import Operand, where, widened

# From the gradient and the state: the direction of descent, and the new state.
Rule = Callable[..., Sequence[Array]]


def _register(name: str, rule: Rule, decouples_decay: bool = False) -> None:
    def update(
        *lists: Sequence[Array],
        lr: Operand,
        weight_decay: float,
        maximize: bool,
        grad_scale: Operand = None,
        found_inf: Operand = None,
        **options: Any,
    ) -> None:
        def write(target: Array, value: Array) -> None:
            target[...] = value if found_inf is None else where(found_inf == 0, value, target)

        for x, stored, *state in zip(*filter(None, lists), strict=True):
            gradient = widened(stored)
            if grad_scale is not None:
                write(stored, gradient := gradient / grad_scale)
            gradient = -gradient if maximize else gradient
            weights = widened(x)
            if decouples_decay:
                weights = weights * (1 - lr * weight_decay)
            elif weight_decay != 0:
                gradient = gradient + weights * weight_decay
            direction, *after = rule(gradient, *map(widened, state), **options)
            for target, value in zip(state, after, strict=False):  # a count of steps is only read
                write(target, value)
            write(x, weights - direction * lr)

    of_tensors(name)(writing_list(on_arrays(name, update)))


def _momentum(
    gradient: Array,
    velocity: Array | None = None,
    *,
    momentum: float,
    dampening: float,
    nesterov: bool,
    is_first_step: bool,
) -> Sequence[Array]:
    if velocity is None:
        return [gradient]
    after = gradient if is_first_step else velocity * momentum + gradient * (1 - dampening)
    return gradient + after * momentum if nesterov else after, after


def _adagrad(
    gradient: Array, squares: Array, step: Operand, *, lr_decay: float, eps: float
) -> tuple[Array, Array]:
    after = squares + gradient * gradient
    return gradient / (hr.sqrt(after) + eps) / (1 + (step - 1) * lr_decay), after


def _adam(
    gradient: Array,
    mean: Array,
    square: Array,
    *rest: Operand,
    beta1: float,
    beta2: float,
    eps: float,
    amsgrad: bool,
) -> Sequence[Array]:
    """`rest` has the largest squares, with AMSGrad, and then the count of steps."""
    after = [lerp(mean, gradient, 1 - beta1), lerp(square, gradient * gradient, 1 - beta2)]
    if amsgrad:
        after.append(hr.maximum(rest[0], after[1]))
    divisor = hr.sqrt(after[-1]) / (1 - beta2 ** rest[-1]) ** 0.5 + eps
    return after[0] / divisor / (1 - beta1 ** rest[-1]), *after


_register("_fused_adam_", _adam)
_register("_fused_adamw_", _adam, decouples_decay=True)
_register("_fused_sgd_", _momentum)
_register("_fused_adagrad_", _adagrad)
