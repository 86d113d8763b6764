"""Element-wise operators."""

import math
import operator
from collections.abc import Callable
from typing import Any

import headrace as hr

from .. import _core
from .._core import Array, DType
from ._memory import converted
from ._registry import Decorated, Function, of_arrays
from ._types import (
    COMPLEXES,
    INEXACT,
    WIDER,
    Operand,
    cast,
    dtype_of,
    require_one_type,
    result_type,
    where,
    wrapped,
)


def promoting(function: Function, to_real: bool = False, widens: bool = True) -> Function:
    """Gives the function its operands in the type that PyTorch computes in."""

    def call(*args: Operand, **options: Any) -> Any:
        if _core.need_no_promotion(args):
            return function(*args, **options)
        dtype = result_type(args)
        if to_real and dtype not in INEXACT:
            dtype = dtype_of(None)
        wide = WIDER.get(dtype, dtype) if widens else dtype
        result: Array = function(
            *[cast(x, wide) if type(x) is Array else wrapped(x, wide) for x in args], **options
        )
        return result if wide is dtype or result.dtype is not wide else cast(result, dtype)

    return call


def pointwise(
    *names: str, to_real: bool = False, widens: bool = True
) -> Callable[[Decorated], Decorated]:
    def decorate(function: Decorated) -> Decorated:
        of_arrays(*names, keeps_order=True)(promoting(function, to_real, widens))
        return function

    return decorate


def _rounding(function: Function) -> Function:
    return lambda x: function(x) if x.dtype in INEXACT else x


_OF_REALS: dict[str, Function] = {
    **{
        name: getattr(_core, name)
        for name in "acos acosh angle asin asinh atan atan2 atanh copysign cos cosh digamma erf "
        "erfc erfinv exp exp2 expm1 hypot log log10 log1p log2 reciprocal sin sinh sqrt "
        "tan tanh xlogy".split()
    },
    "lgamma": lambda x: where(x == -math.inf, math.inf, _core.gammaln(x)),
    "rsqrt": lambda x: 1 / _core.sqrt(x),
    "special_entr": _core.entr,
    "special_ndtri": _core.ndtri,
}
_OF_ANY: dict[str, Function] = {
    "floor_divide": _core.floor_divide,
    "fmod": _core.fmod,
    "mul": operator.mul,
    "remainder": _core.remainder,
}
# These are exact in any type.
_EXACT: dict[str, Function] = {
    **{
        name: getattr(_core, name)
        for name in "abs bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor "
        "fmax fmin isinf isnan maximum minimum nextafter signbit".split()
    },
    **{name: getattr(operator, name) for name in "eq ge gt le lt ne neg".split()},
    **{name: _rounding(getattr(_core, name)) for name in ("ceil", "floor", "trunc")},
    "__lshift__": operator.lshift,
    "__rshift__": operator.rshift,
    "bitwise_not": operator.invert,
    "clamp_max": _core.minimum,
    "clamp_min": _core.maximum,
    "conj_physical": _core.conj,
    "relu": lambda x: _core.maximum(x, 0),
}
for _name, _function in _OF_REALS.items():
    pointwise(_name, to_real=True)(_function)
for _name, _function in _OF_ANY.items():
    pointwise(_name)(_function)
for _name, _function in _EXACT.items():
    pointwise(_name, widens=False)(_function)
for _name in "logical_and", "logical_not", "logical_or", "logical_xor":
    of_arrays(_name, keeps_order=True)(getattr(_core, _name))


def _scaled(x: Operand, factor: Operand) -> Operand:
    if type(factor) is not Array and factor == 1:
        return x
    return x * (wrapped(factor, x.dtype) if type(x) is Array else factor)


@pointwise("add")
def _add(a: Operand, b: Operand, alpha: Any = 1) -> Operand:
    return a + _scaled(b, alpha)


@pointwise("sub")
def _subtract(a: Operand, b: Operand, alpha: Any = 1) -> Operand:
    return a - _scaled(b, alpha)


@pointwise("rsub")
def _subtract_from(a: Operand, b: Operand, alpha: Any = 1) -> Operand:
    return b - _scaled(a, alpha)


def _truncated_quotient(a: Operand, b: Operand) -> Array:
    is_real = result_type((a, b)) in INEXACT
    return _core.trunc(a / b) if is_real else _core.floor_divide(a - _core.fmod(a, b), b)


_DIVISIONS = {
    None: promoting(operator.truediv, to_real=True),
    "floor": promoting(operator.floordiv),
    "trunc": promoting(_truncated_quotient),
}


