"""What parameters take."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from ._core import Array, Device, DType


class ArrayLike(Protocol):
    """An array of Headrace, NumPy, PyTorch, CuPy, JAX or any other library with DLPack."""

    def __dlpack_device__(self) -> tuple[Any, int]: ...


Shape = int | Sequence[int]
Axes = Shape | None
Order = Literal["C", "F"]
AnyOrder = Literal["C", "F", "K", "A"] | None
DeviceLike: TypeAlias = Device | str | None
Factor = complex | ArrayLike


def default_dtype(device: Device, *values: object) -> DType:
    """For these numbers. With none, it is the device's widest real."""
    kinds = set(map(type, values))
    if kinds == {int}:
        return DType.int64
    is_wide = device.supports(DType.float64)
    if kinds <= {int, float}:
        return DType.float64 if is_wide else DType.float32
    values = tuple(value.item() if isinstance(value, Array) else value for value in values)
    if any(isinstance(value, complex | np.complexfloating) for value in values):
        return DType.complex128 if is_wide else DType.complex64
    if values and all(isinstance(value, bool | np.bool_) for value in values):
        return DType.bool
    if values and all(isinstance(value, int | np.integer) for value in values):
        return DType.int64
    return DType.float64 if is_wide else DType.float32


def is_row_major(order: Order | None) -> bool:
    if order not in ("C", "F", None):
        raise ValueError(f"order = {order!r} is not 'C' or 'F'")
    return order != "F"
