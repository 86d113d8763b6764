"""What a program asks about arrays and about the package. None of it looks at a value."""

import math
from typing import Any

import numpy as np

from . import _core
from ._core import Array, Device, DType
from ._creation import asarray
from ._dtypes import isdtype
from ._types import DeviceLike, default_dtype

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_STANDARD_TYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64
    complex64 complex128"""


class NamespaceInfo:
    """The Array API's inspection functions."""

    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _core.max_rank,
        }

    def default_device(self) -> Device:
        return Device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(_core.devices())

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        return {
            "real floating": default_dtype(Device(device)),
            "complex floating": default_dtype(Device(device), 1j),
            "integral": DType.int64,
            "indexing": DType.int64,
        }

    def dtypes(self, *, device: DeviceLike = None, kind: object = None) -> dict[str, DType]:
        return {
            name: DType[name]
            for name in _STANDARD_TYPES.split()
            if Device(device).supports(DType[name]) and (kind is None or isdtype(name, kind))
        }


def shape(x: Any, /) -> tuple[int, ...]:
    """The extents of an array, or of nested sequences."""
    return tuple(x.shape) if _core.is_array(x) else np.shape(x)


def ndim(x: object, /) -> int:
    """How many axes it has."""
    return len(shape(x))


def size(x: object, /, axis: int | None = None) -> int:
    """How many elements it has, in all or along an axis."""
    return math.prod(shape(x)) if axis is None else shape(x)[axis]


def isscalar(x: object, /) -> bool:
    """Whether it is a number, or a result that would be one in NumPy, such as x.sum() or x[0]."""
    return _core.is_scalar(x) if isinstance(x, Array) else np.isscalar(x)


def iscomplexobj(x: object, /) -> bool:
    """Whether its type is complex."""
    return asarray(x).dtype.kind == "c"


def isrealobj(x: object, /) -> bool:
    """Whether its type is not complex."""
    return not iscomplexobj(x)
