"""The operators on lists of tensors, which optimisers and gradient clipping call."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

import headrace as hr

from .._core import Array
from ._memory import CPU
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
from ._types import widened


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


def writing_list(kernel: Function) -> Function:
    def call(tensors: list[Any], *args: Any, **options: Any) -> None:
        kernel(tensors, *args, **options)
        torch.autograd.graph.increment_version(tensors)

    return call


def _or_one_by_one(op: Any, kernel: Function) -> Function:
    """PyTorch's own loop serves lists that mix devices, which we refuse before any write."""

    def call(*args: Any, **options: Any) -> Any:
        try:
            return kernel(*args, **options)
        except RuntimeError:
            if len({x.device for x in tree_leaves(args) if isinstance(x, torch.Tensor)}) == 1:
                raise
        return op.redispatch(CPU, *args, **options)

    return call


def _register(name: str, function: Function, is_in_place: bool) -> None:
    kernel = on_arrays(name, _for_each(function), keeps_order=True)
    for op in overloads(name):
        # That one has its numbers in one tensor on the CPU. PyTorch's own loop serves it.
        if not ("addc" in name and op.name().endswith(".Tensor")):
            register(op, _or_one_by_one(op, writing_list(kernel) if is_in_place else kernel))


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
