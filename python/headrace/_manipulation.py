"""Functions that rearrange, join or choose elements. They give views wherever NumPy does."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from . import _core, _host
from ._core import Array, DType
from ._creation import as_indices, asarray, asarrays
from ._types import AnyOrder, Shape, is_row_major

_PADDINGS = ("constant", "edge", "reflect", "symmetric", "wrap")


def broadcast_to(x: object, /, shape: Shape) -> Array:
    """A read-only view that repeats x along new leading axes and those of extent 1."""
    return _core.broadcast_to(asarray(x), shape)


def broadcast_shapes(*shapes: Shape) -> tuple[int, ...]:
    """The shape that these broadcast to."""
    return _core.broadcast_shapes(shapes)


def broadcast_arrays(*arrays: object) -> tuple[Array, ...]:
    """Views of the arrays, all of one shape."""
    return tuple(_core.broadcast_arrays(asarrays(arrays)))


def _reads_by_rows(array: Array, order: Any) -> bool:
    if order == "A":
        return _core.is_contiguous(array) or not _core.is_contiguous(array.T)
    return is_row_major(order)


def reshape(
    x: object, /, shape: Shape, order: AnyOrder = "C", *, copy: bool | None = None
) -> Array:
    """A view if strides can describe it, and else a copy. One extent may be -1."""
    if order == "C" and copy is None:
        return asarray(x).reshape(shape)
    return reshaped(asarray(x), shape, order, copy)


def reshaped(array: Array, shape: Shape, order: AnyOrder, copy: bool | None) -> Array:
    """The extension calls this too."""
    if not _reads_by_rows(array, order):
        backwards = tuple(shape)[::-1] if isinstance(shape, Sequence) else shape
        return reshape(array.T, backwards, copy=copy).T
    view = None if copy else _core.try_reshape(array, shape)
    if view is None and copy is False:
        raise ValueError(f"reshape: copy is False, but strides cannot describe shape {shape}")
    return asarray(array, copy=True).reshape(shape) if view is None else view


def _in_memory_order(array: Array) -> Array:
    """NumPy's insertion sort of the axes, in which one that repeats an element has no say."""
    steps = [
        abs(step) * (extent > 1) for step, extent in zip(array.strides, array.shape, strict=True)
    ]
    axes: list[int] = []
    for axis in reversed(range(array.ndim)):
        slower = [k for k, other in enumerate(axes) if 0 < steps[axis] < steps[other]]
        axes.insert(max(slower, default=-1) + 1, axis)
    return array.transpose(axes)


def ravel(x: object, /, order: AnyOrder = "C") -> Array:
    """The elements along one axis: a view if they are contiguous, and else a copy."""
    array = asarray(x)
    if order == "K":
        array = _in_memory_order(array)
    elif not _reads_by_rows(array, order):
        array = array.T
    return (array if _core.is_contiguous(array) else array.copy()).reshape(-1)


@_host.unless_overridden
def permute_dims(x: object, /, axes: Shape | None = None) -> Array:
    """A view with the axes in this order, or else reversed."""
    return asarray(x).transpose(axes)


def matrix_transpose(x: object, /) -> Array:
    """A view with the last two axes exchanged."""
    return asarray(x).mT


def swapaxes(x: object, /, axis1: int, axis2: int) -> Array:
    """A view with two axes exchanged."""
    array = asarray(x)
    if axis1 in (axis2, axis2 - array.ndim, axis2 + array.ndim):
        return _core.moveaxis(array, axis1, axis2)
    return _core.moveaxis(array, (axis1, axis2), (axis2, axis1))


def moveaxis(x: object, source: Shape, destination: Shape) -> Array:
    """A view with some axes moved, and the others in their old order."""
    return _core.moveaxis(asarray(x), source, destination)


def expand_dims(x: object, /, axis: Shape = 0) -> Array:
    """A view with new axes of extent 1, at these places of the result."""
    return _core.expand_dims(asarray(x), axis)


def squeeze(x: object, /, axis: Shape | None = None) -> Array:
    """A view without these axes of extent 1, or without any."""
    array = asarray(x)
    return _core.squeeze(array, None if array.ndim == 0 and axis in (0, -1) else axis)


def flip(x: object, /, axis: Shape | None = None) -> Array:
    """A view that runs backwards along these axes, or along all."""
    return _core.flip(asarray(x), axis)


def flipud(x: object, /) -> Array:
    """flip along the first axis."""
    return flip(x, 0)


def fliplr(x: object, /) -> Array:
    """flip along the second axis."""
    return flip(x, 1)


