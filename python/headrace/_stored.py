"""Pickled arrays. A pickle names restore_array and its arguments, so those never change."""

from collections.abc import Callable
from typing import Any

from . import _core
from ._core import Array, Device, DType

FORMAT_VERSION = 1

# Whether to ignore a pickle's device. A Dask worker does, so that all its chunks are on one.
uses_default_device: Callable[[], bool] = lambda: False  # noqa: E731


def device_for(dtype: DType, wanted: Device) -> Device:
    return wanted if wanted.supports(dtype) else Device("cpu")


def reduce_array(array: Array) -> tuple[Any, ...]:
    """The elements are little-endian, last axis fastest."""
    fields = array.dtype.name, array.shape, array.device.id, _core.to_bytes(array)
    return restore_array, (FORMAT_VERSION, *fields)


def restore_array(version: int, *fields: Any) -> Array:
    """On a machine that lacks the array's device, or its type there, it goes on the CPU."""
    if version != FORMAT_VERSION:
        raise ValueError(f"the array has version {version}, but this release reads version 1")
    name, shape, device_id, elements = fields
    try:
        device = Device(None if uses_default_device() else device_id)
    except RuntimeError:
        device = Device("cpu")
    dtype = DType[name]
    return _core.from_bytes(elements, dtype, shape, device_for(dtype, device))
