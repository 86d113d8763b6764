"""Factorisations, distances, and functions of matrices."""

import math
import warnings
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

import headrace as hr

from .. import _core
from .._core import Array
from ._devices import get_device
from ._reductions import vector_norm
from ._registry import Function, aten, differentiated, of_arrays, overloads, register
from ._types import Operand, cast, where, widened


def _host_copy(x: Any) -> Any:
    """PyTorch factors the transpose of a contiguous matrix, and its gradients count on that."""
    return x.cpu() if x.is_contiguous() or x.ndim < 2 else x.mT.contiguous().cpu().mT


def _on_host(op: Any) -> Function:
    def kernel(*args: Any, **options: Any) -> Any:
        (device,) = {x.device for x in args if isinstance(x, torch.Tensor) and not x.is_cpu}
        if get_device(device).backend != "cpu":
            warnings.warn(
                f"{op.name()} copies its tensors to the CPU, and runs there", stacklevel=2
            )
        results = op(*tree_map_only(torch.Tensor, _host_copy, args), **options)
        return tree_map_only(torch.Tensor, lambda x: x.to(device), results)

    return kernel


# What headrace.linalg runs on the host does so here too, with the solves that its gradients need.
# PyTorch's own LAPACK gives the factors, pivots and codes that its formulas expect.
for _name in """
    _cholesky_solve_helper _linalg_det _linalg_eigh _linalg_eigvals _linalg_slogdet _linalg_solve_ex
    _linalg_svd cholesky cholesky_inverse linalg_cholesky_ex linalg_eig linalg_inv_ex linalg_lstsq
    linalg_lu_solve linalg_qr linalg_solve_triangular triangular_solve
""".split():
    for _op in overloads(_name):
        register(_op, _on_host(_op))


@differentiated("linalg_householder_product")
def _householder_product(vectors: Any, scales: Any) -> Any:
    if vectors.ndim < 2 or scales.shape[:-1] != vectors.shape[:-2]:
        raise RuntimeError(f"householder_product: {vectors.shape} has no tau of {scales.shape}")
    rows, columns = vectors.shape[-2:]
    if not rows >= columns >= scales.shape[-1]:
        raise RuntimeError("householder_product: it needs rows >= columns >= reflectors")
    identity = torch.eye(rows, columns, dtype=vectors.dtype, device=vectors.device)
    units = vectors.tril(-1) + identity
    q = identity.expand(vectors.shape).clone()
    for k in reversed(range(scales.shape[-1])):
        v = units[..., k, None]
        q = q - scales[..., k, None, None] * v * (v.mH @ q)
    return q


@of_arrays("linalg_matrix_exp")
def _matrix_exp(x: Array) -> Operand:
    """Halves each matrix until its norm is under 1, sums Taylor's series, and squares it back."""
    if x.ndim < 2 or x.shape[-1] != x.shape[-2] or x.dtype.kind in "biu":
        raise ValueError(f"it needs square real or complex matrices, not {x.shape} of {x.dtype}")
    if x.size == 0:
        return x
    wide = widened(x)
    norms = abs(wide).sum(-2, keepdims=True).max(-1, keepdims=True)
    halvings = where(_core.isfinite(norms), _core.ceil(_core.log2(_core.maximum(norms, 1))), 0)
    small = wide * _core.exp2(-halvings)
    y = identity = hr.eye(x.shape[-1], dtype=wide.dtype, device=x.device)
    for k in range(18 if norms.dtype is hr.float64 else 11, 0, -1):
        y = identity + small @ y / k
    for k in range(int(halvings.max())):
        y = where(halvings > k, y @ y, y)
    return cast(y, x.dtype)


def _differences(a: Array, b: Array) -> Array:
    if min(a.ndim, b.ndim) < 2 or a.shape[-1] != b.shape[-1]:
        raise ValueError(f"the rows of shapes {a.shape} and {b.shape} have no distances")
    return a[..., None, :] - b[..., None, :, :]


@of_arrays("_cdist_forward")
def _distances(a: Array, b: Array, order: float, mode: int | None) -> Operand:
    if order < 0:
        raise ValueError(f"p = {order} is negative")
    steps = _differences(a, b)
    return vector_norm(steps, order if a.shape[-1] > 0 else 1, -1)


@of_arrays("_cdist_backward")
def _distances_backward(gradient: Array, a: Array, b: Array, order: float, y: Array) -> Array:
    steps = _differences(a, b)
    shares = abs(steps) / y[..., None]
    if order in (0, math.inf):
        slopes = cast((shares == 1) & (order > 0), a.dtype)
    else:
        slopes = shares ** (order - 1)
    return where(steps != 0, _core.sign(steps) * slopes * gradient[..., None], 0).sum(-2)


@differentiated("_pdist_forward")
def _distances_within(x: Any, order: float = 2) -> Any:
    first, second = torch.triu_indices(len(x), len(x), 1, device=x.device)
    return aten._cdist_forward(x, x, order, None)[first, second]
