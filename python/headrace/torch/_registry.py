"""Makes functions the device's operators, and finds a way to run the operators that have none.

In order, an operator is served by:
1. a function that is registered here, of Arrays or of PyTorch's tensors;
2. PyTorch's own composite of other operators;
3. for a form that writes in place or to `out`, the form that returns its result;
4. PyTorch's decomposition.
"""

import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar

import torch
from torch._decomp import decomposition_table

from .. import _core
from .._core import Array
from ._types import can_cast

Function = Callable[..., Any]
Decorated = TypeVar("Decorated", bound=Function)

aten = torch.ops.aten
KEY = "PrivateUse1"

library = torch.library.Library("aten", "IMPL")
fallbacks = torch.library.Library("_", "IMPL")

# The function of Arrays for each name that was given to `of_arrays`.
array_functions: dict[str, Function] = {}
_served: dict[Any, Function] = {}
_differentiated: set[Any] = set()


def has_kernel(op: Any, key: str) -> bool:
    name = op.name()
    return bool(
        torch._C._dispatch_has_kernel(name)
        and torch._C._dispatch_has_kernel_for_dispatch_key(name, key)
    )


def _outputs_of(op: Any) -> list[str]:
    return [each.name for each in op._schema.arguments if each.is_out]


def overloads(name: str) -> Iterator[Any]:
    """Just one for "sum.default". For "sum", those with no `out` that autograd does not open."""
    packet_name, _, only = name.partition(".")
    packet = getattr(aten, packet_name, None)
    for overload in packet.overloads() if packet else ():
        op = getattr(packet, overload)
        if only:
            is_chosen = overload == only
        else:
            is_chosen = torch._C._dispatch_has_kernel(op.name()) and not (
                _outputs_of(op) or has_kernel(op, "CompositeImplicitAutograd")
            )
        if is_chosen:
            yield op


def register(op: Any, kernel: Function) -> None:
    """It replaces any earlier one, so a module can extend another's operator."""
    _served[op] = kernel


def install() -> None:
    """Gives PyTorch all that has been registered."""
    for op, kernel in _served.items():
        library.impl(op, kernel, KEY)
        if op in _differentiated:
            library.impl(op, kernel, f"Autograd{KEY}")
    fallbacks.fallback(_fallback, KEY)


def of_tensors(*names: str) -> Callable[[Decorated], Decorated]:
    """Registers a function of PyTorch's tensors."""

    def decorate(function: Decorated) -> Decorated:
        for name in names:
            for op in overloads(name):
                register(op, function)
        return function

    return decorate


def differentiated(*names: str) -> Callable[[Decorated], Decorated]:
    """Registers a function of tensors that autograd follows, so it needs no backward operator."""
    _differentiated.update(op for name in names for op in overloads(name))
    return of_tensors(*names)


def on_arrays(name: str, function: Function, keeps_order: bool = False) -> Function:
    """A function of tensors. Its results are contiguous, unless they keep their order."""
    call = _core.call_on_arrays

    def kernel(*args: Any, **options: Any) -> Any:
        try:
            return call(function, args, options, keeps_order)
        except MemoryError as error:
            raise torch.OutOfMemoryError(f"{name}: {error}") from error
        except (TypeError, ValueError) as error:
            kind = IndexError if isinstance(error, IndexError) else RuntimeError
            raise kind(f"{name}: {error}") from error

    return kernel


def write(target: Array, value: Array) -> None:
    """As an operator that works in place does."""
    if value.shape != target.shape:
        raise ValueError(f"the result's shape {value.shape} is not the output's, {target.shape}")
    if value.dtype is not target.dtype and not can_cast(value.dtype, target.dtype):
        raise TypeError(f"the result's type {value.dtype} can't be cast to {target.dtype}")
    target[...] = value


def in_place(function: Function) -> Function:
    return functools.partial(_core.call_in_place, write, function)


def returning_self(kernel: Function) -> Function:
    def call(x: Any, *args: Any, **options: Any) -> Any:
        if x.is_cpu:
            raise RuntimeError("Expected all tensors to be on the same device, but self is on cpu")
        kernel(x, *args, **options)
        return x

    return call


