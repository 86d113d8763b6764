"""Activations, and their gradients."""

import math
from typing import Any

import headrace as hr

from .. import _core
from .._core import Array
from ._pointwise import pointwise, promoting
from ._registry import of_arrays
from ._types import Operand, cast, where, widened


@pointwise("sigmoid", to_real=True)
def sigmoid(x: Array) -> Array:
    return 1 / (1 + _core.exp(-x))


@pointwise("sigmoid_backward")
def _sigmoid_backward(gradient: Array, y: Array) -> Array:
    return gradient * hr.conj((1 - y) * y)


@pointwise("tanh_backward")
def _tanh_backward(gradient: Array, y: Array) -> Array:
    return gradient * hr.conj(1 - y * y)


@pointwise("threshold_backward", widens=False)
def _threshold_backward(gradient: Array, x: Array, threshold: Any) -> Array:
    return where(x <= threshold, 0, gradient)


@pointwise("hardtanh_backward", widens=False)
def _hardtanh_backward(gradient: Array, x: Array, low: Any, high: Any) -> Array:
    return where((x <= low) | (x >= high), 0, gradient)


@pointwise("leaky_relu")
def _leaky_relu(x: Array, slope: float = 0.01) -> Array:
    return where(x > 0, x, x * slope)


@pointwise("leaky_relu_backward")
def _leaky_relu_backward(gradient: Array, x: Array, slope: float, is_result: bool) -> Array:
    if is_result and slope < 0:
        raise ValueError("with a negative slope, the forward pass must not be in place")
    return where(x > 0, gradient, gradient * slope)


@pointwise("silu")
def _silu(x: Array) -> Array:
    return x / (1 + _core.exp(-x))


@pointwise("silu_backward")
def _silu_backward(gradient: Array, x: Array) -> Array:
    gate = sigmoid(x)
    return gradient * gate * (1 + x * (1 - gate))


@pointwise("hardsigmoid")
def _hardsigmoid(x: Array) -> Array:
    return _core.clip(x + 3, 0, 6, None) * (1 / 6)


@pointwise("hardsigmoid_backward")
def _hardsigmoid_backward(gradient: Array, x: Array) -> Array:
    return where(abs(x) < 3, gradient * (1 / 6), 0)


@pointwise("hardswish")
def _hardswish(x: Array) -> Array:
    return x * _hardsigmoid(x)


@pointwise("hardswish_backward")
def _hardswish_backward(gradient: Array, x: Array) -> Array:
    return where(x <= -3, 0, where(x < 3, gradient * (x * (1 / 3) + 0.5), gradient))


_GELU_SLOPE = math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715


def _gelu_gate(x: Array, approximate: str) -> Array:
    """The normal distribution function, less a half, times two."""
    if approximate not in ("none", "tanh"):
        raise ValueError(f"approximate = {approximate!r} is neither 'none' nor 'tanh'")
    if approximate == "none":
        return _core.erf(x * math.sqrt(0.5))
    return _core.tanh(_GELU_SLOPE * (x + _GELU_CUBIC * x**3))


@pointwise("gelu")
def _gelu(x: Array, approximate: str = "none") -> Array:
    return 0.5 * x * (1 + _gelu_gate(x, approximate))


@pointwise("gelu_backward")
def _gelu_backward(gradient: Array, x: Array, approximate: str = "none") -> Array:
    gate = _gelu_gate(x, approximate)
    if approximate == "none":
        slope = _GELU_SLOPE * _core.exp(-0.5 * x * x)
    else:
        slope = (1 - gate * gate) * _GELU_SLOPE * (1 + 3 * _GELU_CUBIC * x * x)
    return gradient * (0.5 * (1 + gate + x * slope))


@pointwise("threshold", widens=False)
def _threshold(x: Array, threshold: Any, value: Any) -> Array:
    return where(x <= threshold, value, x)


@pointwise("elu")
def _elu(x: Array, alpha: Any = 1, scale: Any = 1, input_scale: Any = 1) -> Array:
    return where(x > 0, x * scale, _core.expm1(x * input_scale) * (alpha * scale))


@of_arrays("elu_backward", keeps_order=True)
def _elu_backward(
    gradient: Array, alpha: Any, scale: Any, input_scale: Any, is_result: bool, x: Array
) -> Operand:
    if is_result and alpha < 0:
        raise ValueError("with a negative slope, the forward pass must not be in place")
    wide, depth = widened(x), alpha * scale
    slope = wide + depth if is_result else _core.exp(wide * input_scale) * depth
    return cast(widened(gradient) * where(x <= 0, slope * input_scale, scale), gradient.dtype)


@pointwise("softplus")
def _softplus(x: Array, beta: Any = 1, threshold: Any = 20) -> Array:
    return where(x * beta > threshold, x, _core.log1p(_core.exp(x * beta)) / beta)


@pointwise("softplus_backward")
def _softplus_backward(gradient: Array, x: Array, beta: Any, threshold: Any) -> Array:
    return where(x * beta > threshold, gradient, gradient * sigmoid(x * beta))


@pointwise("mish")
def _mish(x: Array) -> Array:
    return x * _core.tanh(_softplus(x))


@pointwise("mish_backward")
def _mish_backward(gradient: Array, x: Array) -> Array:
    gate = _core.tanh(_softplus(x))
    return gradient * (gate + x * sigmoid(x) * (1 - gate * gate))


@pointwise("hardshrink_backward", "softshrink_backward", widens=False)
def _shrink_backward(gradient: Array, x: Array, bound: Any) -> Array:
    return where(abs(x) <= bound, 0, gradient)


_log_sigmoid = promoting(lambda x: hr.minimum(x, 0) - _core.log1p(_core.exp(-abs(x))))
_log_sigmoid_backward = promoting(lambda gradient, x: gradient * sigmoid(-x))
# The other result is a buffer that only the CPU's kernels need.
of_arrays("log_sigmoid_forward")(lambda x: (_log_sigmoid(x), _core.full(x.device, x.dtype, 0, 0)))
of_arrays("log_sigmoid_backward")(lambda gradient, x, buffer: _log_sigmoid_backward(gradient, x))
