"""The steps of SGD and Adagrad with fused=True."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

import headrace as hr

from .._core import Array
from ._registry import of_tensors, on_arrays
from ._types import Operand, where, widened

# From the gradient and the state: the direction of descent, and the new state.
Rule = Callable[..., tuple[Array, Array | None]]


def _register(name: str, rule: Rule) -> None:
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
            gradient = gradient + widened(x) * weight_decay if weight_decay else gradient
            direction, after = rule(gradient, *map(widened, state), **options)
            if after is not None:
                write(state[0], after)
            write(x, widened(x) - direction * lr)

    run = on_arrays(name, update)

    @of_tensors(name)
    def step(weights: list[Any], *args: Any, **options: Any) -> None:
        run(weights, *args, **options)
        torch.autograd.graph.increment_version(weights)


def _momentum(
    gradient: Array,
    velocity: Array | None = None,
    *,
    momentum: float,
    dampening: float,
    nesterov: bool,
    is_first_step: bool,
) -> tuple[Array, Array | None]:
    if velocity is None:
        return gradient, None
    after = gradient if is_first_step else velocity * momentum + gradient * (1 - dampening)
    return gradient + after * momentum if nesterov else after, after


def _adagrad(
    gradient: Array, squares: Array, step: Operand, *, lr_decay: float, eps: float
) -> tuple[Array, Array]:
    after = squares + gradient * gradient
    return gradient / (hr.sqrt(after) + eps) / (1 + (step - 1) * lr_decay), after


_register("_fused_sgd_", _momentum)
_register("_fused_adagrad_", _adagrad)
