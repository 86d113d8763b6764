"""Matrix products."""

from typing import Any

import headrace as hr

from .._core import Array
from ._registry import Function, of_arrays
from ._types import cast, widened


def _product(rank_of_a: int, rank_of_b: int) -> Function:
    def multiply(a: Array, b: Array) -> Array:
        if (a.ndim, b.ndim) != (rank_of_a, rank_of_b) or a.shape[:-2] != b.shape[:-2]:
            raise ValueError(f"shapes {a.shape} and {b.shape} cannot be multiplied")
        if a.dtype is not b.dtype:
            raise TypeError(f"expected the same dtype, but got {a.dtype} and {b.dtype}")
        return a @ b

    return multiply


def _adding(multiply: Function) -> Function:
    def add(x: Array, a: Array, b: Array, beta: Any = 1, alpha: Any = 1) -> Any:
        product = multiply(a, b)
        if x.dtype is not a.dtype:
            raise TypeError(f"expected the same dtype, but got {x.dtype} and {a.dtype}")
        total = widened(product) if alpha == 1 else widened(product) * alpha
        if beta != 0:  # x's NaNs then count for nothing
            total = total + hr.broadcast_to(x if beta == 1 else widened(x) * beta, total.shape)
        return cast(total, a.dtype)

    return add


of_arrays("dot")(_product(1, 1))
of_arrays("vdot")(lambda a, b: _product(1, 1)(hr.conj(a), b))
of_arrays("mv")(_product(2, 1))
of_arrays("mm.default")(_product(2, 2))
of_arrays("bmm.default")(_product(3, 3))
of_arrays("addmv")(_adding(_product(2, 1)))
of_arrays("addmm.default")(_adding(_product(2, 2)))
of_arrays("baddbmm.default")(_adding(_product(3, 3)))
of_arrays("addbmm")(_adding(lambda a, b: hr.tensordot(a, b, axes=((0, 2), (0, 1)))))
