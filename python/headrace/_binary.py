"""The element-wise functions of two arrays, with the methods of NumPy's ufuncs."""

import contextlib
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _host
from ._core import Array
from ._creation import as_indices, asarrays
from ._selection import is_target


class Binary(functools.partial[Array]):
    """A partial with no arguments is called with no frame of Python's."""

    if TYPE_CHECKING:

        def __call__(
            self,
            x1: object,
            x2: object,
            /,
            out: object = None,
            *,
            dtype: object = None,
            where: object = True,
        ) -> Array: ...

    def __new__(cls, function: Callable[..., Array]) -> "Binary":
        self = super().__new__(cls, function)
        vars(self).update(__name__=function.__name__, __doc__=function.__doc__)
        return self

    def __repr__(self) -> str:
        return f"<headrace.{self.func.__name__}>"

    def __reduce__(self) -> str:
        return self.func.__name__

    def _on_host(self, method: str, *args: object, **kwargs: object) -> Any:
        return _host.run(getattr(getattr(np, self.func.__name__), method), *args, **kwargs)

    def outer(self, x1: object, x2: object, /, **options: Any) -> Array:
        """The function of each element of x1 with each of x2."""
        first, second = asarrays((x1, x2))
        return self(first.reshape(first.shape + (1,) * second.ndim), second, **options)

    def reduce(self, x: object, /, axis: Any = 0, *args: Any, **options: Any) -> Any:
        """Folds an axis with the function."""
        fold = _FOLDS.get(self.func.__name__)
        if fold is None or args or options.keys() - {"keepdims", "out"}:
            return self._on_host("reduce", x, axis, *args, **options)
        return fold(x, axis, **options)

    def accumulate(self, x: object, /, axis: int = 0, *args: Any, **options: Any) -> Any:
        """The fold of the elements up to each, along an axis."""
        scan = _SCANS.get(self.func.__name__)
        if scan is None or args:
            return self._on_host("accumulate", x, axis, *args, **options)
        return scan(x, axis=axis, **options)

    def reduceat(
        self, x: object, indices: object, /, axis: int = 0, *args: Any, **options: Any
    ) -> Any:
        """Folds the slices of an axis from each index to the next."""
        # The CPU would gain nothing, and NumPy widens small integers.
        is_plain = self.func.__name__ in ("add", "multiply", "minimum", "maximum") and not (
            args or options
        )
        if is_plain and isinstance(x, Array) and x.device.backend != "cpu":
            with contextlib.suppress(NotImplementedError, TypeError):
                if x.dtype.kind == "f" or x.itemsize >= 8:
                    return _core.reduceat(self.func.__name__, x, as_indices(indices), axis)
        return self._on_host("reduceat", x, indices, axis, *args, **options)

    def at(self, x: object, indices: object, values: object, /) -> None:
        """x[indices] = function(x[indices], values), once for each time that an index occurs."""
        with contextlib.suppress(NotImplementedError):
            if is_target(x):
                return _core.elementwise_at(self.func.__name__, _core.view(x), indices, values)
        self._on_host("at", x, indices, values)


_FOLDS: dict[str, Callable[..., Array]] = {
    "add": _core.sum,
    "multiply": _core.prod,
    "minimum": _core.min,
    "maximum": _core.max,
    "logical_and": _core.all,
    "logical_or": _core.any,
}
_SCANS = {"add": _core.cumulative_sum, "multiply": _core.cumulative_prod}

add = Binary(_core.add)
atan2 = Binary(_core.atan2)
bitwise_and = Binary(_core.bitwise_and)
bitwise_left_shift = Binary(_core.bitwise_left_shift)
bitwise_or = Binary(_core.bitwise_or)
bitwise_right_shift = Binary(_core.bitwise_right_shift)
bitwise_xor = Binary(_core.bitwise_xor)
copysign = Binary(_core.copysign)
divide = Binary(_core.divide)
equal = Binary(_core.equal)
floor_divide = Binary(_core.floor_divide)
fmax = Binary(_core.fmax)
fmin = Binary(_core.fmin)
fmod = Binary(_core.fmod)
greater = Binary(_core.greater)
greater_equal = Binary(_core.greater_equal)
hypot = Binary(_core.hypot)
less = Binary(_core.less)
less_equal = Binary(_core.less_equal)
logaddexp = Binary(_core.logaddexp)
logical_and = Binary(_core.logical_and)
logical_or = Binary(_core.logical_or)
logical_xor = Binary(_core.logical_xor)
maximum = Binary(_core.maximum)
minimum = Binary(_core.minimum)
multiply = Binary(_core.multiply)
nextafter = Binary(_core.nextafter)
not_equal = Binary(_core.not_equal)
pow = Binary(_core.pow)
remainder = Binary(_core.remainder)
subtract = Binary(_core.subtract)
