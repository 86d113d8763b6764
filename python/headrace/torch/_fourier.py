"""Fourier transforms, as products with the matrices of short ones."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import headrace as hr

from .. import _core
from .._core import Array, Device, DType
from ._registry import of_arrays
from ._types import COMPLEXES

MAX_MATRIX = 128  # the longest transform that is one product


@functools.lru_cache(maxsize=32)
def _roots(rows: int, columns: int, n: int, dtype: DType, device: Device) -> Array:
    turns = np.outer(np.arange(rows), np.arange(columns)) % n / n
    return hr.array(np.exp(-2j * np.pi * turns), dtype=dtype, device=device)


@functools.lru_cache(maxsize=8)
def _chirp(n: int, dtype: DType, device: Device) -> tuple[Array, Array]:
    """With the spectrum of its conjugate, wrapped round a power of two."""
    chirp = np.exp(-1j * np.pi * (np.arange(n) ** 2 % (2 * n)) / n)
    size = 1 << (2 * n - 2).bit_length()
    wrapped = np.concatenate([chirp, np.zeros(size - 2 * n + 1), chirp[:0:-1]]).conj()
    first, second = (hr.array(x, dtype=dtype, device=device) for x in (chirp, wrapped / size))
    return first, _forward(second[None])


def _forward(x: Array) -> Array:
    """Of each row of a matrix."""
    count, n = x.shape
    if n <= MAX_MATRIX:
        return x @ _roots(n, n, n, x.dtype, x.device)
    short = next(k for k in range(math.isqrt(n), 0, -1) if n % k == 0)
    if short == 1:  # Bluestein's method
        chirp, spectrum = _chirp(n, x.dtype, x.device)
        padded = _core.pad(x * chirp, [(0, 0), (0, spectrum.size - n)], "constant", 0)
        return _core.conj(_forward(_core.conj(_forward(padded) * spectrum)))[:, :n] * chirp
    # Cooley and Tukey's.
    long = n // short
    columns = _forward(x.reshape(count, short, long).mT.reshape(-1, short))
    turned = columns.reshape(count, long, short) * _roots(long, short, n, x.dtype, x.device)
    return _forward(turned.mT.reshape(-1, long)).reshape(count, short, long).mT.reshape(count, n)


@of_arrays("_fft_c2c")
def _transform(x: Array, dims: Sequence[int], scaling: int, is_forward: bool) -> Array:
    """`scaling` divides by a power of the length's root."""
    if x.dtype not in COMPLEXES:
        raise TypeError(f"the input must be complex, not {x.dtype}")
    if x.size == 0:
        return x
    y = x if is_forward else _core.conj(x)
    for dim in dims:
        lines = _core.moveaxis(y, dim, -1)
        rows = _forward(lines.reshape(-1, lines.shape[-1]))
        y = _core.moveaxis(rows.reshape(lines.shape), -1, dim)
    y = y * math.prod(x.shape[dim] for dim in dims) ** (-scaling / 2) if scaling else y
    return y if is_forward else _core.conj(y)


def _part(x: Array, dim: int, *ends: Any) -> Array:
    return x[(*[slice(None)] * dim, slice(*ends))]


@of_arrays("_fft_r2c")
def _of_reals(x: Array, dims: Sequence[int], scaling: int, is_halved: bool) -> Array:
    y = _transform(x + 0j, dims[-1:], scaling, True)
    y = _part(y, dims[-1], x.shape[dims[-1]] // 2 + 1) if is_halved else y
    return _transform(y, dims[:-1], scaling, True)


@of_arrays("_fft_c2r")
def _to_reals(x: Array, dims: Sequence[int], scaling: int, size: int) -> Array:
    last = dims[-1]
    half = _transform(_part(x, last, size // 2 + 1), dims[:-1], scaling, False)
    whole = _core.concat([half, _core.conj(_part(half, last, (size - 1) // 2, 0, -1))], last)
    return _transform(whole, [last], scaling, False).real
