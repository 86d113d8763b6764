"""What is known of element types, and what makes a DType serve as NumPy's scalar type and dtype."""

import math
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._core import Array, DType, to_dtype
from ._creation import asarray


class FloatInfo(NamedTuple):
    """finfo of a type that NumPy lacks."""

    dtype: DType
    bits: int
    nmant: int
    eps: float
    min: float
    max: float
    smallest_normal: float
    tiny: float


# The bits of the fraction, the smallest normal exponent, and the largest value.
_NARROW_REALS = {
    DType.bfloat16: (7, -126, math.ldexp(2 - 2**-7, 127)),
    DType.tensorfloat32: (10, -126, math.ldexp(2 - 2**-10, 127)),
    DType.float8_e4m3fn: (3, -6, 448.0),
    DType.float8_e5m2: (2, -14, 57344.0),
}

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def _dtype_of(obj: object) -> DType:
    if isinstance(obj, Array):
        return obj.dtype
    if type(obj) is not DType and (_core.is_array(obj) or isinstance(obj, np.generic)):
        obj = obj.dtype  # type: ignore[attr-defined]
    return to_dtype(obj)


def finfo(type: object, /) -> Any:
    """The limits of a real or complex type, or an array's. For NumPy's types it is NumPy's."""
    dtype = _dtype_of(type.__class__ if isinstance(type, float | complex) else type)
    if dtype not in _NARROW_REALS:
        return np.finfo(dtype.dtype)
    fraction, exponent, top = _NARROW_REALS[dtype]
    tiny = 2.0**exponent
    return FloatInfo(dtype, 8 * dtype.itemsize, fraction, 2.0**-fraction, -top, top, tiny, tiny)


def iinfo(type: object, /) -> Any:
    """The limits of an integer type, or an array's."""
    return np.iinfo(_dtype_of(int if isinstance(type, int) else type).dtype)


def isdtype(dtype: object, kind: object) -> bool:
    """Whether it is this type, of this kind (such as 'real floating'), or any of a tuple."""
    if isinstance(kind, tuple):
        return any([isdtype(dtype, each) for each in kind])
    if not isinstance(kind, str):
        return to_dtype(dtype) is to_dtype(kind)
    if kind not in _KINDS:
        raise ValueError(f"isdtype: kind = {kind!r} is not one of {', '.join(map(repr, _KINDS))}")
    return to_dtype(dtype).kind in _KINDS[kind]


def issubdtype(dtype: Any, kind: Any, /) -> bool:
    """NumPy's. The reals that it lacks count as `floating`."""
    if isinstance(dtype, DType) and dtype in _NARROW_REALS:
        return dtype is kind or (isinstance(kind, type) and issubclass(np.floating, kind))
    if isinstance(kind, DType) and kind in _NARROW_REALS:
        return False
    return np.issubdtype(dtype.dtype if type(dtype) is DType else dtype, kind)


def result_type(*arrays_and_dtypes: object) -> DType:
    """The type of arithmetic on these arrays, types and numbers."""
    weak = (bool, int, float, complex)
    return _core.result_type(
        [_dtype_of(each) for each in arrays_and_dtypes if type(each) not in weak],
        [each for each in arrays_and_dtypes if type(each) in weak],
    )


def can_cast(from_: object, to: object, /, casting: Any = "safe") -> bool:
    """Whether promotion takes the first type to the second. `casting` is as in NumPy."""
    if casting != "safe":
        return np.can_cast(_dtype_of(from_).dtype, to_dtype(to).dtype, casting)
    wanted = to_dtype(to)
    return _core.result_type([_dtype_of(from_), wanted], []) is wanted


class _Kind(type):
    """Makes an abstract class of NumPy's, such as `integer`, cover our scalars and types too."""

    def __instancecheck__(cls, value: Any) -> bool:
        return issubclass(value.dtype if _core.is_scalar(value) else type(value), cls)

    def __subclasscheck__(cls, other: Any) -> bool:
        kind = cls.__bases__[0]
        return issubdtype(other, kind) if isinstance(other, DType) else issubclass(other, kind)


def _kind(abstract: type) -> Any:
    return _Kind(
        abstract.__name__, (abstract,), {"__doc__": abstract.__doc__, "__module__": "headrace"}
    )


generic = _kind(np.generic)
number = _kind(np.number)
integer = _kind(np.integer)
signedinteger = _kind(np.signedinteger)
unsignedinteger = _kind(np.unsignedinteger)
inexact = _kind(np.inexact)
floating = _kind(np.floating)
complexfloating = _kind(np.complexfloating)


class DTypeMethods:
    """These are copied into DType."""

    def __call__(self: Any, value: Any = 0) -> Any:
        """A number of this type, which unlike Python's is not weak; or an array converted to it."""
        if isinstance(value, Array | list | tuple | np.ndarray) or not hasattr(self, "dtype"):
            made = asarray(value, self)
            return made[()] if made.ndim == 0 else made
        return self.dtype.type(value)

    def __instancecheck__(self, value: object) -> bool:
        is_scalar = _core.is_scalar(value) or isinstance(value, np.generic)
        return is_scalar and self == value.dtype  # type: ignore[attr-defined]

    def __getattr__(self, name: str) -> Any:
        if name not in ("byteorder", "char", "hasobject", "isnative", "names", "num", "str"):
            raise AttributeError(f"a DType has no attribute {name!r}")
        return getattr(self.dtype, name)

    def __str__(self: Any) -> str:
        return str(self.name)

    def __repr__(self: Any) -> str:
        return f"headrace.{self.name}"

    @property
    def type(self: Any) -> Any:
        """What makes a scalar of it."""
        return self.dtype.type if hasattr(self, "dtype") else self
