"""Reductions, scans and sorts."""

import math
from collections.abc import Sequence
from typing import Any

import torch

import headrace as hr

from .. import _core
from .._core import Array, DType
from ._memory import converted
from ._registry import Function, of_arrays
from ._types import INEXACT, REALS, Operand, cast, dtype_of, where, widened

Dims = int | Sequence[int] | None


def axes_of(x: Array, dims: Dims) -> tuple[int, ...]:
    """No dimensions stand for all, and a scalar has the dimension 0."""
    given = () if dims is None else (dims,) if isinstance(dims, int) else tuple(dims)
    if x.ndim == 0 and given not in ((), (0,), (-1,)):
        raise IndexError(f"Dimension out of range (expected 0 or -1, but got {dims})")
    return given if given and x.ndim > 0 else tuple(range(x.ndim))


def as_vector(x: Array) -> Array:
    """An operator along a dimension takes a scalar as a vector."""
    return x if x.ndim > 0 else x.reshape(1)


def start_if_backward(*results: Array | None) -> None:
    """A parameter's gradient would keep the large arrays that it sums until the optimiser ran."""
    if torch._C._current_graph_task_id() >= 0:
        _core.evaluate_only(results)


def _terms(x: Array, dtype: Any) -> tuple[Array, DType]:
    """What a sum adds, and the type of its result."""
    own = x.dtype if x.dtype in INEXACT else DType.int64
    result = own if dtype is None else dtype_of(dtype)
    return widened(converted(x, result)), result


def _totalling(fold: Function) -> Function:
    def total(x: Array, dims: Dims = None, keepdim: bool = False, dtype: Any = None) -> Array:
        terms, result_type = _terms(x, dtype)
        result: Array = cast(fold(terms, axes_of(x, dims), keepdims=keepdim), result_type)
        if x.size >= 1 << 20 and result.size <= x.size >> 8:
            start_if_backward(result)
        return result

    return total


of_arrays("sum")(_totalling(_core.sum))
of_arrays("prod")(_totalling(_core.prod))
of_arrays("nansum")(_totalling(hr.nansum))


@of_arrays("mean")
def _mean(x: Array, dims: Dims = None, keepdim: bool = False, dtype: Any = None) -> Operand:
    terms, result_type = _terms(x, dtype)
    if result_type not in INEXACT:
        raise TypeError(f"the input must be real or complex, not {x.dtype}")
    return cast(terms.mean(axes_of(x, dims), keepdims=keepdim), result_type)


def _scanning(scan: Function) -> Function:
    def running(x: Array, dim: int, dtype: Any = None) -> Operand:
        terms, result_type = _terms(x, dtype)
        return cast(scan(as_vector(terms), axis=dim), result_type).reshape(x.shape)

    return running


of_arrays("cumsum")(_scanning(_core.cumulative_sum))
of_arrays("cumprod")(_scanning(_core.cumulative_prod))


_RUNNING = {name: hr.Scan(f"y = {name}(x);") for name in ("min", "max")}
_RUNNING_LOG_SUM = hr.Scan(
    "y = fold(x, -inf, a, b, max(a, b) + log1p(exp(a == b ? 0 : -abs(a - b))));"
)


def running_extreme(name: str, x: Array, axis: int) -> Any:
    return cast(_RUNNING[name](x=widened(x), axis=axis), x.dtype)


@of_arrays("_logcumsumexp")
def _running_log_sum(x: Array, dim: int) -> Operand:
    if x.dtype not in REALS:
        raise NotImplementedError(f"the device headrace has no logcumsumexp of {x.dtype}")
    return cast(_RUNNING_LOG_SUM(x=widened(as_vector(x)), axis=dim), x.dtype).reshape(x.shape)


def _spread(fold: Function, with_mean: bool) -> Function:
    def spread(x: Array, dims: Dims = None, correction: Any = None, keepdim: bool = False) -> Any:
        if x.dtype not in INEXACT:
            raise TypeError(f"the input must be real or complex, not {x.dtype}")
        terms, axes = widened(x), axes_of(x, dims)
        result = fold(terms, axes, ddof=1 if correction is None else correction, keepdims=keepdim)
        result = cast(result, _core.real_type(x.dtype))
        return (result, cast(terms.mean(axes, keepdims=keepdim), x.dtype)) if with_mean else result

    return spread


for _name in "var", "std":
    of_arrays(f"{_name}.correction")(_spread(getattr(_core, _name), False))
    of_arrays(f"{_name}_mean.correction")(_spread(getattr(_core, _name), True))


@of_arrays("linalg_vector_norm")
def vector_norm(
    x: Array, order: float = 2, dims: Dims = None, keepdim: bool = False, dtype: Any = None
) -> Operand:
    terms, result_type = _terms(x, dtype)
    if result_type not in INEXACT:
        raise TypeError(f"the input must be real or complex, not {x.dtype}")
    sizes, axes = abs(terms), axes_of(x, dims)
    if math.isinf(order):
        norm = (sizes.max if order > 0 else sizes.min)(axes, keepdims=keepdim)
    elif order == 0:
        norm = (sizes != 0).sum(axes, keepdims=keepdim)
    else:
        norm = (sizes**order).sum(axes, keepdims=keepdim) ** (1 / order)
    return cast(norm, _core.real_type(result_type))


def _register_extreme(name: str) -> None:
    extreme, place = getattr(_core, name), getattr(_core, f"arg{name}")

    @of_arrays(f"a{name}", f"{name}.default")
    def values(x: Array, dims: Dims = None, keepdim: bool = False) -> Any:
        return extreme(x, axes_of(x, dims), keepdims=keepdim)

    @of_arrays(f"arg{name}")
    def indices(x: Array, dim: int | None = None, keepdim: bool = False) -> Any:
        return place(x, dim, keepdims=keepdim)

    @of_arrays(f"{name}.dim")
    def both(x: Array, dim: int, keepdim: bool = False) -> Any:
        return values(x, dim, keepdim), indices(x, dim, keepdim)

    @of_arrays(f"cum{name}")
    def running(x: Array, dim: int) -> Any:
        lines = _core.moveaxis(as_vector(x), dim, -1)
        best = running_extreme(name, lines, -1)
        places = hr.arange(lines.shape[-1], device=x.device)
        last = running_extreme("max", where((lines == best) | (lines != lines), places, 0), -1)
        return tuple(_core.moveaxis(each, -1, dim).reshape(x.shape) for each in (best, last))


def _testing(fold: Function) -> Function:
    def test(x: Array, dims: Dims = None, keepdim: bool = False) -> Operand:
        result = fold(x, () if dims == [] else axes_of(x, dims), keepdims=keepdim)
        return cast(result, DType.uint8) if x.dtype is DType.uint8 else result

    return test


_register_extreme("max")
_register_extreme("min")
of_arrays("any")(_testing(_core.any))
of_arrays("all")(_testing(_core.all))


@of_arrays("equal")
def _equal(a: Array, b: Array) -> bool:
    return a.shape == b.shape and bool((a == b).all())


@of_arrays("count_nonzero.dim_IntList")
def _count_nonzero(x: Array, dims: Dims) -> Array:
    return (x != 0).sum(axes_of(x, dims))
