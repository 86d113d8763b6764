"""The Array API's creation functions. Those with `out` can set an array of any strides."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from . import _core
from ._core import Array, Device, DType, dtype_of_scalar, to_dtype
from ._frameworks import HostCopy, is_reachable, require_no_mask
from ._types import ArrayLike, DeviceLike, Order, Shape, default_dtype, is_row_major


def new_array(
    shape: Shape, dtype: object, device: DeviceLike, order: Order, *values: object
) -> Array:
    """With no dtype, it has the default one of these numbers."""
    on = Device(device)
    chosen = default_dtype(on, *values) if dtype is None else to_dtype(dtype)
    if is_row_major(order) or not isinstance(shape, Sequence):
        return _core.allocate(on, chosen, shape)
    return _core.allocate(on, chosen, shape[::-1]).transpose(range(len(shape))[::-1])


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


def _diagonal(k: int) -> int:
    """Diagonals beyond 64 bits are all outside any array."""
    return max(-(2**63), min(operator.index(k), 2**63 - 1))


def _from_host(obj: object, dtype: DType | None, device: Device) -> Array:
    host = np.array(obj, dtype=getattr(dtype, "dtype", None), order="C")
    host = host.astype(host.dtype.newbyteorder("="), copy=False)
    own = to_dtype(host.dtype)
    if dtype is None and not device.supports(own) and not isinstance(obj, np.ndarray):
        dtype = default_dtype(device, host.dtype.type())
    return asarray(host, dtype=dtype, device=device)


def asarray(
    obj: object, /, *, dtype: object = None, device: DeviceLike = None, copy: bool | None = None
) -> Array:
    """An Array of another library's array, a buffer, a number or nested sequences of numbers.

    An array stays on its device, and shares its memory unless the arguments need a copy.
    """
    if type(obj) is Array and dtype is None and device is None and not copy:
        return obj
    chosen = None if dtype is None else to_dtype(dtype)
    require_no_mask(obj)
    source: Any = obj
    if not _core.is_array(source) and not isinstance(source, np.generic):
        try:
            source = np.asarray(memoryview(source))
        except TypeError:
            source = obj
    is_odd = isinstance(source, np.ndarray) and not (
        source.dtype.isnative
        and source.flags.aligned
        and all(stride % source.itemsize == 0 for stride in source.strides)
    )
    if is_odd or not _core.is_array(source):
        if copy is False:
            raise ValueError(f"copy is False, but this {type(obj).__name__} cannot be shared")
        return _from_host(source, chosen, Device("cpu" if is_odd and device is None else device))
    array = _core.view(source)
    on = array.device if device is None else Device(device)
    chosen = array.dtype if chosen is None else chosen
    if not copy and chosen == array.dtype and on == array.device:
        return array
    if copy is False:
        raise ValueError(f"copy is False, but the array is {array.dtype.name} on {array.device}")
    return _core.copy_of(array, chosen, on)


def converted(obj: object, device: Device | None) -> Array:
    """For the extension, which has met something that is not an array."""
    return asarray(obj, device=device)


def asarrays(objects: Iterable[Any]) -> list[Array]:
    """The host's arrays, numbers and sequences go to the device of the others."""
    given = list(objects)
    arrays = [asarray(obj) if _core.is_array(obj) else None for obj in given]
    devices = [array.device for array in arrays if array is not None]
    device = max(devices, key=lambda each: each.backend != "cpu", default=None)
    return [
        obj if isinstance(obj, Array) else asarray(obj if array is None else array, device=device)
        for obj, array in zip(given, arrays, strict=True)
    ]


def as_indices(obj: Any) -> Array:
    """A sequence stays on the host, where it is checked at once."""
    if _core.is_array(obj):
        return asarray(obj)
    host = np.array(obj)
    return asarray(host if host.size else host.astype(np.int64))


def copy(x: object, y: Any = None, *, order: Order = "C") -> Any:
    """A new array with x's elements. With an array y, it is BLAS's copy, and sets y to x."""
    if _core.is_array(y):
        return _core.blas_copy(_core.view(x), y)
    if (y or order) == "F":
        return asarray(asarray(x).T, copy=True).T
    return asarray(x, copy=True)


