"""PyTorch's types, its rules of promotion, and the types that its arithmetic is done in."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

import headrace as hr

from .. import _core
from .._core import Array, Device, DType

# An Array, or a number of Python's.
Operand = Any

_OURS = {
    getattr(torch, name): own for name, own in DType.__members__.items() if hasattr(torch, name)
}
_THEIRS = {own: theirs for theirs, own in _OURS.items()}
REALS = frozenset(own for own, theirs in _THEIRS.items() if theirs.is_floating_point)
COMPLEXES = frozenset(own for own, theirs in _THEIRS.items() if theirs.is_complex)
INEXACT = REALS | COMPLEXES
WIDER = dict.fromkeys(REALS - {DType.float32, DType.float64}, DType.float32)

cast = _core.cast
where: Callable[..., Array] = hr.where


def dtype_of(theirs: Any) -> DType:
    """With None, PyTorch's default."""
    try:
        return _OURS[torch.get_default_dtype() if theirs is None else theirs]
    except KeyError:
        raise NotImplementedError(f"Headrace has no type like {theirs}") from None


def widened(x: Operand) -> Operand:
    """Narrow reals are computed in float32, and rounded once."""
    return cast(x, WIDER.get(x.dtype, x.dtype)) if type(x) is Array else x


def widest_real(device: Device) -> DType:
    return DType.float64 if device.supports(DType.float64) else DType.float32


def require_one_type(*operands: Operand) -> None:
    types = [x.dtype.name for x in operands if type(x) is Array]
    if len(set(types)) > 1:
        raise TypeError(f"expected the same dtype, but got {' and '.join(types)}")


def wrapped(x: Operand, dtype: DType) -> Operand:
    """An integer of Python's that meets a narrow array wraps round to its type."""
    if type(x) is not int or dtype.kind not in "iu":
        return x
    span = 1 << 8 * dtype.itemsize
    return x % span if dtype.kind == "u" else (x + span // 2) % span - span // 2


def can_cast(source: DType, target: DType) -> bool:
    return bool(torch.can_cast(_THEIRS[source], _THEIRS[target]))


@functools.cache
def _promoted(kinds: tuple[Any, ...], default: Any) -> DType:
    """Asks PyTorch. A kind is a number's class, or an array's type and whether it has axes."""
    numbers = [kind() for kind in (complex, float, int, bool) if kind in kinds]
    result = numbers[0] if numbers else None
    for has_axes in False, True:
        types = [_THEIRS[kind[0]] for kind in kinds if type(kind) is tuple and kind[1] == has_axes]
        if types:
            shape = (1,) * has_axes
            x = torch.empty(shape, dtype=functools.reduce(torch.promote_types, types), device="cpu")
            result = x if result is None else x.to(torch.result_type(x, result))
    return dtype_of(torch.as_tensor(result, device="cpu").dtype)


def result_type(operands: Sequence[Operand]) -> DType:
    """What is neither an array nor a number takes no part."""
    kinds = tuple((x.dtype, x.ndim > 0) if type(x) is Array else type(x) for x in operands)
    return _promoted(kinds, torch.get_default_dtype())
