"""Einstein summation."""

import operator
import string
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _core, _host
from ._creation import asarray, asarrays

__all__ = ["einsum"]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def _subscripts_of(labels: Iterable[Any]) -> str:
    def letter(label: Any) -> str:
        if not 0 <= operator.index(label) < len(_LETTERS):
            raise ValueError(f"einsum: the label {label} is not in [0, {len(_LETTERS)})")
        return _LETTERS[operator.index(label)]

    return "".join("..." if label is ... else letter(label) for label in labels)


def _with_text(arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """NumPy's other form has a list of labels after each operand, and may end with the output's."""
    if isinstance(arguments[0], str | bytes):
        text = arguments[0]
        return text if isinstance(text, str) else text.decode(), arguments[1:]
    text = ",".join(map(_subscripts_of, arguments[1::2]))
    if len(arguments) % 2:
        text += "->" + _subscripts_of(arguments[-1])
    return text, arguments[:-1:2]


def einsum(*arguments: Any, out: Any = None, optimize: Any = False, **options: Any) -> Any:
    """NumPy's einsum, as in einsum("...ij,jk->...ik", a, b).

    Operands are always multiplied in a good order, whatever `optimize` says. With `order` or
    `casting`, and on what an Array cannot hold, it runs on the host.
    """
    if len(arguments) < 2:
        raise ValueError("einsum: it needs subscripts and at least one operand")
    text, operands = _with_text(arguments)
    try:
        if options.keys() <= {"dtype"}:
            arrays = asarrays(operands)
            dtype = options.get("dtype")
            if dtype is None and out is not None:  # NumPy sums in a wider out's type
                dtype = _core.result_type([x.dtype for x in (*arrays, asarray(out))], [])
            if dtype is not None:
                arrays = [_safely_cast(array, _core.to_dtype(dtype)) for array in arrays]
            return _core.store(_core.einsum(text, arrays), out)
    except (TypeError, NotImplementedError):
        pass
    if out is not None:
        options["out"] = out
    return _host.run(np.einsum, *arguments, optimize=optimize, **options)


def _safely_cast(x: _core.Array, dtype: _core.DType) -> _core.Array:
    if _core.result_type([x.dtype, dtype], []) is not dtype:
        raise TypeError(f"einsum: {x.dtype} cannot be cast safely to {dtype}")
    return asarray(x, dtype)
