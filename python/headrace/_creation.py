"""Arrays made from other objects, or of one value."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from . import _core, _host
from ._core import Array, Device, DType, to_dtype
from ._frameworks import HostCopy, is_reachable, require_no_mask
from ._types import AnyOrder, ArrayLike, DeviceLike, Order, Shape, default_dtype, is_row_major


def new_array(
    shape: Shape, dtype: object, device: DeviceLike, order: Order, *values: object
) -> Array:
    """With no dtype, it has the default one of these numbers."""
    if dtype is None and values:
        dtype = default_dtype(Device(device), *values)
    if order == "C" or is_row_major(order) or not isinstance(shape, Sequence):
        return _core.allocate(device, dtype, shape)
    return _core.allocate(device, dtype, shape[::-1]).transpose(range(len(shape))[::-1])


def given_array(out: ArrayLike, shape: Shape | None, dtype: object, device: DeviceLike) -> Array:
    """Refuses an output that the other arguments contradict."""
    array = _core.view(out)
    if shape is not None and array.shape != tuple(np.atleast_1d(shape)):
        raise ValueError(f"out has shape {array.shape}, but the result has shape {shape}")
    if dtype is not None and array.dtype != to_dtype(dtype):
        raise ValueError(f"out has type {array.dtype.name}, but dtype is {to_dtype(dtype).name}")
    if device is not None and array.device != Device(device):
        raise ValueError(f"out is on {array.device}, but device is {device}")
    return array


def _first_array_in(obj: object) -> Array | None:
    while isinstance(obj, list | tuple) and obj:
        obj = obj[0]
    return obj if isinstance(obj, Array) else None


def _from_host(obj: object, dtype: DType | None, device: Device) -> Array:
    host = np.array(obj, dtype=getattr(dtype, "dtype", None), order="C")
    host = host.astype(host.dtype.newbyteorder("="), copy=False)
    own = to_dtype(host.dtype)
    if dtype is None and not device.supports(own) and not isinstance(obj, np.ndarray):
        dtype = default_dtype(device, host.dtype.type())
    if host.ndim == 0 and dtype in (None, own):  # a constant needs no memory, and no transfer
        return _core.full(device, own, (), host.item())
    # In memory of our own, calls on it can be deferred.
    return asarray(host, dtype=dtype, device=device, copy=True)


def is_unshareable(obj: object) -> bool:
    """Whether it is an array of NumPy's that is misaligned, or in the other byte order."""
    return isinstance(obj, np.ndarray) and not _host.is_shareable(obj)


def _in_order(x: Array, order: AnyOrder, copy: bool | None) -> Array:
    rows = x if order == "C" else x.T
    if _core.is_contiguous(rows):
        return x
    if copy is False:
        raise ValueError(f"copy is False, but the array is not in order {order!r}")
    rows = _core.copy_of(rows, x.dtype, x.device)
    return rows if order == "C" else rows.T


