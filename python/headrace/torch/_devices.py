"""PyTorch's numbers for the devices, and the functions of devices that `torch.headrace` has."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

import torch

from .. import _core
from .._core import Array, Device, Queue

NAME = "headrace"


class _Thread(threading.local):
    index = 0


_thread = _Thread()


@functools.cache
def _others() -> list[Device]:
    return [each for each in _core.devices() if each != _numbered(0)]


@functools.cache
def _numbered(index: int) -> Device:
    # Listing the others would start every driver.
    if index < 0 or (index > 0 and index > len(_others())):
        raise RuntimeError(f"there is no {NAME}:{index}: the devices number {device_count()}")
    found = _others()[index - 1] if index > 0 else Device()
    _core.number_for_torch(found, index)
    # That path of torch.nn's transformers is made of operators that only CUDA and the CPU have.
    torch.backends.mha.set_fastpath_enabled(False)
    return found


def index_of(device: Any = None) -> int:
    if device is None or isinstance(device, int):
        return _thread.index if device is None else device
    given = torch.device(device)
    if given.type != NAME:
        raise ValueError(f"{given} is not a device of Headrace's")
    return given.index or 0


def get_device(device: Any = None) -> Device:
    """The Device behind one of PyTorch's. Number 0 is the default, and the rest follow in order."""
    if torch._C._is_multithreading_enabled():
        # Autograd has a thread only for number 0, and each thread has its own pending work.
        torch._C._set_multithreading_enabled(False)
    return _numbered(index_of(device))


def get_device_name(device: Any = None) -> str:
    return get_device(device).name


def is_available() -> bool:
    """Always, since the CPU is a device."""
    return True


def is_initialized() -> bool:
    return _numbered.cache_info().currsize > 0


def device_count() -> int:
    return 1 + len(_others())


def current_device() -> int:
    """The number of the device that this module's functions take by default."""
    return _thread.index


@contextlib.contextmanager
def device(device: Any) -> Iterator[None]:
    """Makes it the current device in a `with` block. To PyTorch, "headrace" is still number 0."""
    before, _thread.index = _thread.index, index_of(device)
    try:
        yield
    finally:
        _thread.index = before


def synchronize(device: Any = None) -> None:
    """Starts this thread's pending work, and waits for the device."""
    Queue.current(get_device(device)).wait()


def memory_allocated(device: Any = None) -> int:
    """The bytes of the arrays that are stored now, and of the kernels' scratch."""
    return _core.memory_use(get_device(device))[0]


def max_memory_allocated(device: Any = None) -> int:
    return _core.memory_use(get_device(device))[1]


def reset_peak_memory_stats(device: Any = None) -> None:
    _core.reset_peak_memory(get_device(device))


def empty_cache() -> None:
    """Gives the current device's idle memory back to its driver."""
    get_device().release_memory()


def to_array(tensor: Any) -> Array:
    """An Array that shares the tensor's elements. Autograd does not see writes to it."""
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError("the tensor's conjugation or negation is pending: pass tensor.clone()")
    return _core.elements_of(tensor)


def from_array(array: Array) -> Any:
    """A tensor that shares the elements of a whole array."""
    get_device(0 if array.device == _numbered(0) else 1 + _others().index(array.device))
    return _core.torch_tensor_of(array)
