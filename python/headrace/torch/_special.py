"""Special functions that are short series."""

import functools
import math
from typing import Any

import headrace as hr

from .. import _core
from .._core import Array
from ._pointwise import pointwise, promoting
from ._registry import in_place, of_arrays
from ._types import Operand, where


def _zeta(s: Operand, q: Array) -> Operand:
    """Hurwitz's, for s > 1 and q > 0: ten terms, and Euler and Maclaurin's sum of the rest."""
    rest = q + 10
    total = sum((q + k) ** -s for k in range(10)) + rest ** (1 - s) / (s - 1) + rest**-s / 2
    term = s * rest ** (-s - 1) / 2
    for k, bernoulli in enumerate((1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6), 1):
        total = total + term * bernoulli
        term = term * ((s + 2 * k - 1) * (s + 2 * k) / ((2 * k + 1) * (2 * k + 2))) / (rest * rest)
    return total


def _polygamma(x: Array, n: int) -> Operand:
    if n < 0:
        raise ValueError(f"n = {n} is negative")
    if n == 0:
        return _core.digamma(x)
    # For a negative x, the terms under zero are a difference of two sums.
    s, part = n + 1.0, x - _core.floor(x)
    below = (-1) ** (n + 1) * (_zeta(s, 1 - part) - _zeta(s, 1 - x))
    total = _zeta(s, where(x > 0, x, part)) + where(x > 0, 0, below)
    return total * ((-1.0) ** (n + 1) * math.factorial(n))


_promoted_polygamma = promoting(_polygamma, to_real=True)
of_arrays("polygamma", keeps_order=True)(lambda n, x: _promoted_polygamma(x, n=n))
of_arrays("polygamma_")(in_place(lambda x, n: _promoted_polygamma(x, n=n)))


def _bessel(order: int, is_scaled: bool, x: Array) -> Array:
    """The modified one of the first kind, by its power series or its asymptotic one."""
    size = abs(x)
    border = 20 if x.dtype is hr.float64 else 10
    near: Any = 1
    far: Any = 1
    for k in range(2 * border, 0, -1):
        near = 1 + near * size * size / (4 * k * (k + order))
    for k in range(border, 0, -1):
        far = 1 + far * (((2 * k - 1) ** 2 - 4 * order**2) / (8 * k)) / size
    near = near * (size / 2) ** order * _core.exp(-size)
    y = where(size < border, near, far / _core.sqrt(2 * math.pi * size))
    y = y if is_scaled else y * _core.exp(size)
    return _core.copysign(y, x) if order else y


for _order, _name in enumerate(("i0", "special_i1")):
    pointwise(_name, to_real=True)(functools.partial(_bessel, _order, False))
    pointwise(f"special_i{_order}e", to_real=True)(functools.partial(_bessel, _order, True))


@pointwise("special_erfcx", to_real=True)
def _scaled_erfc(x: Array) -> Array:
    """Far from 0, by Laplace's continued fraction. PyTorch's log_ndtr is made from it."""
    fraction = x
    for k in range(24, 0, -1):
        fraction = x + (k / 2) / fraction
    return where(x < 4, _core.exp(x * x) * _core.erfc(x), 1 / (math.sqrt(math.pi) * fraction))