def asarray(
    obj: object,
    /,
    dtype: object = None,
    order: AnyOrder = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> Array:
    """An Array of another library's array, a buffer, a number or nested sequences of numbers.

    An array stays on its device, and shares its memory unless the arguments need a copy.
    """
    if order is not None and order not in ("K", "A"):
        if order not in ("C", "F"):
            raise ValueError(f"order = {order!r} is not 'C', 'F', 'K' or 'A'")
        return _in_order(asarray(obj, dtype, device=device, copy=copy), order, copy)
    if type(obj) is Array:
        if obj.readonly and _core.is_scalar(obj):
            obj = _core.as_array(obj)
        if dtype is None and device is None and not copy:
            return obj
        if copy and device is None:
            return _core.astype(obj, obj.dtype if dtype is None else dtype)
    chosen = None if dtype is None else to_dtype(dtype)
    require_no_mask(obj)
    source: Any = obj
    if not _core.is_array(source) and not isinstance(source, np.generic):
        try:
            source = np.asarray(memoryview(source))
        except TypeError:
            source = obj
    is_odd = is_unshareable(source)
    if is_odd or not _core.is_array(source):
        if copy is False:
            raise ValueError(f"copy is False, but this {type(obj).__name__} cannot be shared")
        first = _first_array_in(source)
        if first is None:
            return _from_host(
                source, chosen, Device("cpu" if is_odd and device is None else device)
            )
        on = Device(device or first.device)
        if source[0] is first and first.ndim == 0:
            return _from_host(source, chosen, on)
        return asarray(_core.stack([asarray(row, device=on) for row in source], 0), chosen)
    array = source if isinstance(source, Array) else _core.view(source)
    on = array.device if device is None else Device(device)
    chosen = array.dtype if chosen is None else chosen
    if not copy and chosen == array.dtype and on == array.device:
        return array
    if copy is False:
        raise ValueError(f"copy is False, but the array is {array.dtype.name} on {array.device}")
    return _core.copy_of(array, chosen, on)


def array(
    obj: object,
    /,
    dtype: object = None,
    *,
    copy: bool | None = True,
    order: AnyOrder = None,
    ndmin: int = 0,
    device: DeviceLike = None,
) -> Array:
    """asarray, which copies by default. The copy of a NumPy array goes on the default device."""
    if copy and device is None and isinstance(obj, np.ndarray):
        device = Device()
    made = asarray(obj, dtype, order, device=device, copy=copy)
    return made if made.ndim >= ndmin else made.reshape((1,) * (ndmin - made.ndim) + made.shape)


def ascontiguousarray(x: object, /, dtype: object = None) -> Array:
    """x in row-major order, with at least one axis. It is copied only if it must be."""
    return array(x, dtype, copy=None, order="C", ndmin=1)


def converted(obj: object, device: Device | None, dtype: DType | None = None) -> Array:
    """For the extension, which has met something that is not an array."""
    return asarray(obj, dtype, device=device)


def asarrays(objects: Iterable[Any]) -> list[Array]:
    """The host's arrays, numbers and sequences go to the device of the others."""
    given = list(objects)
    if _core.are_on_one_device(given):
        return given
    arrays = [asarray(obj) if _core.is_array(obj) else None for obj in given]
    devices = [array.device for array in arrays if array is not None]
    device = max(devices, key=lambda each: each.backend != "cpu", default=None)
    return [
        obj
        if isinstance(obj, Array) and obj.device.backend != "cpu"
        else asarray(obj if array is None else array, device=device)
        for obj, array in zip(given, arrays, strict=True)
    ]


def as_indices(obj: Any) -> Array:
    """A sequence stays on the host, where it is checked at once."""
    if _core.is_array(obj):
        return asarray(obj)
    host = np.array(obj)
    return asarray(host, to_dtype(host.dtype if host.size else np.int64))


def copy(x: object, y: Any = None, *, order: AnyOrder = None) -> Any:
    """A new array with x's elements. With an array y, it is BLAS's copy, and sets y to x."""
    if y is not None and _core.is_array(y):
        return _core.blas_copy(_core.view(x), y)
    return asarray(x, order=y or order, copy=True)


def from_dlpack(x: ArrayLike, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """Shares the memory of another library's array, unless the arguments need a copy."""
    if device is not None and not is_reachable(x):
        if copy is False:
            raise ValueError(f"copy is False, but the array is not on {device}")
        return asarray(_core.view(HostCopy(x)), device=device)
    return asarray(_core.view(x), device=device, copy=copy)


def astype(
    x: Any,
    /,
    dtype: object,
    order: AnyOrder = None,
    *,
    copy: bool = True,
    device: DeviceLike = None,
) -> Array:
    """Converts as a cast in an expression does. A 4-bit pair stands for two elements."""
    if type(x) is Array and x.ndim > 0 and order is None and device is None:
        return _core.astype(x, dtype) if copy or x.dtype is not to_dtype(dtype) else x
    made = asarray(x, to_dtype(dtype), order, device=device, copy=copy or None)
    return made[()] if _core.is_scalar(x) else made


def empty(
    shape: Shape, dtype: object = None, order: Order = "C", *, device: DeviceLike = None
) -> Array:
    """Elements that are not initialised."""
    return new_array(shape, dtype, device, order)


def full(
    shape: Shape,
    fill_value: object,
    dtype: object = None,
    order: Order = "C",
    *,
    device: DeviceLike = None,
) -> Array:
    """One value everywhere, or an array broadcast. A number that does not fit is refused."""
    if type(fill_value) is float and order == "C":
        return _core.full(device, dtype, shape, fill_value)
    if _core.is_array(fill_value) or isinstance(fill_value, list | tuple):
        return asarray(
            _core.broadcast_to(asarray(fill_value), shape), dtype, order, device=device, copy=True
        )
    if dtype is None and isinstance(fill_value, np.generic):
        dtype = _core.dtype_of_scalar(fill_value)
    on = Device(device)
    chosen = default_dtype(on, fill_value) if dtype is None else to_dtype(dtype)
    if is_row_major(order) or not isinstance(shape, Sequence):
        return _core.full(on, chosen, shape, fill_value)
    return _core.full(on, chosen, shape[::-1], fill_value).T


def zeros(
    shape: Shape, dtype: object = None, order: Order = "C", *, device: DeviceLike = None
) -> Array:
    """0 everywhere."""
    return full(shape, 0.0, dtype, order, device=device)


def ones(
    shape: Shape, dtype: object = None, order: Order = "C", *, device: DeviceLike = None
) -> Array:
    """1 everywhere."""
    return full(shape, 1.0, dtype, order, device=device)


def _like(
    x: object, dtype: object, order: AnyOrder, shape: Shape | None, device: DeviceLike
) -> tuple[Shape, object, Any, DeviceLike]:
    like = asarray(x)
    return (
        like.shape if shape is None else shape,
        like.dtype if dtype is None else dtype,
        "C" if order in (None, "K", "A") else order,
        like.device if device is None else device,
    )


def empty_like(
    x: object,
    /,
    dtype: object = None,
    order: AnyOrder = None,
    *,
    shape: Shape | None = None,
    device: DeviceLike = None,
) -> Array:
    """Elements that are not initialised, by default with x's shape, type and device."""
    extents, dtype, layout, device = _like(x, dtype, order, shape, device)
    return new_array(extents, dtype, device, layout)


def full_like(
    x: object,
    /,
    fill_value: object,
    dtype: object = None,
    order: AnyOrder = None,
    *,
    shape: Shape | None = None,
    device: DeviceLike = None,
) -> Array:
    """One value everywhere, in an array like x."""
    extents, dtype, layout, device = _like(x, dtype, order, shape, device)
    return full(extents, fill_value, dtype, layout, device=device)


def zeros_like(
    x: object,
    /,
    dtype: object = None,
    order: AnyOrder = None,
    *,
    shape: Shape | None = None,
    device: DeviceLike = None,
) -> Array:
    """0 everywhere, in an array like x."""
    return full_like(x, 0.0, dtype, order, shape=shape, device=device)


def ones_like(
    x: object,
    /,
    dtype: object = None,
    order: AnyOrder = None,
    *,
    shape: Shape | None = None,
    device: DeviceLike = None,
) -> Array:
    """1 everywhere, in an array like x."""
    return full_like(x, 1.0, dtype, order, shape=shape, device=device)
