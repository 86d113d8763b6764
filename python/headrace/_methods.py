"""Array's methods that only call a function, or that make Python's own objects."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import _core, _creation, _elementwise, _manipulation, _products, _stored
from ._core import Array


def _repr(self: Array) -> str:
    values = np.array2string(self.numpy(), separator=", ", prefix="Array(")
    return f"Array({values}, dtype={self.dtype.name}, device='{self.device}')"


def _iterate(self: Array) -> Iterator[Array]:
    return (self[k] for k in range(len(self)))


def _contains(self: Array, value: object) -> bool:
    matches = self == value
    return isinstance(matches, Array) and bool(matches.any())


def _tolist(self: Array) -> Any:
    """The elements, as nested lists of Python's numbers."""
    return self.numpy().tolist()


_METHODS: dict[str, Callable[..., Any]] = {
    "__contains__": _contains,
    "__copy__": _creation.copy,
    "__deepcopy__": lambda self, memo: _creation.copy(self),
    "__format__": lambda self, spec: format(self.numpy()[()], spec),
    "__iter__": _iterate,
    "__reduce__": _stored.reduce_array,
    "__repr__": _repr,
    "__round__": lambda self, digits=None: round(self.item(), digits),
    "__str__": lambda self: str(self.numpy()),
    "astype": _creation.astype,
    "clip": _elementwise.clip,
    "conj": lambda self: _core.conj(self),
    "copy": _creation.copy,
    "diagonal": _manipulation.diagonal,
    "dot": _products.dot,
    "nonzero": _manipulation.nonzero,
    "repeat": _manipulation.repeat,
    "round": _elementwise.round,
    "squeeze": _manipulation.squeeze,
    "take": _manipulation.take,
    "tolist": _tolist,
}


def add_to_array() -> None:
    for name, method in _METHODS.items():
        setattr(Array, name, method)
