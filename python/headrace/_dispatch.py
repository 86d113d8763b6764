"""NumPy's functions, when they are given an Array: ours of the same name, or else on the host."""

import contextlib
import sys
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from . import _host, special
from ._core import Array

_MODULES = {"numpy": "headrace", "numpy.linalg": "headrace.linalg"}


def _own_function(module: str, name: str) -> Any:
    return vars(sys.modules[_MODULES[module]]).get(name) if module in _MODULES else None


def _run(own: Any, numpys: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    if own is not None:
        # A refused call has written nothing. NumPy takes more keywords and types, or refuses too.
        with contextlib.suppress(TypeError, NotImplementedError):
            return own(*args, **kwargs)
    return _host.run(numpys, *args, **kwargs)


def _overrides_ufuncs(obj: object) -> bool:
    return hasattr(obj, "__array_ufunc__") and not isinstance(obj, Array | np.ndarray)


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Any, kwargs: dict[str, Any]) -> Any:
    if any(map(_overrides_ufuncs, (*inputs, *kwargs.get("out", ())))):
        return NotImplemented
    # NumPy's scalars arrive as arrays of no axes, and reading its memory could not be deferred.
    if method == "__call__":
        inputs = [x[()] if type(x) is np.ndarray and x.ndim == 0 else x for x in inputs]
    # SciPy's functions share some of NumPy's names.
    name = ufunc.__name__
    own = _own_function("numpy", name) if vars(np).get(name) is ufunc else None
    if name in special.__all__ and getattr(sys.modules.get("scipy.special"), name, None) is ufunc:
        own = getattr(special, name)
    own = own if method == "__call__" else getattr(own, method, None)
    return _run(own, getattr(ufunc, method), inputs, kwargs)


def call_function(
    function: Callable[..., Any], types: Collection[type], args: Any, kwargs: dict[str, Any]
) -> Any:
    if not all(issubclass(each, Array | np.ndarray) for each in types):
        return NotImplemented
    own = _own_function(function.__module__, function.__name__)
    # Unwrapped, it does not come back here for an Array in a container that run() cannot open.
    return _run(own, getattr(function, "__wrapped__", function), args, kwargs)
