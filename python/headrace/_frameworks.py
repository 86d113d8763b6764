"""Asks another library for its array, and knows what DLPack does not say about it."""

import ctypes
import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ._core import Device, DType, Queue, to_dtype

# Gives the handle of a library's current stream, and the object that keeps it alive.
CurrentStream = Callable[[], tuple[int, object]]

# By DLPack's device type. Pinned memory counts as the CPU's, and managed memory as the GPU's.
_BACKENDS = {1: "cpu", 2: "cuda", 3: "cpu", 10: "hip", 11: "cpu", 13: "cuda"}
_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9


class Layout(NamedTuple):
    """An array that is given by its address. The strides count elements."""

    address: int
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    is_read_only: bool
    owner: object


class Loan(NamedTuple):
    """What the extension needs to use an array. It reads these by position."""

    elements: object  # a DLPack capsule or a Layout
    device: Device
    current_stream: CurrentStream | None  # None: the current queue already follows the owner's work
    note_write: Callable[[], None] | None
    is_immutable: bool


def handle_of(stream: Any) -> int:
    """The CUstream or hipStream_t of a stream object, or the number itself."""
    for name in "cuda_stream", "ptr":
        if hasattr(stream, name):
            return int(getattr(stream, name))
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    if not isinstance(stream, int) or stream < 0:
        raise TypeError(f"{stream!r} is not a stream or its handle")
    return stream


@functools.lru_cache(maxsize=256)
def _library_of(array_type: type) -> str:
    if any(base.__name__ in ("MaskedArray", "MaskedTensor") for base in array_type.__mro__):
        return "masked"
    libraries = {base.__module__.partition(".")[0] for base in array_type.__mro__}
    return min(libraries & {"torch", "cupy", "jax", "jaxlib"}, default="")


def require_no_mask(array: object) -> None:
    """Neither DLPack nor a buffer carries a mask."""
    if _library_of(type(array)) == "masked":  # type: ignore[arg-type]
        raise TypeError(
            f"a {type(array).__name__}'s masked elements would count like the others: pass "
            "x.filled(value) or x.compressed(), or the data and the mask as two arrays"
        )


@functools.cache
def _device(kind: int, ordinal: int) -> Device:
    if kind not in _BACKENDS:
        raise BufferError(
            f"the array is on DLPack's device type {kind}, not on the CPU, CUDA or ROCm: "
            "use from_dlpack(x, device='cpu')"
        )
    return Device("cpu" if _BACKENDS[kind] == "cpu" else f"{_BACKENDS[kind]}:{ordinal}")


@functools.cache
def _current_stream(library: str, ordinal: int) -> CurrentStream | None:
    function = {"torch": "current_stream", "cupy": "get_current_stream"}.get(library)
    if function is None:
        return None

    def current() -> tuple[int, object]:
        stream = getattr(sys.modules[library].cuda, function)(ordinal)
        return handle_of(stream), stream

    return current


def _tell_autograd(tensor: Any) -> None:
    """A backward pass then raises if it has saved the tensor, as after PyTorch's own writes."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


def _layout(array: Any) -> Layout:
    interface = array.__cuda_array_interface__
    dtype = np.dtype(interface["typestr"])
    shape = tuple(interface["shape"])
    strides = interface.get("strides") or [
        dtype.itemsize * int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))
    ]
    if interface.get("mask") is not None:
        raise TypeError("the array has a mask, and its masked elements would count like the others")
    if not dtype.isnative or any(stride % dtype.itemsize for stride in strides):
        raise BufferError(f"elements of type {dtype.str} with strides {strides} cannot be shared")
    address, is_read_only = interface["data"]
    steps = tuple(stride // dtype.itemsize for stride in strides)
    return Layout(address or 0, to_dtype(dtype), shape, steps, bool(is_read_only), array)


def _lend_by_address(array: Any) -> Loan:
    layout = _layout(array)
    ordinal = ctypes.c_int()
    if layout.address and ctypes.CDLL("libcuda.so.1").cuPointerGetAttribute(
        ctypes.byref(ordinal), _CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, ctypes.c_uint64(layout.address)
    ):
        raise BufferError(f"the {type(array).__name__}'s address is not one that CUDA knows")

    def its_stream() -> tuple[int, object]:
        return array.__cuda_array_interface__.get("stream") or 0, array

    return Loan(layout, Device(f"cuda:{ordinal.value}"), its_stream, None, False)


def _capsule(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        return array.__dlpack__(stream=stream)  # before DLPack 1


def lend(array: Any) -> Loan:
    """Refuses an array whose memory does not hold its values."""
    library = _library_of(type(array))  # type: ignore[arg-type]
    if library == "masked":
        require_no_mask(array)
    if library == "torch" and array.is_neg():
        raise BufferError("the tensor's negation is still pending: pass x.resolve_neg()")
    # Numba's own __dlpack__, like CuPy's, takes a negative stride as unsigned.
    if not library and hasattr(array, "__cuda_array_interface__"):
        return _lend_by_address(array)
    kind, ordinal = array.__dlpack_device__()
    device = _device(kind, ordinal)
    note_write = functools.partial(_tell_autograd, array) if library == "torch" else None
    is_immutable = library.startswith("jax")
    if _BACKENDS[kind] == "cpu":
        return Loan(_capsule(array, None), device, None, note_write, is_immutable)
    current_stream = _current_stream(library, ordinal)
    if library == "cupy" and min(array.strides, default=0) < 0:
        return Loan(_layout(array), device, current_stream, None, False)
    if current_stream is not None:
        # -1 asks for no ordering, since each call follows that stream.
        return Loan(_capsule(array, -1), device, current_stream, note_write, is_immutable)
    # DLPack numbers CUDA's default stream 1, and HIP's 0.
    stream = Queue.current(device).native_handle or int(device.backend == "cuda")
    return Loan(_capsule(array, stream), device, None, note_write, is_immutable)


class HostCopy:
    """The copy on the CPU that another library makes of its array."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0

    def __dlpack__(self, **options: Any) -> object:
        return self._array.__dlpack__(dl_device=(1, 0), copy=True, **options)


def is_reachable(array: Any) -> bool:
    """Whether Headrace can open the device that an array is on."""
    try:
        _device(*array.__dlpack_device__())
    except (BufferError, RuntimeError):
        return False
    return True