def rot90(x: object, /, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Array:
    """A view turned k times, from the first axis towards the second."""
    first, second = axes
    turned = flip(x, [(), (second,), (first, second), (first,)][k % 4])
    return swapaxes(turned, first, second) if k % 2 else turned


def diagonal(x: object, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view, whose last axis runs along a diagonal of the two axes."""
    return _core.diagonal(asarray(x), offset, axis1, axis2)


def unstack(x: object, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view for each index of an axis. A vector gives scalars, as indexing it does."""
    return tuple(part[()] for part in _core.unstack(asarray(x), axis))


def _stored_as(x: Array, out: object, dtype: object) -> Array:
    return _core.store(x if dtype is None else asarray(x, dtype), out)


def concat(
    arrays: Iterable[object], /, axis: int | None = 0, out: object = None, *, dtype: object = None
) -> Array:
    """The arrays joined along an axis. With None, they are flattened first."""
    return _stored_as(_core.concat(asarrays(arrays), axis), out, dtype)


def stack(
    arrays: Iterable[object], /, axis: int = 0, out: object = None, *, dtype: object = None
) -> Array:
    """Arrays of one shape, joined along a new axis."""
    return _stored_as(_core.stack(asarrays(arrays), axis), out, dtype)


def roll(x: object, /, shift: Shape, axis: Shape | None = None) -> Array:
    """Moves elements along axes, and round their ends. With no axis, x is taken as flat."""
    return _core.roll(asarray(x), shift, axis)


def tile(x: object, /, reps: Shape) -> Array:
    """Repeats the whole of x along each axis."""
    return _core.tile(asarray(x), reps)


def _with_indices(x: object, indices: object) -> tuple[Array, Array]:
    """An array of the host's goes to its indices' device."""
    if type(x) is Array and type(indices) is Array and _core.are_on_one_device([x, indices]):
        return x, indices
    places = as_indices(indices)
    return asarray(x) if places.device.backend == "cpu" else asarrays((x, places))[0], places


def repeat(x: object, /, repeats: Any, axis: int | None = None) -> Array:
    """Repeats each element along an axis, as often as a number or an array of counts says."""
    if isinstance(repeats, int):
        array = asarray(x)
    else:
        counts = repeats if _core.is_array(repeats) else np.array(repeats, np.int64)
        array, repeats = _with_indices(x, counts)
    along = None if array.ndim == 0 and axis in (0, -1) else axis
    return (_core.repeat if isinstance(repeats, int) else _core.repeat_each)(array, repeats, along)


def pad(x: object, /, pad_width: Any, mode: Any = "constant", **options: Any) -> Array:
    """Adds elements before and after each axis.

    The modes edge, reflect, symmetric, wrap, and constant with one number as `constant_values`,
    run on the device. NumPy's other modes and options run on the host.
    """
    array = asarray(x)
    value = options.get("constant_values", 0)
    is_plain = options.keys() <= ({"constant_values"} if mode == "constant" else set())
    if mode not in _PADDINGS or not is_plain or np.ndim(value) or isinstance(pad_width, dict):
        return asarray(_host.run(np.pad, array, pad_width, mode, **options))
    widths = np.broadcast_to(np.asarray(pad_width), (array.ndim, 2)).tolist()
    return _core.pad(array, widths, mode, value)


def take(
    x: object, /, indices: object, axis: int | None = None, out: object = None, mode: Any = "raise"
) -> Array:
    """The elements at some indices of an axis. With no axis, x is taken as flat."""
    if mode == "raise":
        return _core.store(_core.take(*_with_indices(x, indices), axis), out)
    if mode not in ("wrap", "clip") or not isinstance(x, Array) or x.size == 0 or x.ndim == 0:
        return asarray(_host.run(np.take, x, indices, axis, out, mode))
    places = as_indices(indices).astype(DType.int64)
    count = x.size if axis is None else len(_core.moveaxis(x, axis, 0))
    return take(x, places % count if mode == "wrap" else places.clip(0, count - 1), axis, out)


def take_along_axis(x: object, indices: object, /, axis: int | None = -1) -> Array:
    """For each line along an axis, its elements at that line's indices."""
    if axis is None:
        x, axis = reshape(x, -1), 0
    return _core.take_along_axis(*_with_indices(x, indices), axis)


def nonzero(x: object, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not 0."""
    return tuple(_core.nonzero(asarray(x)))


def flatnonzero(x: object, /) -> Array:
    """nonzero, with x taken as flat."""
    return _core.flatnonzero(asarray(x))


def argwhere(x: object, /) -> Array:
    """A row of indices for each element that is not 0."""
    array = asarray(x)
    return stack(nonzero(array), 1) if array.ndim else argwhere(array[None])[:, :0]


def diff(
    x: object, /, n: int = 1, axis: int = -1, prepend: object = None, append: object = None
) -> Array:
    """The n-th differences along an axis, after joining `prepend` and `append` to x."""
    parts = asarrays(part for part in (prepend, x, append) if part is not None)
    if len(parts) == 1:
        return _core.diff(parts[0], n, axis)
    end = list(parts[prepend is not None].shape)
    end[axis] = 1
    joined = concat([broadcast_to(part, end) if part.ndim == 0 else part for part in parts], axis)
    return _core.diff(joined, n, axis)
