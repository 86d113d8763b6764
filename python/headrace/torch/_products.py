"""Matrix products."""

from typing import Any

import headrace as hr

from .._core import Array
from ._memory import converted
from ._registry import Function, of_arrays, of_tensors
from ._types import cast, require_one_type, widened


def _product(rank_of_a: int, rank_of_b: int) -> Function:
    def multiply(a: Array, b: Array) -> Array:
        if (a.ndim, b.ndim) != (rank_of_a, rank_of_b) or a.shape[:-2] != b.shape[:-2]:
            raise ValueError(f"shapes {a.shape} and {b.shape} cannot be multiplied")
        if a.dtype is not b.dtype:
            require_one_type(a, b)
        return a @ b

    return multiply


def _adding(multiply: Function) -> Function:
    def add(x: Array, a: Array, b: Array, beta: Any = 1, alpha: Any = 1) -> Any:
        # A narrow product might overflow before it is scaled.
        is_wide = alpha != 1 and a.dtype is b.dtype
        product = multiply(widened(a), widened(b)) if is_wide else multiply(a, b)
        if x.dtype is not a.dtype:
            require_one_type(x, a)
        if (alpha, beta) != (1, 1):
            alpha, beta = converted(alpha, a.dtype), converted(beta, a.dtype)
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


@of_tensors("addbmm_")
def _add_products(x: Any, *args: Any, **options: Any) -> Any:
    """Alone of its kind, it resizes x."""
    result = x.addbmm(*args, **options)
    return x.resize_(result.shape).copy_(result) if x.shape != result.shape else x.copy_(result)
