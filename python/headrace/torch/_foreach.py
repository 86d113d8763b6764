"""The operators on lists of tensors, which optimisers and gradient clipping call."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import torch

import headrace as hr

from .._core import Array
from ._pointwise import lerp
from ._reductions import vector_norm
from ._registry import (
    Function,
    array_functions,
    in_place,
    of_arrays,
    of_tensors,
    on_arrays,
    overloads,
    register,
)
from ._types import Operand, widened


def _rows(args: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    """What is not a list goes with each tensor."""
    lengths = {len(each) for each in args if type(each) is list}
    if len(lengths) > 1:
        raise ValueError(f"the lists must have the same length, not {sorted(lengths)}")
    return zip(*(x if type(x) is list else itertools.repeat(x) for x in args), strict=False)


def _for_each(function: Function) -> Function:
    def call(*args: Any, **options: Any) -> list[Any]:
        each = functools.partial(function, **options) if options else function
        return list(itertools.starmap(each, _rows(args)))

    return call


def _writing(kernel: Function) -> Function:
    def call(tensors: list[Any], *args: Any, **options: Any) -> None:
        kernel(tensors, *args, **options)
        torch.autograd.graph.increment_version(tensors)

    return call


def _register(name: str, function: Function, is_in_place: bool) -> None:
    kernel = on_arrays(name, _for_each(function), keeps_order=True)
    for op in overloads(name):
        # That one has its numbers in one tensor on the CPU. PyTorch's own loop serves it.
        if not ("addc" in name and op.name().endswith(".Tensor")):
            register(op, _writing(kernel) if is_in_place else kernel)


for _name, _function in list(array_functions.items()):
    if "." not in _name:
        _register(f"_foreach_{_name}", _function, _name.endswith("_"))
        _register(f"_foreach_{_name}_", in_place(_function), True)
_register("_foreach_norm", lambda x, order=2, dtype=None: vector_norm(x, order, dtype=dtype), False)


def _unscale(gradients: list[Array], found_inf: Array, inverse_scale: Array) -> None:
    for gradient in gradients:
        found_inf[...] = hr.where(hr.isfinite(gradient).all(), found_inf, 1)
        gradient[...] = widened(gradient) * inverse_scale.reshape(())


of_tensors("_amp_foreach_non_finite_check_and_unscale_")(on_arrays("unscale_", _unscale))


@of_arrays("_amp_update_scale_")
def _update_scale(
    scale: Array, successes: Array, found_inf: Array, growth: float, backoff: float, interval: int
) -> None:
    has_failed = found_inf.reshape(()) != 0
    is_due = successes + 1 == interval
    grown = hr.where(is_due & hr.isfinite(scale * growth), scale * growth, scale)
    scale[...] = hr.where(has_failed, scale * backoff, grown)
    successes[...] = hr.where(has_failed | is_due, 0, successes + 1)


def _adam(decouples_decay: bool) -> Function:
    def update(
        x: Array,
        stored: Array,
        mean: Array,
        square: Array,
        largest: Array | None,
        step: Operand,
        *,
        lr: Operand,
        beta1: float,
        beta2: float,
        weight_decay: float,
        eps: float,
        amsgrad: bool,
        maximize: bool,
        grad_scale: Operand = None,
        found_inf: Operand = None,
    ) -> None:
        def write(target: Array, value: Array) -> None:
            target[...] = value if found_inf is None else hr.where(found_inf == 0, value, target)

        weights, gradient = widened(x), widened(stored)
        if grad_scale is not None:
            write(stored, gradient := gradient / grad_scale)
        gradient = -gradient if maximize else gradient
        if decouples_decay:
            weights = weights * (1 - lr * weight_decay)
        elif weight_decay != 0:
            gradient = gradient + weights * weight_decay
        write(mean, first := lerp(widened(mean), gradient, 1 - beta1))
        write(square, second := lerp(widened(square), gradient * gradient, 1 - beta2))
        if largest is not None:
            write(largest, second := hr.maximum(widened(largest), second))
        divisor = hr.sqrt(second) / (1 - beta2**step) ** 0.5 + eps
        write(x, weights - first / divisor * (lr / (1 - beta1**step)))

    each = _for_each(update)

    def update_all(*lists: list[Array], **options: Any) -> None:
        each(*(given or None for given in lists), **options)

    return _writing(on_arrays("Adam", update_all))


of_tensors("_fused_adam_")(_adam(decouples_decay=False))
of_tensors("_fused_adamw_")(_adam(decouples_decay=True))