@of_arrays("div", keeps_order=True)
def _divide(a: Operand, b: Operand, rounding_mode: str | None = None) -> Operand:
    if rounding_mode not in _DIVISIONS:
        raise ValueError(f"rounding_mode = {rounding_mode!r} is not None, 'trunc' or 'floor'")
    return _DIVISIONS[rounding_mode](a, b)


@pointwise("pow")
def _power(x: Operand, exponent: Operand) -> Array:
    is_root = type(exponent) is float and exponent == -0.5
    return 1 / _core.sqrt(x) if is_root else _core.pow(x, exponent)


@pointwise("logaddexp", to_real=True)
def _log_of_sum(a: Operand, b: Operand) -> Array:
    if any(type(x) is Array and x.dtype in COMPLEXES for x in (a, b)):
        raise NotImplementedError("the device headrace has no logaddexp of complex numbers")
    return _core.logaddexp(a, b)


@pointwise("addcmul")
def _add_product(x: Array, a: Operand, b: Operand, value: Any = 1) -> Operand:
    return x + _scaled(a, value) * b


@pointwise("addcdiv")
def _add_quotient(x: Array, a: Operand, b: Operand, value: Any = 1) -> Operand:
    return x + _scaled(a, value) / b


@pointwise("lerp")
def lerp(start: Array, end: Operand, weight: Operand) -> Operand:
    """From the nearer end, so that both ends are exact."""
    step = end - start
    if type(weight) is Array:
        return where(abs(weight) < 0.5, start + step * weight, end - step * (1 - weight))
    return start + step * weight if abs(weight) < 0.5 else end - step * (1 - weight)


@pointwise("clamp", widens=False)
def _clamp(x: Array, low: Operand = None, high: Operand = None) -> Array:
    if low is None and high is None:
        raise ValueError("at least one of 'min' or 'max' must not be None")
    return _core.clip(x, low, high, None)


@of_arrays("hardtanh", keeps_order=True)
def _hardtanh(x: Array, low: Any = -1, high: Any = 1) -> Array:
    is_real = x.dtype in INEXACT
    return _core.clip(x, low if is_real else int(low), high if is_real else int(high), None)


@pointwise("round")
def _round(x: Array, decimals: int = 0) -> Array:
    if decimals == 0 or x.dtype not in INEXACT:
        return _core.rint(x) if x.dtype in INEXACT else x
    scale = 10.0 ** abs(decimals)
    return _core.rint(x * scale) / scale if decimals > 0 else _core.rint(x / scale) * scale


@pointwise("sign", "sgn")
def _sign(x: Array) -> Operand:
    """Unlike NumPy's, it is 0 for a NaN."""
    if x.dtype in COMPLEXES:
        return _core.sign(x)
    return x if x.dtype is DType.bool else cast(x > 0, x.dtype) - cast(x < 0, x.dtype)


@of_arrays("where.self", keeps_order=True)
def _where(condition: Operand, a: Operand, b: Operand) -> Operand:
    dtype = result_type((a, b))
    return cast(where(condition, cast(a, dtype), cast(b, dtype)), dtype)


@of_arrays("masked_fill", keeps_order=True)
def _masked_fill(x: Array, mask: Operand, value: Operand) -> Array:
    if type(mask) is Array and mask.dtype is not DType.bool:
        raise TypeError(f"the mask must have bools, not {mask.dtype}")
    if type(value) is Array and value.dtype in COMPLEXES and x.dtype not in COMPLEXES:
        raise TypeError(f"a complex value cannot be converted to {x.dtype}")
    return where(mask, _core.full(x.device, x.dtype, (), converted(value, x.dtype)), x)


@of_arrays("complex", keeps_order=True)
def _complex(real: Array, imaginary: Array) -> Array:
    require_one_type(real, imaginary)
    # Unlike real + 1j * imaginary, this keeps infinities apart.
    parts = hr.stack(hr.broadcast_arrays(real, imaginary), axis=-1)
    return _core.storage_as(parts, result_type((real, 1j))).reshape(parts.shape[:-1])


@of_arrays("polar", keeps_order=True)
def _polar(size: Array, angle: Array) -> Array:
    return _complex(size * _core.cos(angle), size * _core.sin(angle))


@of_arrays("nan_to_num", keeps_order=True)
def _nan_to_num(x: Array, nan: Any = None, high: Any = None, low: Any = None) -> Array:
    if x.dtype in COMPLEXES:
        return _complex(*(_nan_to_num(part, nan, high, low) for part in (x.real, x.imag)))
    if x.dtype not in INEXACT:
        return x
    largest = float(hr.finfo(x.dtype).max)
    high, low = largest if high is None else high, -largest if low is None else low
    return where(x != x, nan or 0, where(x == math.inf, high, where(x == -math.inf, low, x)))
