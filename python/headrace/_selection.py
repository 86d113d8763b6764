"""Selection, scatter and counting."""

import contextlib
import functools
import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from . import _core, _host
from ._core import Array
from ._creation import as_indices, asarray, asarrays

__all__ = ["bincount", "choose", "compress", "extract", "histogram", "put", "put_along_axis"]

Function = TypeVar("Function", bound=Callable[..., Any])


def _or_on_host(function: Function) -> Function:
    """NumPy takes more types and options, or refuses too. A refused call has written nothing."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not any(map(_core.overrides_numpy, args)):
            with contextlib.suppress(TypeError, NotImplementedError):
                return function(*args, **kwargs)
        return _host.run(getattr(np, function.__name__), *args, **kwargs)

    return cast(Function, call)


def is_target(x: object) -> bool:
    """Whether it is an array that a kernel should write. NumPy writes its own."""
    return _core.is_array(x) and not isinstance(x, np.ndarray)


def _target(x: object) -> Array:
    if not is_target(x):
        raise NotImplementedError
    return _core.view(x)


@_or_on_host
def compress(condition: object, a: object, axis: int | None = None, out: object = None) -> Array:
    """The slices along an axis where the condition is true. With no axis, `a` is taken as flat."""
    mask, array = asarrays((condition, a))
    return _core.store(_core.compress(mask, array, axis), out)


@_or_on_host
def extract(condition: object, arr: object) -> Array:
    """compress, with both taken as flat."""
    mask, array = asarrays((condition, arr))
    return _core.compress(mask.reshape(-1), array, None)


@_or_on_host
def choose(a: object, choices: Any, out: object = None, mode: str = "raise") -> Array:
    """Each element from the choice that `a` numbers. `mode` is raise, wrap or clip."""
    given = list(choices)
    which, *arrays = asarrays((a, *given))
    if any(map(_core.is_array, given)):
        dtype = _core.result_type(
            [x.dtype for x, own in zip(arrays, given, strict=True) if not _is_number(own)],
            list(filter(_is_number, given)),
        )
        arrays = [asarray(x, dtype) for x in arrays]
    return _core.store(_core.choose_among(which, arrays, mode), out)


def _is_number(obj: object) -> bool:
    return type(obj) in (bool, int, float, complex)


@_or_on_host
def put(a: object, ind: object, v: object, mode: str = "raise") -> None:
    """Sets places of `a`, taken as flat. The values are repeated if they are too few."""
    _core.put(_target(a), as_indices(ind), v, mode)


@_or_on_host
def put_along_axis(arr: object, indices: object, values: object, axis: int | None) -> None:
    """Sets the elements that take_along_axis would give."""
    places = as_indices(indices)
    if axis is not None:
        _core.put_along_axis(_target(arr), places, values, axis)
    elif places.ndim != 1:
        raise ValueError(
            f"put_along_axis: with no axis, indices of shape {places.shape} must be flat"
        )
    else:
        _core.put(_target(arr), places, _core.broadcast_to(asarray(values), places.shape), "raise")


@_or_on_host
def bincount(x: object, /, weights: object = None, minlength: int = 0) -> Array:
    """How often each of 0, 1, ... occurs in x, or the sum of its weights there."""
    keys, *rest = asarrays((x,) if weights is None else (x, weights))
    return _core.bincount(keys, rest[0] if rest else None, operator.index(minlength))


@_or_on_host
def histogram(
    a: object,
    bins: Any = 10,
    range: Any = None,
    density: object = None,
    weights: object = None,
) -> tuple[Array, Array]:
    """The count in each bin, and the edges. `bins` is a number of equal ones, or their edges."""
    if isinstance(bins, str):
        raise NotImplementedError
    x, *rest = asarrays((a,) if weights is None else (a, weights))
    given = rest[0] if rest else None
    if isinstance(bins, int) or np.ndim(bins) == 0:
        ends = None if range is None else list(range)
        return _core.histogram_of_equal_bins(x, operator.index(bins), ends, given, bool(density))
    return _core.histogram(x, as_indices(bins), given, bool(density))


class SelectionMethods:
    """These are copied into Array."""

    choose = choose

    def put(self, indices: object, values: object, mode: str = "raise") -> None:
        """Sets places of the array, taken as flat."""
        put(self, indices, values, mode)

    def compress(self, condition: object, axis: int | None = None, out: object = None) -> Array:
        """The slices along an axis where the condition is true."""
        return compress(condition, self, axis, out)
