"""scipy.special, which SciPy calls for Headrace's arrays.

The functions that are named here run on the device and fuse. SciPy runs any other on the host, as
it does these for complex numbers, and the result goes to the arguments' device.
"""

import importlib
import importlib.util
from typing import Any

import numpy as np

from . import _core, _host
from ._core import Array
from ._creation import asarrays
from ._inspection import iscomplexobj

__all__ = [
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfinv",
    "expit",
    "gammaln",
    "logit",
    "ndtr",
    "ndtri",
    "psi",
    "rel_entr",
    "xlogy",
]


class _OnHost(_host.Forwarded):
    """Where NumPy gives a scalar, SciPy's callers need an array."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        result = super().__call__(*args, **kwargs)
        if not isinstance(result, np.generic):
            return result
        return asarrays([result, *(x for x in args if isinstance(x, Array))])[0][()]


def __getattr__(name: str) -> Any:
    if name.startswith("_") or not importlib.util.find_spec("scipy"):
        raise AttributeError(f"headrace.special has no attribute {name!r}")
    found = _host.forward(importlib.import_module("scipy.special"), name)
    return _OnHost(found.__wrapped__) if isinstance(found, _host.Forwarded) else found


def _needs_scipy(x: object) -> bool:
    return type(x) not in (int, float) and (_core.overrides_numpy(x) or iscomplexobj(x))


def _call(name: str, operands: tuple[object, ...], out: object, options: dict[str, Any]) -> Array:
    function = getattr(_core, name)
    if any(map(_needs_scipy, operands)) and importlib.util.find_spec("scipy"):
        function = __getattr__(name)
    result: Array = function(*operands, out=out, **options)
    return result


def erf(x: object, /, out: object = None, **options: Any) -> Array:
    """The error function."""
    return _call("erf", (x,), out, options)


def erfc(x: object, /, out: object = None, **options: Any) -> Array:
    """1 - erf(x), with all of its digits for large x."""
    return _call("erfc", (x,), out, options)


def erfinv(x: object, /, out: object = None, **options: Any) -> Array:
    """The inverse of erf."""
    return _call("erfinv", (x,), out, options)


def ndtr(x: object, /, out: object = None, **options: Any) -> Array:
    """The standard normal distribution function."""
    return _call("ndtr", (x,), out, options)


def ndtri(p: object, /, out: object = None, **options: Any) -> Array:
    """The inverse of ndtr."""
    return _call("ndtri", (p,), out, options)


def gammaln(x: object, /, out: object = None, **options: Any) -> Array:
    """log(abs(gamma(x)))."""
    return _call("gammaln", (x,), out, options)


def digamma(x: object, /, out: object = None, **options: Any) -> Array:
    """The derivative of gammaln."""
    return _call("digamma", (x,), out, options)


def expit(x: object, /, out: object = None, **options: Any) -> Array:
    """1 / (1 + exp(-x))."""
    return _call("expit", (x,), out, options)


def logit(p: object, /, out: object = None, **options: Any) -> Array:
    """log(p / (1 - p))."""
    return _call("logit", (p,), out, options)


def xlogy(x: object, y: object, /, out: object = None, **options: Any) -> Array:
    """x * log(y), and 0 where x is 0."""
    return _call("xlogy", (x, y), out, options)


def entr(x: object, /, out: object = None, **options: Any) -> Array:
    """-x * log(x), and 0 at 0. Below that it is -inf."""
    return _call("entr", (x,), out, options)


def rel_entr(x: object, y: object, /, out: object = None, **options: Any) -> Array:
    """x * log(x / y), and 0 where x is 0. Outside its domain it is inf."""
    return _call("rel_entr", (x, y), out, options)


psi = digamma