def from_dlpack(x: ArrayLike, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """Shares the memory of another library's array, unless the arguments need a copy."""
    if device is not None and not is_reachable(x):
        if copy is False:
            raise ValueError(f"copy is False, but the array is not on {device}")
        return asarray(_core.view(HostCopy(x)), device=device)
    return asarray(_core.view(x), device=device, copy=copy)


def astype(
    x: ArrayLike, dtype: object, /, *, copy: bool = True, device: DeviceLike = None
) -> Array:
    """Converts as a cast in an expression does. A 4-bit pair stands for two elements."""
    return asarray(_core.view(x), dtype=dtype, device=device, copy=copy or None)


def empty(
    shape: Shape, *, dtype: object = None, device: DeviceLike = None, order: Order = "C"
) -> Array:
    """Elements that are not initialised."""
    return new_array(shape, dtype, device, order)


def full(
    shape: Shape,
    fill_value: complex,
    *,
    dtype: object = None,
    device: DeviceLike = None,
    order: Order = "C",
) -> Array:
    """One value everywhere. A value that the type cannot hold is refused."""
    if dtype is None and isinstance(fill_value, np.generic):
        dtype = dtype_of_scalar(fill_value)
    on = Device(device)
    chosen = default_dtype(on, fill_value) if dtype is None else to_dtype(dtype)
    if is_row_major(order) or not isinstance(shape, Sequence):
        return _core.full(on, chosen, shape, fill_value)
    return _core.full(on, chosen, shape[::-1], fill_value).T


def zeros(
    shape: Shape, *, dtype: object = None, device: DeviceLike = None, order: Order = "C"
) -> Array:
    """0 everywhere."""
    return full(shape, 0.0, dtype=dtype, device=device, order=order)


def ones(
    shape: Shape, *, dtype: object = None, device: DeviceLike = None, order: Order = "C"
) -> Array:
    """1 everywhere."""
    return full(shape, 1.0, dtype=dtype, device=device, order=order)


def empty_like(x: ArrayLike, /, *, dtype: object = None, device: DeviceLike = None) -> Array:
    """Elements that are not initialised, with x's shape, and by default its type and device."""
    like = _core.view(x)
    return empty(
        like.shape,
        dtype=like.dtype if dtype is None else dtype,
        device=like.device if device is None else device,
    )


def full_like(
    x: ArrayLike, /, fill_value: complex, *, dtype: object = None, device: DeviceLike = None
) -> Array:
    """One value everywhere, in an array like x."""
    like = _core.view(x)
    return full(
        like.shape,
        fill_value,
        dtype=like.dtype if dtype is None else dtype,
        device=like.device if device is None else device,
    )


def zeros_like(x: ArrayLike, /, *, dtype: object = None, device: DeviceLike = None) -> Array:
    """0 everywhere, in an array like x."""
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(x: ArrayLike, /, *, dtype: object = None, device: DeviceLike = None) -> Array:
    """1 everywhere, in an array like x."""
    return full_like(x, 1, dtype=dtype, device=device)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: object = None,
    device: DeviceLike = None,
    out: ArrayLike | None = None,
) -> Array:
    """start + i * step, up to but not including stop. With no stop, from 0 to start."""
    if stop is None:
        start, stop = 0, start
    if out is None:
        on = Device(device)
        chosen = default_dtype(on, 0, start, stop, step) if dtype is None else to_dtype(dtype)
        array = _core.allocate(on, chosen, _core.arange_size(chosen, start, stop, step))
    else:
        array = given_array(out, None, dtype, device)
    _core.arange(array, start, stop, step)
    return array


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: object = None,
    device: DeviceLike = None,
    endpoint: bool = True,
    out: ArrayLike | None = None,
) -> Array:
    """Evenly spaced values with exact ends."""
    array = (
        new_array(num, dtype, device, "C", 0.0, start, stop)
        if out is None
        else given_array(out, num, dtype, device)
    )
    _core.linspace(array, start, stop, endpoint)
    return array


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: object = None,
    device: DeviceLike = None,
    order: Order = "C",
    out: ArrayLike | None = None,
) -> Array:
    """1 where column - row = k, and 0 elsewhere. `out` may be a batch."""
    shape = (n_rows, n_rows if n_cols is None else n_cols)
    if out is None:
        array = new_array(shape, dtype, device, order)
    else:
        array = given_array(out, _core.view(out).shape[:-2] + shape, dtype, device)
    _core.eye(array, _diagonal(k))
    return array


def tril(x: ArrayLike, /, *, k: int = 0, out: ArrayLike | None = None) -> Array:
    """x with 0 above diagonal k. `out` may be x."""
    array = empty_like(x) if out is None else _core.view(out)
    _core.tril(x, array, _diagonal(k))
    return array


def triu(x: ArrayLike, /, *, k: int = 0, out: ArrayLike | None = None) -> Array:
    """x with 0 below diagonal k. `out` may be x."""
    array = empty_like(x) if out is None else _core.view(out)
    _core.triu(x, array, _diagonal(k))
    return array


def diag(x: ArrayLike, /, *, k: int = 0, out: ArrayLike | None = None) -> Array:
    """Of a vector, the square matrix with it as diagonal k. Of a matrix, a copy of diagonal k."""
    source = _core.view(x)
    if source.ndim == 2:
        rows, columns = source.shape
        shape: Shape = max(0, min(rows + min(k, 0), columns - max(k, 0)))
    else:
        shape = (source.size + abs(k),) * 2 if source.ndim == 1 else ()
    array = _core.allocate(source.device, source.dtype, shape) if out is None else _core.view(out)
    _core.diag(source, array, _diagonal(k))
    return array


def meshgrid(*arrays: ArrayLike, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """For each vector, a grid that repeats it along the axes of all the others."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing = {indexing!r} is not 'xy' or 'ij'")
    vectors = [_core.view(array) for array in arrays]
    shape = [vector.size for vector in vectors]
    if indexing == "xy":
        shape[:2] = shape[:2][::-1]
    grids = [_core.allocate(vector.device, vector.dtype, shape) for vector in vectors]
    if grids:
        _core.meshgrid(vectors, grids, indexing == "xy")
    return tuple(grids)
