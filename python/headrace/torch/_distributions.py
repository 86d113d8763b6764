"""Distributions that are formulas of uniform and normal values, and random choices."""

import math
from collections.abc import Callable
from typing import Any

import headrace as hr

from .. import _core
from .._core import Array, DType
from ..random import Generator
from ._random import generator_on
from ._reductions import running_extreme
from ._registry import of_arrays, of_tensors
from ._sets import bisect
from ._types import INEXACT, REALS, Operand, cast, result_type, where, widened, widest_real


def _require(condition: Any, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _real_for(x: Array) -> DType:
    return DType.float64 if x.dtype is DType.float64 else DType.float32


def _uniform(x: Array, generator: Any) -> Array:
    """Of x's shape, in [0, 1)."""
    return generator_on(x.device, generator).uniform(x.shape, dtype=_real_for(x))


def _exponentials(x: Array, generator: Any) -> Array:
    """Never 0, since Gumbel's values and races take their logarithms or divide by them."""
    return hr.maximum(-_core.log1p(-_uniform(x, generator)), float(hr.finfo(_real_for(x)).eps) / 4)


@of_arrays("exponential_")
def _exponential(x: Array, rate: float = 1, generator: Any = None) -> None:
    _require(x.dtype in REALS and rate > 0, f"it needs reals and lambda > 0, not {x.dtype}, {rate}")
    x[...] = hr.maximum(_exponentials(x, generator) / rate, _smallest(x) if rate < math.inf else 0)


def _smallest(x: Array) -> float:
    limits = hr.finfo(x.dtype)
    return float(limits.smallest_normal) * (float(limits.eps) if x.dtype is DType.float16 else 1)


@of_arrays("geometric_")
def _geometric(x: Array, probability: float, generator: Any = None) -> None:
    _require(0 < probability < 1, f"p = {probability} is not between 0 and 1")
    x[...] = _core.ceil(_exponentials(x, generator) / -math.log1p(-probability))


@of_arrays("cauchy_")
def _cauchy(x: Array, median: float = 0, scale: float = 1, generator: Any = None) -> None:
    _require(
        x.dtype in REALS and scale > 0, f"it needs reals and sigma > 0, not {x.dtype}, {scale}"
    )
    x[...] = median + scale * _core.tan(math.pi * (_uniform(x, generator) - 0.5))


@of_arrays("log_normal_")
def _log_normal(x: Array, mean: float = 1, std: float = 2, generator: Any = None) -> None:
    _require(x.dtype in REALS and std > 0, f"it needs reals and std > 0, not {x.dtype}, {std}")
    source = generator_on(x.device, generator)
    x[...] = _core.exp(source.normal(x.shape, mean=mean, stddev=std, dtype=_real_for(x)))


@of_arrays("normal.Tensor_float", "normal.float_Tensor", "normal.Tensor_Tensor")
def _normal(mean: Operand, std: Operand = 1.0, generator: Any = None) -> Operand:
    arrays = [x for x in (mean, std) if type(x) is Array]
    dtype, shape = result_type(arrays), _core.broadcast_shapes([x.shape for x in arrays])
    _require(dtype in INEXACT, f"it needs a real or complex tensor, not {dtype}")
    _require((std >= 0).all() if type(std) is Array else std >= 0, "std must be >= 0")
    source = generator_on(arrays[0].device, generator)
    return cast(source.normal(shape, dtype=_core.compute_type(dtype)) * std + mean, dtype)


@of_arrays("rrelu_with_noise")
def _random_leaky_relu(
    x: Array,
    slopes: Array,
    low: float = 1 / 8,
    high: float = 1 / 3,
    is_training: bool = False,
    generator: Any = None,
) -> Operand:
    _require(x.dtype in REALS and low <= high, f"it needs reals, and {low} <= {high}")
    if not is_training:
        return where(x > 0, x, x * ((low + high) / 2))
    slopes[...] = where(x > 0, 1, low + (high - low) * _uniform(x, generator))
    return x * slopes


# Choices.


@of_tensors("randperm.generator_out")
def _permutation(count: int, *, generator: Any, out: Any) -> Any:
    if count < 0:
        raise RuntimeError(f"randperm: n = {count} is negative")
    target = _core.elements_of(out.resize_(count))
    keys = generator_on(target.device, generator).raw(count, dtype=DType.uint64)
    target[...] = _core.argsort(keys, 0, False)
    return out


@of_arrays("multinomial")
def _choose(weights: Array, count: int, replaces: bool = False, generator: Any = None) -> Any:
    _require(weights.ndim in (1, 2) and weights.dtype in REALS, "it needs a real vector or matrix")
    size, wide = weights.shape[-1], widened(weights)
    _require(
        min(count, size) > 0 and (replaces or count <= size), f"it can't draw {count} of {size}"
    )
    is_valid = ((wide >= 0) & (wide < math.inf)).all() & (wide > 0).any(-1).all()
    _require(is_valid, "the probabilities contain inf, nan or an element < 0, or their sum is 0")
    if count == 1 or not replaces:
        # The choices run an exponential race, each at the rate of its weight.
        speeds = wide / wide.max(-1, keepdims=True) / _exponentials(wide, generator)
        if count == 1:
            return speeds.argmax(-1, keepdims=True)
        return _core.top_k(speeds, count, -1, True)[1]
    rows = cast(wide, widest_real(wide.device)).reshape(-1, size)
    # A sum in a tree may not be monotonic, nor flat where a weight is 0.
    ends = running_extreme("max", where(rows > 0, _core.cumulative_sum(rows, axis=1), 0), 1)
    draws = generator_on(rows.device, generator).uniform((len(rows), count), dtype=rows.dtype)
    return bisect(ends, (1 - draws) * ends[:, -1:], False).reshape(*wide.shape[:-1], count)


# These take rounds, and wait for the device in each.


def _gamma(source: Generator, shape: Array) -> Array:
    """Marsaglia and Tsang's method."""
    d = where(shape < 1, shape + 1, shape) - 1 / 3
    result, is_rejected = d, shape > 0
    while is_rejected.any():
        z = source.normal(shape.shape, dtype=shape.dtype)
        v = (1 + z / _core.sqrt(9 * d)) ** 3
        bound = z * z / 2 + d * (1 - v + _core.log(v))
        result = where(is_rejected, d * v, result)
        u = source.uniform(shape.shape, dtype=shape.dtype)
        is_rejected = is_rejected & ((v <= 0) | (_core.log1p(-u) > bound))
    u = source.uniform(shape.shape, dtype=shape.dtype)
    return where(shape < 1, result * u ** (1 / shape), result)


def _binomial(source: Generator, trials: Array, probability: Array) -> Array:
    """Draws the median of the trials' uniform values, and goes on with those on one side of it."""
    trials, probability = _core.broadcast_arrays([trials, probability])
    successes = trials * probability * 0
    while ((trials >= 1) & (trials < math.inf)).any():
        rank = _core.floor((trials + 1) / 2)
        below, above = _gamma(source, rank), _gamma(source, trials + 1 - rank)
        median = below / (below + above)
        is_success = median < probability
        successes = successes + where(is_success, rank, 0)
        trials = hr.maximum(where(is_success, trials - rank, rank - 1), 0)
        probability = where(is_success, (probability - median) / (1 - median), probability / median)
    return successes


def _poisson(source: Generator, time: Array) -> Array:
    """Draws the time of a late arrival. If that is past the end, the earlier ones are uniform."""
    _require(((time >= 0) & (time < math.inf)).all(), "a rate is negative or not finite")
    count = trials = share = time * 0
    while (time > 0).any():
        arrivals = hr.maximum(_core.floor(time * 0.875), 1)
        taken = _gamma(source, arrivals)
        fits, is_past = taken < time, (time > 0) & (taken >= time)
        trials, share = (
            where(is_past, arrivals - 1, trials),
            where(is_past, time / taken, share),
        )
        count, time = where(fits, count + arrivals, count), where(fits, time - taken, 0)
    return count + _binomial(source, trials, share)


def _dirichlet(source: Generator, concentration: Array) -> Array:
    parts = hr.maximum(_gamma(source, concentration), _smallest(concentration))
    return parts / parts.sum(-1, keepdims=True)


def _register(name: str, draw: Callable[..., Array], is_positive: bool) -> None:
    @of_arrays(name)
    def sample(x: Array, *given: Any) -> Operand:
        _require(x.dtype in REALS, f"the parameters must be real, not {x.dtype}")
        arrays = [cast(each, widest_real(x.device)) for each in (x, *given) if type(each) is Array]
        source = generator_on(x.device, *given[len(arrays) - 1 :])
        y = cast(draw(source, *arrays), x.dtype)
        return hr.maximum(y, _smallest(x)) if is_positive else y


_register("_standard_gamma", _gamma, is_positive=True)
_register("_sample_dirichlet", _dirichlet, is_positive=True)
_register("binomial", _binomial, is_positive=False)
_register("poisson", _poisson, is_positive=False)
