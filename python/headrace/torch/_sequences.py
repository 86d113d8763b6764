"""New tensors whose elements follow from their places."""

from typing import Any

import torch

import headrace as hr

from .. import _core
from .._core import DType
from ._devices import get_device
from ._registry import aten, of_tensors
from ._types import where, widest_real


def _steps(count: int, out: Any, is_whole: bool = False) -> Any:
    device = get_device(out.device)
    return hr.arange(count, dtype=DType.int64 if is_whole else widest_real(device), device=device)


def _set(out: Any, values: Any) -> Any:
    if out.numel() != values.size:
        out.resize_(values.size)
    _core.elements_of(out)[...] = values.reshape(out.shape)
    return out


@of_tensors("arange.start_out")
def _arange(start: Any, end: Any, step: Any = 1, *, out: Any) -> Any:
    count = aten.arange.start_step(start, end, step, dtype=out.dtype, device="meta").numel()
    if out.dtype.is_floating_point:
        return _set(out, start + _steps(count, out) * step)
    return _set(out, int(start) + _steps(count, out, is_whole=True) * int(step))


@of_tensors("range.out", "range.out_")
def _range(start: Any, end: Any, step: Any = 1, *, out: Any) -> Any:
    if step == 0 or (end - start) / step < 0:
        raise RuntimeError(f"range: steps of {step} do not lead from {start} to {end}")
    return _set(out, start + _steps(int((end - start) / step) + 1, out) * step)


def _spaced(start: Any, end: Any, count: int, out: Any) -> Any:
    """From the nearer end, so that both ends are exact."""
    if count < 0:
        raise RuntimeError("number of steps must be non-negative")
    if complex in (type(start), type(end)) and not out.is_complex():
        raise RuntimeError(f"complex numbers can't be safely cast to {out.dtype}")
    places, step = _steps(count, out), (end - start) / max(count - 1, 1)
    is_early = places < max(count // 2, 1)
    return where(is_early, start + places * step, end - (count - 1 - places) * step)


@of_tensors("linspace.out")
def _linspace(start: Any, end: Any, count: int, *, out: Any) -> Any:
    if not (out.is_floating_point() or out.is_complex()):
        start, end = int(start), int(end)
    return _set(out, _spaced(start, end, count, out))


@of_tensors("logspace.out")
def _logspace(start: Any, end: Any, count: int, base: float = 10.0, *, out: Any) -> Any:
    if not (out.is_floating_point() or out.is_complex()):
        start, end = int(start), int(end)
    return _set(out, base ** _spaced(start, end, count, out))


@of_tensors("eye.m_out", "eye.out")
def _eye(rows: int, columns: int | None = None, *, out: Any) -> Any:
    shape = rows, rows if columns is None else columns
    if min(shape) < 0:
        raise RuntimeError(f"eye: the sizes must be greater or equal to 0, got {shape}")
    _core.elements_of(out.resize_(shape))[...] = hr.eye(
        *shape, dtype=hr.bool, device=get_device(out.device)
    )
    return out


@of_tensors("kaiser_window")
def _kaiser(count: int, is_periodic: bool = True, beta: float = 12, **options: Any) -> Any:
    if count < 2:
        return torch.ones(count, **options)
    dtype = options.get("dtype") or torch.get_default_dtype()
    wide = {**options, "dtype": torch.promote_types(dtype, torch.float32)}
    places = torch.linspace(-1, 1, count + is_periodic, **wide)[:count]
    window = (beta * (1 - places * places).sqrt()).i0() / places.new_full((), beta).i0()
    return window.to(dtype)
