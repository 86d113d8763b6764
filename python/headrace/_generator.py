"""Random fills that give the same bits on every device."""

import operator
import os
import threading
from typing import Any

from . import _core
from ._core import Array, Device, DType
from ._creation import given_array, new_array
from ._matrix import Matrix
from ._types import ArrayLike, DeviceLike, Shape


class Generator:
    """A seed and a position in its stream. A fill takes the next positions, last axis fastest.

    A fill returns a new array on the generator's device, or sets `out`, wherever that is. With
    no seed it takes one from the system, which `seed` then gives. The engines are
    philox4x32-10, philox4x32-7, threefry4x32-20 and philox4x64-10.
    """

    __module__ = "headrace.random"  # as pickles name it

    def __init__(
        self,
        seed: int | None = None,
        *,
        device: DeviceLike = None,
        engine: str = "philox4x32-10",
        stream: int = 0,
        position: int = 0,
    ) -> None:
        if seed is None:
            seed = _core.Generator.system_seed()
        for name, value in ("seed", seed), ("stream", stream):
            if not 0 <= operator.index(value) < 2**64:
                raise ValueError(f"{name} = {value} is not from 0 to 2**64 - 1")
        self._state = _core.Generator(seed, engine, stream, position)
        self._device = None if device is None else Device(device)
        self._locks: dict[int, threading.Lock] = {}

    @property
    def _lock(self) -> threading.Lock:
        """One for each process, since a forked child may inherit its parent's while it is held."""
        process = os.getpid()
        return self._locks.get(process) or self._locks.setdefault(process, threading.Lock())

    @property
    def device(self) -> Device:
        return Device(self._device)

    @property
    def engine(self) -> str:
        return self._state.engine

    @property
    def seed(self) -> int:
        return self._state.seed

    @property
    def stream(self) -> int:
        return self._state.stream

    @property
    def position(self) -> int:
        return self._state.position

    def advance(self, count: int) -> None:
        """Moves past this many elements, or back, in constant time."""
        with self._lock:
            self._state.advance(count)

    def save(self) -> str:
        """One line of JSON, which restore() takes in this and every later release."""
        with self._lock:
            return self._state.save()

    @classmethod
    def restore(cls, saved: str, device: DeviceLike = None) -> "Generator":
        """The generator that save() described, here or in C++."""
        generator = cls(0, device=device)
        generator._state = _core.Generator.restore(saved)
        return generator

    def __eq__(self, other: object) -> bool:
        """Whether the two would give the same values from now on."""
        return isinstance(other, Generator) and self.save() == other.save()

    def __hash__(self) -> int:
        return hash(self._state.seed)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).restore, (self.save(), self._device)

    def __repr__(self) -> str:
        place = f"stream={self.stream}, position={self.position}"
        return f"{type(self).__name__}({self._state.seed}, engine={self.engine!r}, {place})"

    def _target(
        self,
        shape: Shape | None,
        dtype: object,
        out: ArrayLike | None,
        default: DType | None = None,
    ) -> Array:
        if out is not None:
            return given_array(out, shape, dtype, None)
        return new_array(
            () if shape is None else shape, default if dtype is None else dtype, self._device, "C"
        )

    def raw(
        self, shape: Shape | None = None, *, dtype: object = None, out: ArrayLike | None = None
    ) -> Array:
        """Every bit is random. The default type is uint32."""
        array = self._target(shape, dtype, out, DType.uint32)
        with self._lock:
            self._state.raw(array)
        return array

    def uniform(
        self,
        shape: Shape | None = None,
        *,
        low: float = 0,
        high: float = 1,
        bits: int | None = None,
        dtype: object = None,
        out: ArrayLike | None = None,
    ) -> Array:
        """In [low, high) after rounding to the type. With `bits`, only multiples of 2**-bits."""
        array = self._target(shape, dtype, out)
        with self._lock:
            self._state.uniform(array, low, high, bits)
        return array

    def integers(
        self,
        shape: Shape | None = None,
        *,
        low: int = 0,
        high: int,
        endpoint: bool = False,
        dtype: object = None,
        out: ArrayLike | None = None,
    ) -> Array:
        """The whole numbers from low to below high, or with `endpoint` to high itself."""
        array = self._target(shape, dtype, out, DType.int64)
        with self._lock:
            self._state.integers(array, low, high, endpoint)
        return array

    def normal(
        self,
        shape: Shape | None = None,
        *,
        mean: float = 0,
        stddev: float = 1,
        bits: int | None = None,
        dtype: object = None,
        out: ArrayLike | None = None,
    ) -> Array:
        """Normally distributed. With `bits`, rounded to the nearest multiple of 2**-bits."""
        array = self._target(shape, dtype, out)
        with self._lock:
            self._state.normal(array, mean, stddev, bits)
        return array

    def bernoulli(
        self,
        shape: Shape | None = None,
        *,
        probability: float = 0.5,
        dtype: object = None,
        out: ArrayLike | None = None,
    ) -> Array:
        """1 with this probability, and otherwise 0. The default type is bool."""
        array = self._target(shape, dtype, out, DType.bool)
        with self._lock:
            self._state.bernoulli(array, probability)
        return array

    def uniform_matrix(
        self, a: Matrix, *, low: float = 0, high: float = 1, bits: int | None = None
    ) -> Matrix:
        """Sets and returns a Matrix. A[i, j] depends on neither its storage nor its shard."""
        with self._lock:
            self._state.uniform(a._stored, low, high, bits)
        return a

    def positive_definite(self, a: Matrix, *, spread: float = 0.5) -> Matrix:
        """Sets and returns a Hermitian or real symmetric Matrix, with eigenvalues 1 +- spread."""
        with self._lock:
            self._state.positive_definite(a._stored, spread)
        return a

    def well_conditioned(self, a: Matrix, *, spread: float = 0.5) -> Matrix:
        """Sets and returns a Matrix, with singular values 1 +- spread."""
        with self._lock:
            self._state.well_conditioned(a._stored, spread)
        return a
