"""Random numbers: Generator's fills, and NumPy's interfaces to the same engines.

A seed gives other values than it does in NumPy.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core, _host
from ._core import Array, Device, DType
from ._creation import asarray, new_array
from ._generator import Generator
from ._inspection import shape as shape_of
from ._manipulation import take
from ._types import ArrayLike, DeviceLike, Shape

__all__ = ["Generator", "NumpyGenerator", "RandomState", "default_rng"]

Size = Shape | None


def _are_numbers(*values: object) -> bool:
    return all(isinstance(value, int | float | np.generic) for value in values)


def _as_seed(seed: Any) -> int | None:
    """NumPy also takes sequences, and integers of any size."""
    if seed is None or (np.ndim(seed) == 0 and hasattr(seed, "__index__") and seed < 2**64):
        return None if seed is None else operator.index(seed)
    sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    return int(sequence.generate_state(1, np.uint64)[0])


class NumpyGenerator(Generator):
    """A Generator with the methods and signatures of NumPy's. With no size, a draw is a number.

    NumPy draws the distributions that are not defined here, on the host, with a key from this
    stream. Their values may change with its version.
    """

    def _draw(
        self,
        fill: Callable[..., Array],
        size: Size,
        dtype: object,
        out: ArrayLike | None,
        **options: Any,
    ) -> Any:
        if size is not None or out is not None:
            drawn = fill(self, size, dtype=dtype, out=out, **options)
            return drawn if out is None else out
        # Every device gives the same bits, and the CPU need not be waited for.
        return fill(self, out=new_array((), dtype, "cpu", "C"), **options).item()

    def _transformed(
        self,
        draw: Callable[[Size], Any],
        formula: Callable[..., Any],
        size: Size,
        *parameters: object,
    ) -> Any:
        """formula(values, *parameters), with a value for each element of the parameters."""
        shape = _core.broadcast_shapes([shape_of(each) for each in parameters])
        given = [
            each if _are_numbers(each) else asarray(each, device=self.device) for each in parameters
        ]
        values = draw((shape or None) if size is None else size)
        result = formula(values, *given)
        if shape_of(result) != shape_of(values):
            raise ValueError(f"parameters of shape {shape} do not broadcast to size = {size}")
        return float(result) if size is None and not shape else result

    def _on_host(self, name: str, *args: object, **kwargs: object) -> Any:
        low, high = self.raw(out=_core.allocate(Device("cpu"), DType.uint64, 2)).tolist()
        method = getattr(np.random.Generator(np.random.Philox(key=high << 64 | low)), name)
        drawn = _host.run(method, *args, **kwargs)
        return drawn.to_device(self.device) if isinstance(drawn, Array) else drawn

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if (
            name.startswith("_")
            or name == "bit_generator"
            or not hasattr(np.random.Generator, name)
        ):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return lambda *args, **kwargs: self._on_host(name, *args, **kwargs)

    def spawn(self, n_children: int) -> list["NumpyGenerator"]:
        """Independent generators, with seeds from this stream."""
        seeds = self.raw(n_children, dtype=DType.uint64).tolist()
        return [NumpyGenerator(seed, device=self._device, engine=self.engine) for seed in seeds]

    def random(self, size: Size = None, dtype: object = None, out: ArrayLike | None = None) -> Any:
        """Uniform in [0, 1)."""
        return self._draw(Generator.uniform, size, dtype, out)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> Any:  # type: ignore[override]
        """Uniform in [low, high)."""
        if _are_numbers(low, high) and low < high:
            return self._draw(Generator.uniform, size, None, None, low=float(low), high=float(high))
        return self._transformed(self.random, lambda u, a, b: a + (b - a) * u, size, low, high)

    def integers(  # type: ignore[override]
        self,
        low: Any,
        high: Any = None,
        size: Size = None,
        dtype: object = DType.int64,
        endpoint: bool = False,
    ) -> Any:
        """From low to below high, or with `endpoint` to high itself. One bound is high."""
        if shape_of(low) or shape_of(high):
            return self._on_host("integers", low, high, size, dtype, endpoint)
        low, high = (0, low) if high is None else (low, high)
        return self._draw(
            Generator.integers, size, dtype, None, low=int(low), high=int(high), endpoint=endpoint
        )

    def standard_normal(
        self, size: Size = None, dtype: object = None, out: ArrayLike | None = None
    ) -> Any:
        """Normal, with mean 0 and standard deviation 1."""
        return self._draw(Generator.normal, size, dtype, out)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Any:  # type: ignore[override]
        """Normal, with mean `loc` and standard deviation `scale`."""
        if _are_numbers(loc, scale) and scale > 0:
            return self._draw(
                Generator.normal, size, None, None, mean=float(loc), stddev=float(scale)
            )
        _require_scale("normal", scale)
        return self._transformed(self.standard_normal, lambda z, m, s: m + s * z, size, loc, scale)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Size = None) -> Any:
        """exp(normal(mean, sigma))."""
        drawn = self.normal(mean, sigma, size)
        return _core.exp(drawn) if isinstance(drawn, Array) else math.exp(drawn)

    def exponential(self, scale: Any = 1.0, size: Size = None) -> Any:
        """Exponential, with mean `scale`."""
        _require_scale("exponential", scale)
        return self._transformed(self.random, lambda u, s: -_core.log1p(-u) * s, size, scale)

    def choice(
        self,
        a: Any,
        size: Size = None,
        replace: bool = True,
        p: object = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        """Elements of `a` along an axis, or of arange(a)."""
        if p is not None or not replace or not isinstance(a, int | Array) or _core.is_scalar(a):
            return self._on_host("choice", a, size, replace, p, axis, shuffle)
        if isinstance(a, int):
            return self.integers(a, size=size)
        return take(a, asarray(self.integers(a.shape[axis], size=size), device=a.device), axis)


def _require_scale(operation: str, scale: Any) -> None:
    if scale < 0 if _are_numbers(scale) else _core.less(scale, 0).any():
        raise ValueError(f"{operation}: the scale is negative")


def default_rng(seed: Any = None, *, device: DeviceLike = None) -> NumpyGenerator:
    """A generator with NumPy's methods. With no seed, it takes one from the system."""
    if isinstance(seed, NumpyGenerator):
        return seed
    return NumpyGenerator(_as_seed(seed), device=device)


class RandomState:
    """NumPy's older interface. Functions such as random.seed and random.rand use a shared one."""

    def __init__(self, seed: Any = None) -> None:
        self.seed(seed)

    def seed(self, seed: Any = None) -> None:
        """Starts the stream of this seed."""
        self._generator = default_rng(seed)

    def rand(self, *shape: int) -> Any:
        """Uniform in [0, 1)."""
        return self._generator.random(shape or None)

    def randn(self, *shape: int) -> Any:
        """Normal, with mean 0 and standard deviation 1."""
        return self._generator.standard_normal(shape or None)

    def randint(self, low: Any, high: Any = None, size: Size = None, dtype: object = int) -> Any:
        """From low to below high. With no high, from 0 to low."""
        return self._generator.integers(low, high, size, dtype)

    def random_sample(self, size: Size = None) -> Any:
        """Uniform in [0, 1)."""
        return self._generator.random(size)

    ranf = sample = random_sample

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or not hasattr(np.random.Generator, name):
            raise AttributeError(f"headrace.random has no attribute {name!r}")
        # Looked up at each call, since seed() replaces the generator.
        return lambda *args, **kwargs: getattr(self._generator, name)(*args, **kwargs)


_shared = RandomState()


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"headrace.random has no attribute {name!r}")
    return np.random.SeedSequence if name == "SeedSequence" else getattr(_shared, name)
