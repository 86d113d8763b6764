"""Array's methods that only call a function, or that make Python's own objects."""

import contextlib
import math
import sys
import types
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from . import (
    _core,
    _creation,
    _dispatch,
    _elementwise,
    _host,
    _manipulation,
    _products,
    _selection,
    _sorting,
    _statistics,
    _stored,
)
from ._core import Array, DType
from ._inspection import API_VERSIONS
from ._types import AnyOrder


class Flags(NamedTuple):
    """Those of NumPy's flags that have a meaning here."""

    c_contiguous: bool
    f_contiguous: bool
    writeable: bool

    def __getitem__(self, name: Any) -> Any:
        return getattr(self, name.lower())


class ArrayMethods(_selection.SelectionMethods, _sorting.SortingMethods):
    """These are copied into Array."""

    astype = _creation.astype
    clip = _elementwise.clip
    cumprod = _statistics.cumprod
    cumsum = _statistics.cumsum
    diagonal = _manipulation.diagonal
    dot = _products.dot
    nonzero = _manipulation.nonzero
    ravel = _manipulation.ravel
    repeat = _manipulation.repeat
    round = _elementwise.round
    squeeze = _manipulation.squeeze
    swapaxes = _manipulation.swapaxes
    take = _manipulation.take
    trace = _statistics.trace

    tobytes = _host.method("tobytes")
    tofile = _host.method("tofile")

    def conj(self: Any) -> Any:
        """The complex conjugate, or a real array itself."""
        return _core.conj(self) if self.dtype.kind == "c" else self

    conjugate = conj

    def copy(self: Any, order: AnyOrder = "C") -> Array:
        """A new array with the same elements."""
        return _creation.astype(self, self.dtype, None if order == "C" else order)

    def fill(self: Any, value: object) -> None:
        """Sets every element."""
        self[...] = value

    def flatten(self: Any, order: Any = "C") -> Array:
        """A copy with one axis."""
        return _creation.asarray(self.ravel(order), copy=True)

    def is_integer(self: Any) -> bool:
        """Whether the only element is a whole number."""
        return float(self).is_integer()

    def to_device(self: Any, device: object, *, stream: object = None) -> Array:
        """A copy, unless it is there already. `stream` is a Queue, or what Queue.borrow takes."""
        return _core.to_device(self, device, stream)

    def tolist(self: Any) -> Any:
        """The elements, as nested lists of Python's numbers."""
        return self.numpy().tolist()

    def view(self: Any, dtype: object = None) -> Any:
        """The same elements. As another type, a read-only copy unless NumPy shares them."""
        if dtype is None or self.dtype == dtype:
            return self[...]
        if not hasattr(self.dtype, "dtype") or (
            isinstance(dtype, DType) and not hasattr(dtype, "dtype")
        ):
            return _core.bits_as(self, _core.to_dtype(dtype))
        if self.device.backend != "cpu":
            with contextlib.suppress(TypeError):  # NumPy has more types
                return _core.bits_as(self, _core.to_dtype(dtype))
        return _host.call_method(self, "view", dtype)

    @property
    def flags(self: Any) -> Flags:
        return Flags(_core.is_contiguous(self), _core.is_contiguous(self.T), not self.readonly)

    @property
    def flat(self: Any) -> Array:
        """The elements along one axis: a view, or else a read-only copy."""
        view = _core.try_reshape(self, -1)
        return _core.broadcast_to(self.reshape(-1), self.size) if view is None else view

    @flat.setter
    def flat(self: Any, values: object) -> None:
        _host.run(setattr, self, "flat", values)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> types.ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"api_version = {api_version!r} is not one of {API_VERSIONS}")
        return sys.modules["headrace"]

    def __dlpack__(
        self: Any,
        /,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return _core.export_array(self, stream, max_version, dl_device, copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
        return _dispatch.call_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(
        self, function: Callable[..., Any], kinds: Collection[type], args: Any, kwargs: Any, /
    ) -> Any:
        return _dispatch.call_function(function, kinds, args, kwargs)

    @classmethod
    def __class_getitem__(cls, parameters: Any) -> types.GenericAlias:
        return types.GenericAlias(cls, parameters)

    def __contains__(self: Any, value: object) -> bool:
        matches = self == value
        return isinstance(matches, Array) and bool(matches.any())

    def __iter__(self: Any) -> Iterator[Array]:
        return (self[k] for k in range(len(self)))

    def __reversed__(self: Any) -> Iterator[Array]:
        return iter(self[::-1])

    def __hash__(self: Any) -> int:
        if not _core.is_scalar(self):
            raise TypeError("unhashable type: 'Array'")
        return hash(self.item())

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return _stored.reduce_array(self)

    def __round__(self: Any, digits: int | None = None) -> Any:
        return round(self.item()) if digits is None else self.round(digits)

    def __trunc__(self: Any) -> int:
        return int(self)

    def __floor__(self: Any) -> int:
        return int(math.floor(self.item()))  # noqa: RUF046

    def __ceil__(self: Any) -> int:
        return int(math.ceil(self.item()))  # noqa: RUF046

    def __format__(self: Any, spec: str) -> str:
        return format(self.numpy()[()], spec)

    def __str__(self: Any) -> str:
        return str(self.numpy())

    def __repr__(self: Any) -> str:
        values = np.array2string(self.numpy(), separator=", ", prefix="Array(")
        return f"Array({values}, dtype={self.dtype.name}, device='{self.device}')"


def copy_methods(source: type, target: type) -> None:
    """The extension's classes cannot inherit from one of Python's. Only the stub says so."""
    for owner in source.__mro__[:-1]:
        for name, method in vars(owner).items():
            if callable(method) or isinstance(method, property | classmethod):
                setattr(target, name, method)
