"""New tensors, views, and copies between devices."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch

import headrace as hr

from .. import _core
from .._core import Array, DType
from ._devices import NAME, get_device
from ._registry import aten, of_arrays, of_tensors, on_arrays, overloads, register
from ._types import COMPLEXES, INEXACT, Operand, cast, dtype_of

CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)

# These only change a tensor's shape, strides or storage, so the CPU's code serves.
for _name in (
    "_reshape_alias as_strided is_set_to unfold view view_as_complex view_as_real "
    "set_.source_Storage set_.source_Storage_storage_offset set_.source_Tensor"
).split():
    for _op in overloads(_name):
        register(_op, functools.partial(_op.redispatch, CPU))


def _span(shape: Sequence[int], strides: Sequence[int]) -> int:
    """The elements from a tensor's first to its last."""
    return 0 if 0 in shape else 1 + sum((n - 1) * s for n, s in zip(shape, strides, strict=True))


def order_of(rank: int, memory_format: Any) -> list[int]:
    """The axes, slowest first."""
    if memory_format in (None, torch.contiguous_format):
        return list(range(rank))
    if rank != {torch.channels_last: 4, torch.channels_last_3d: 5}.get(memory_format):
        raise RuntimeError(f"a tensor of {rank} dimensions cannot be {memory_format}")
    return [0, *range(2, rank), 1]


def order_in_memory(x: Array) -> list[int]:
    """Its axes, slowest first."""
    return sorted(range(x.ndim), key=lambda axis: -x.strides[axis])


