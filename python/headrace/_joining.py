"""NumPy's shorthands for joining and splitting arrays."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _core
from ._core import Array
from ._creation import asarray, asarrays
from ._manipulation import concat


def _with_axes(x: Array, rank: int) -> Array:
    """A vector becomes a row, and a third axis goes last."""
    if x.ndim >= rank:
        return x
    shape = (1,) * (min(rank, 2) - x.ndim) + x.shape
    return x.reshape(shape + (1,) * (rank - len(shape)))


def _at_least(rank: int, arrays: tuple[object, ...]) -> Any:
    if len(arrays) == 1:
        return _with_axes(asarray(arrays[0]), rank)
    return tuple(_with_axes(asarray(x), rank) for x in arrays)


def atleast_1d(*arrays: object) -> Any:
    """A view of each with at least one axis."""
    return _at_least(1, arrays)


def atleast_2d(*arrays: object) -> Any:
    """A view of each with at least two axes."""
    return _at_least(2, arrays)


def atleast_3d(*arrays: object) -> Any:
    """A view of each with at least three axes."""
    return _at_least(3, arrays)


def vstack(arrays: Iterable[object], /, *, dtype: object = None) -> Array:
    """Joins along the first axis. A vector is a row."""
    return concat([_with_axes(x, 2) for x in asarrays(arrays)], 0, dtype=dtype)


def hstack(arrays: Iterable[object], /, *, dtype: object = None) -> Array:
    """Joins along the second axis, or vectors end to end."""
    parts = [_with_axes(x, 1) for x in asarrays(arrays)]
    return concat(parts, 1 if parts and parts[0].ndim > 1 else 0, dtype=dtype)


def dstack(arrays: Iterable[object], /) -> Array:
    """Joins along the third axis."""
    return concat([_with_axes(x, 3) for x in asarrays(arrays)], 2)


def column_stack(arrays: Iterable[object], /) -> Array:
    """Joins along the second axis. A vector is a column."""
    return concat([x.reshape(x.size, 1) if x.ndim < 2 else x for x in asarrays(arrays)], 1)


def append(x: object, /, values: object, axis: int | None = None) -> Array:
    """A copy of x with the values after it. With no axis, both are taken as flat."""
    return concat((x, values), axis)


def array_split(x: object, /, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views of the parts between these indices, or of so many parts, the longer ones first."""
    array = _core.moveaxis(asarray(x), axis, 0)
    cuts = np.asarray(indices_or_sections).tolist()
    if not isinstance(cuts, list):
        if cuts < 1:
            raise ValueError(f"array_split: there cannot be {cuts} parts")
        each, longer = divmod(len(array), int(cuts))
        cuts = [k * each + min(k, longer) for k in range(1, int(cuts))]
    bounds = itertools.pairwise([None, *cuts, None])
    return [_core.moveaxis(array[start:stop], 0, axis) for start, stop in bounds]


def split(x: object, /, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """array_split, where a count must give equal parts."""
    parts = array_split(x, indices_or_sections, axis)
    if np.ndim(indices_or_sections) == 0 and parts[0].shape != parts[-1].shape:
        raise ValueError(f"split: axis {axis} does not divide into {len(parts)}: use array_split")
    return parts


def vsplit(x: object, /, indices_or_sections: Any) -> list[Array]:
    """split along the first axis."""
    return split(x, indices_or_sections, 0)


def hsplit(x: object, /, indices_or_sections: Any) -> list[Array]:
    """split along the second axis, or a vector's only one."""
    array = asarray(x)
    return split(array, indices_or_sections, min(array.ndim - 1, 1))