def of_arrays(*names: str, keeps_order: bool = False) -> Callable[[Decorated], Decorated]:
    """Registers a function of Arrays, and its form in place.

    A name that ends in "_" is of a function that itself writes to its first argument.
    """

    def decorate(function: Decorated) -> Decorated:
        for name in names:
            array_functions[name] = function
            packet, dot, overload = name.partition(".")
            kernel = on_arrays(packet, function, keeps_order)
            if packet.endswith("_") and not packet.endswith("__"):
                of_tensors(name)(returning_self(kernel))
                continue
            of_tensors(name)(kernel)
            writer = returning_self(on_arrays(packet + "_", in_place(function)))
            of_tensors(f"{packet}_{dot}{overload}")(writer)
        return function

    return decorate


def of_arrays_in_place(name: str) -> Callable[[Decorated], Decorated]:
    """Registers a function that writes to its first argument, and its form on a copy."""

    def decorate(function: Decorated) -> Decorated:
        def on_copy(x: Array, *args: Any, **options: Any) -> Array:
            function(result := x.copy(), *args, **options)
            return result

        of_arrays(name)(on_copy)
        return of_arrays(f"{name}_")(function)

    return decorate


def _refuse(op: Any, *args: Any, **options: Any) -> NoReturn:
    raise NotImplementedError(
        f"the device headrace has no operator {op.name()}: move its tensors to the CPU for it"
    )


def refused(*names: str) -> None:
    for name in names:
        for op in overloads(f"{name}.default"):
            register(op, functools.partial(_refuse, op))


def written_from_result(*names: str) -> None:
    """For forms with `out` that have a composite, so that the fallback would not get them."""
    for name in names:
        for op in overloads(name):
            register(op, functools.partial(_fallback, op))


def _inputs_of(op: Any) -> list[tuple[str, str]]:
    return [(each.name, str(each.type)) for each in op._schema.arguments if not each.is_out]


def _functional_form(op: Any) -> Any:
    """The operator that returns what this one writes, or None."""
    name = op.overloadpacket.__name__
    if not _outputs_of(op) and not name.endswith("_"):
        return None
    packet = getattr(getattr(torch.ops, op.namespace), name.removesuffix("_"), None)
    forms = [getattr(packet, overload) for overload in packet.overloads()] if packet else []
    matches = (f for f in forms if not _outputs_of(f) and _inputs_of(f) == _inputs_of(op))
    return next(matches, None)


_NEVER_CAST = {"aminmax", "complex", "gather", "index_select", "multinomial", "polar", "take"}


def _writing(op: Any, compute: Function) -> Function:
    outputs, casts = _outputs_of(op), op.overloadpacket.__name__ not in _NEVER_CAST

    def kernel(*args: Any, **options: Any) -> Any:
        targets = [options.pop(name) for name in outputs] or [args[0]]
        results = compute(*args, **options)
        if results is NotImplemented:  # a decomposition that serves only some arguments
            _refuse(op)
        results = results if len(targets) > 1 else [results]
        for target, result in zip(targets, results, strict=True):
            if result.dtype != target.dtype and not (
                casts and torch.can_cast(result.dtype, target.dtype)
            ):
                raise RuntimeError(f"result type {result.dtype} can't be cast to {target.dtype}")
            if outputs and target.shape != result.shape:
                if torch._debug_has_internal_overlap(target) == 1:
                    raise RuntimeError("more than one element of out refers to one location")
                target.resize_(result.shape)
            target.copy_(result)
        return tuple(targets) if len(targets) > 1 else targets[0]

    return kernel


@functools.cache
def _way_to_run(op: Any) -> Function | None:
    functional = _functional_form(op)
    if functional in _served:
        return _writing(op, _served[functional])
    if functional in decomposition_table:
        return _writing(op, decomposition_table[functional])
    found: Function | None = decomposition_table.get(op)
    return found


class _Thread(threading.local):
    def __init__(self) -> None:
        self.running: list[Any] = []


_thread = _Thread()


def _fallback(op: Any, *args: Any, **options: Any) -> Any:
    kernel = _way_to_run(op)
    # A decomposition may come round to its own operator again.
    if kernel is None or _thread.running.count(op) > 2:
        _refuse(op)
    _thread.running.append(op)
    try:
        return kernel(*args, **options)
    finally:
        _thread.running.pop()
