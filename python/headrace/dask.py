"""Makes Array a chunk of dask.array. A program need not import this: _dask_import.py does.

with dask.config.set({"array.backend": "headrace"}):
    x = dask.array.random.default_rng(1).standard_normal((40000, 1000))
"""

from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array import backends, dispatch
from dask.base import normalize_token
from dask.utils import Dispatch

from . import _creation, _methods, random
from ._core import Array

to_headrace = Dispatch("to_headrace")
to_headrace.register(Array, lambda chunk: chunk)
to_headrace.register(object, _creation.array)


class BitGenerator(np.random.SeedSequence):
    """A seed in the form that Dask wants. It finds `headrace.random` by this class's module."""

    def __init__(self, seed: Any = None) -> None:
        plain = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        super().__init__(plain.entropy, spawn_key=plain.spawn_key, pool_size=plain.pool_size)
        self._seed_seq = plain  # Dask spawns a seed for each chunk from this

    def __reduce__(self) -> tuple[Any, ...]:
        return BitGenerator, (self._seed_seq,)


def _creator(name: str, prototype: str) -> Any:
    """Dask's function of this name, which makes chunks like the array in that keyword."""

    def create(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get(prototype) is None:
            kwargs[prototype] = _creation.empty(0)
        with dask.config.set({"array.backend": "numpy"}):
            return getattr(da, name)(*args, **kwargs)

    return staticmethod(create)


class Backend(backends.ArrayBackendEntrypoint):  # type: ignore[misc]
    """What `array.backend` and `to_backend` call "headrace"."""

    RandomState = random.RandomState
    default_bit_generator = BitGenerator

    arange = _creator("arange", "like")
    empty = _creator("empty", "meta")
    full = _creator("full", "meta")
    ones = _creator("ones", "meta")
    zeros = _creator("zeros", "meta")

    @classmethod
    def to_backend_dispatch(cls) -> Dispatch:
        return to_headrace

    @classmethod
    def to_backend(cls, data: Any, **kwargs: Any) -> Any:
        return data if isinstance(data._meta, Array) else data.map_blocks(to_headrace, **kwargs)


# Among chunks of several kinds, Dask takes the functions of the one with the highest priority.
Array.__array_priority__ = 1.0  # type: ignore[attr-defined]
# A slice would keep its whole chunk alive unseen. Dask copies one that does not own its memory.
Array.base = Array.device  # type: ignore[attr-defined]
_methods.Flags.owndata = False  # type: ignore[attr-defined]

da.register_chunk_type(Array)
backends.array_creation_dispatch.register_backend("headrace", Backend())
normalize_token.register(
    Array, lambda x: ("headrace", x.dtype.name, x.device.id, normalize_token(x.numpy()))
)
# The lookups of concatenate, take, tensordot and einsum default to NumPy's, which call ours.
dispatch.to_numpy_dispatch.register(Array, lambda x: x.numpy())
dispatch.empty_lookup.register(Array, _creation.empty)
dispatch.percentile_lookup.register(Array, backends.percentile)
dispatch.numel_lookup.register(Array, backends._numel_arraylike)