def inverse_of(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def laid_out(x: Array, memory_format: Any) -> Array:
    if memory_format is torch.preserve_format:
        return x
    order = order_of(x.ndim, memory_format)
    if _core.is_contiguous(x.transpose(order)):
        return x
    return x.transpose(order).astype(x.dtype, order="C").transpose(inverse_of(order))


def memory_format_of(x: Array) -> Any:
    """The format that PyTorch gives a result of images like x."""
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    is_last = x.ndim in formats and x.shape[1] > 1 and 0 < x.strides[1] < x.strides[-1]
    return formats[x.ndim] if is_last else torch.contiguous_format


def _zeros(shape: Sequence[int], dtype: Any, device: Any, layout: Any) -> Array:
    """Until something reads them they take no memory, and no time."""
    if layout not in (None, torch.strided):
        raise NotImplementedError(f"the device {NAME} has no tensors with layout {layout}")
    if min(shape, default=0) < 0:
        raise RuntimeError(f"a tensor cannot have a negative dimension: {list(shape)}")
    try:
        return _core.full(get_device(device), dtype_of(dtype), shape, 0)
    except MemoryError as error:
        raise torch.OutOfMemoryError(str(error)) from error


@of_tensors("empty.memory_format", "zeros.default")
def _empty(
    shape: Sequence[int],
    dtype: Any = None,
    layout: Any = None,
    device: Any = None,
    pin_memory: Any = None,
    memory_format: Any = None,
) -> Any:
    order = order_of(len(shape), memory_format)
    x = _zeros([shape[axis] for axis in order], dtype, device, layout)
    return _core.torch_tensor_of(x.transpose(inverse_of(order)))


@of_tensors("empty_strided")
def _empty_strided(
    shape: Sequence[int],
    strides: Sequence[int],
    dtype: Any = None,
    layout: Any = None,
    device: Any = None,
    pin_memory: Any = None,
) -> Any:
    x = _zeros([_span(shape, strides)], dtype, device, layout)
    whole: Any = _core.torch_tensor_of(x)
    return whole.as_strided(shape, strides)


@of_tensors("resize_")
def _resize(x: Any, shape: Sequence[int], memory_format: Any = None) -> Any:
    """A storage cannot grow, so the tensor gets a new one, which its old views do not share."""
    count = math.prod(shape)
    old = x.untyped_storage()
    if count > 0 and (x.storage_offset() + count) * x.element_size() > old.nbytes():
        grown = x.new_empty(x.storage_offset() + count)
        kept = old.nbytes() // x.element_size()
        if kept > 0:
            grown[:kept] = x.as_strided([kept], [1], 0)
        x.set_(grown.untyped_storage(), x.storage_offset(), [count], [1])
    return aten.resize_.default.redispatch(CPU, x, shape, memory_format=memory_format)


@of_tensors("set_.default")
def _set_empty(x: Any) -> Any:
    return x.set_(x.new_empty(0))


@of_arrays("_local_scalar_dense")
def _item(x: Array) -> Any:
    return x.item()


def _whole(number: Any, dtype: DType) -> int:
    return int(number) % 256 if dtype is DType.uint8 and -256 < number < 0 else int(number)


def converted(x: Operand, dtype: DType) -> Operand:
    """As PyTorch casts: an imaginary part may be dropped, and a byte wraps round."""
    if type(x) is not Array:
        return x if dtype in INEXACT else bool(x) if dtype is DType.bool else _whole(x, dtype)
    if x.dtype is dtype:
        return x
    if x.dtype in COMPLEXES and dtype not in (*COMPLEXES, DType.bool):
        x = x.real
    return cast(cast(x, DType.int64) if dtype is DType.uint8 else x, dtype)


def _values(tensor: Any, device: Any) -> Array:
    """The values of any tensor, on one of our devices."""
    if tensor.device.type == NAME:
        x = _core.elements_of(tensor)
        x = hr.conj(x) if tensor.is_conj() else x
        x = -x if tensor.is_neg() else x
        if x.device == device:
            return x
    else:
        is_shared = tensor.is_cpu or (tensor.is_cuda and device.backend in ("cuda", "hip"))
        plain = tensor.detach().resolve_conj().resolve_neg()
        x = hr.asarray(plain if is_shared else plain.cpu())
    order = order_in_memory(x)
    if 0 in x.strides:
        order.sort()
    return _core.copy_of(x.transpose(order), x.dtype, device).transpose(inverse_of(order))


@of_tensors("copy_")
def _copy(target: Any, source: Any, non_blocking: bool = False) -> Any:
    if target.device.type != NAME:
        own = _core.elements_of(source).device
        is_shared = target.is_cuda and own.backend in ("cuda", "hip")
        x = _values(source, own if is_shared else hr.Device("cpu"))
        # An export would make later calls on the source run at once.
        return target.copy_(torch.from_dlpack(x.copy() if x.device == own else x))
    elements = _core.elements_of(target)
    x = converted(_values(source, elements.device), elements.dtype)
    x = hr.conj(x) if target.is_conj() else x
    try:
        elements[...] = -x if target.is_neg() else x
    except ValueError as error:
        raise RuntimeError(f"copy_: {error}") from error
    return target


_own = on_arrays("_to_copy", lambda make: make(), keeps_order=True)


@of_tensors("_to_copy", "clone")
def _to_copy(
    source: Any,
    dtype: Any = None,
    layout: Any = None,
    device: Any = None,
    pin_memory: Any = None,
    non_blocking: bool = False,
    memory_format: Any = None,
) -> Any:
    memory_format = memory_format or torch.preserve_format
    if layout not in (None, torch.strided) or source.layout != torch.strided:
        raise NotImplementedError(f"the device {NAME} has only tensors with layout torch.strided")
    if device is not None and device.type != NAME:
        target = torch.empty_like(source, dtype=dtype, device=device, memory_format=memory_format)
        return target if target.is_meta else _copy(target, source)
    on = get_device(source.device if device is None else device)
    wanted = dtype_of(dtype or source.dtype)
    return _own(lambda: laid_out(converted(_values(source, on), wanted), memory_format))


@of_arrays("fill_")
def _fill(x: Array, value: Operand) -> None:
    if 0 in x.strides:  # PyTorch lets this one operator write a broadcast view
        x = x[(*(slice(1) if stride == 0 else slice(None) for stride in x.strides), ...)]
    x[...] = converted(value, x.dtype)


@of_arrays("zero_")
def _zero(x: Array) -> None:
    _fill(x, 0)


@of_tensors("_efficientzerotensor")
def _zero_tensor(shape: Sequence[int], **options: Any) -> Any:
    return _empty(shape, **options)


@of_arrays("_assert_async")
def _assert(condition: Array, message: str = "Expected a nonzero value, but got zero") -> None:
    if not condition.item():
        raise RuntimeError(message)
