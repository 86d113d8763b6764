"""Runs NumPy's own functions, for what has no kernel.

NumPy shares an array on the CPU and gets a copy of any other. What it writes to a copy is written
back, and a view of a copy is read-only, so no write is lost.
"""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np

from . import _core
from ._core import Array, Device, to_dtype

Function = TypeVar("Function", bound=Callable[..., Any])

# A copy has other addresses and strides than its array.
_NEED_THE_MEMORY = {"as_strided", "byte_bounds", "may_share_memory", "shares_memory"}


def _map_nested(function: Callable[[Any], Any], obj: Any) -> Any:
    if type(obj) in (list, tuple):
        return type(obj)(_map_nested(function, item) for item in obj)
    if isinstance(obj, tuple) and hasattr(obj, "_make"):
        return obj._make(_map_nested(function, item) for item in obj)
    if type(obj) is dict:
        return {key: _map_nested(function, item) for key, item in obj.items()}
    if type(obj) is slice:
        return slice(function(obj.start), function(obj.stop), function(obj.step))
    return function(obj)


class _Call:
    """The arrays of one call, and what NumPy was given for each."""

    def __init__(self) -> None:
        self.device: Device | None = None
        self.shared: list[tuple[Any, Any]] = []
        self.copies: list[tuple[Array, Any, bytes]] = []

    def to_numpy(self, obj: Any) -> Any:
        if isinstance(obj, np.ndarray):
            self.shared.append((obj, obj))
        if not isinstance(obj, Array):
            return obj
        if self.device is None or self.device.backend == "cpu":
            self.device = obj.device
        host = obj.numpy()
        if _core.is_scalar(obj):
            return host[()]
        if obj.device.backend == "cpu" and host.itemsize == obj.itemsize:
            self.shared.append((obj, host))
        else:
            if obj.readonly:
                host.flags.writeable = False
            self.copies.append((obj, host, host.tobytes()))
        return host

    def write_back(self) -> None:
        for array, host, before in self.copies:
            if host.tobytes() != before:
                array[...] = host

    def from_numpy(self, result: Any) -> Any:
        for given, host, *_ in (*self.shared, *self.copies):
            if result is host:
                return given
        if type(result) is not np.ndarray or result.ndim > _core.max_rank:
            return result
        if result.dtype.char not in "?bhilqBHILQefdFD" or not is_shareable(result):
            return result
        array = _core.view(result)
        if isinstance(result.base, memoryview) or any(
            np.may_share_memory(result, host) for _, host in self.shared
        ):
            return array
        device = Device(self.device)
        if not device.supports(to_dtype(result.dtype)):
            return result
        array = _core.copy_of(array, array.dtype, device)
        if any(np.may_share_memory(result, host) for _, host, _ in self.copies):
            return _core.broadcast_to(array, array.shape)
        return array


def is_shareable(host: np.ndarray[Any, Any]) -> bool:
    """Whether DLPack can describe it."""
    return (
        host.dtype.isnative
        and host.flags.aligned
        and all(stride % host.itemsize == 0 for stride in host.strides)
    )


def run(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Arrays among the results go to the device of the arguments."""
    call = _Call()
    args, kwargs = _map_nested(call.to_numpy, (args, kwargs))
    if call.copies and (name := getattr(function, "__name__", "")) in _NEED_THE_MEMORY:
        raise NotImplementedError(f"{name}: NumPy cannot see the memory of an array on a device")
    if call.shared:  # inside `fused`, pending work may still have to read what NumPy writes
        _core.evaluate([])
    result = function(*args, **kwargs)
    call.write_back()
    return _map_nested(call.from_numpy, result)


def call_method(x: Array, name: str, /, *args: Any, **kwargs: Any) -> Any:
    """One of ndarray's methods."""
    return run(lambda host, *a, **k: getattr(host, name)(*a, **k), x, *args, **kwargs)


def method(name: str) -> Callable[..., Any]:
    def call(self: Array, /, *args: Any, **kwargs: Any) -> Any:
        """NumPy's, on the host."""
        return call_method(self, name, *args, **kwargs)

    return call


def call_function(name: str, args: Iterable[Any], keywords: dict[str, Any]) -> Any:
    """NumPy's function of this name. Keywords that are None are left out."""
    given = {key: value for key, value in keywords.items() if value is not None}
    return run(getattr(np, name), *args, **given)


class Forwarded:
    """A function, module or index object of NumPy's, which takes and gives Arrays."""

    def __init__(self, original: Any) -> None:
        self.__wrapped__ = original
        self.__doc__ = original.__doc__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return run(self.__wrapped__, *args, **kwargs)

    def __getitem__(self, key: object) -> Any:
        return run(self.__wrapped__.__getitem__, key)

    def __getattr__(self, name: str) -> Any:
        return forward(object.__getattribute__(self, "__wrapped__"), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Forwarded, (self.__wrapped__,)

    def __repr__(self) -> str:
        return f"<{self.__wrapped__!r}, on the host>"


def forward(owner: object, name: str) -> Any:
    """An attribute of NumPy's. Classes and constants are given as they are."""
    if name.startswith("_") and name != "__name__":
        raise AttributeError(f"headrace has no attribute {name!r}")
    found = getattr(owner, name)
    if isinstance(found, type):
        return found
    if callable(found) or inspect.ismodule(found) or name in ("c_", "r_", "mgrid", "ogrid"):
        return Forwarded(found)
    return found


def unless_overridden(function: Function) -> Function:
    """Leaves the call to NumPy if its first argument has its own meaning for it, as in pandas."""

    @functools.wraps(function)
    def call(x: object, /, *args: Any, **kwargs: Any) -> Any:
        if type(x) is not Array and _core.overrides_numpy(x):
            return run(getattr(np, function.__name__), x, *args, **kwargs)
        return function(x, *args, **kwargs)

    return cast(Function, call)


def _is_numpys(x: object) -> bool:
    return type(x) is not Array and (
        _core.overrides_numpy(x) or (isinstance(x, np.ndarray) and x.ndim > _core.max_rank)
    )


def else_on_host(function: Function) -> Function:
    """Leaves to NumPy what has no kernel, such as strings and records. It refuses the rest."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not any(map(_is_numpys, args[:2])):
            try:
                return function(*args, **kwargs)
            except (TypeError, NotImplementedError, OverflowError, BufferError):
                pass
        return run(getattr(np, function.__name__), *args, **kwargs)

    return cast(Function, call)


def leave_to_numpy(*options: object) -> None:
    """Inside else_on_host, if any is given."""
    for option in options:
        if option is not None:
            raise NotImplementedError
