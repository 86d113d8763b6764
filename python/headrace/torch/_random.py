"""Random fills and dropout, on a Headrace generator for each device."""

from typing import Any

import torch

import headrace as hr

from .._core import Array, Device
from ..random import Generator
from ._devices import get_device
from ._memory import order_in_memory
from ._registry import of_arrays
from ._types import INEXACT, REALS, WIDER, Operand, cast, dtype_of, widened

_generators: dict[Device, Generator] = {}
_seed: int | None = None  # until one is given, the CPU generator's


def generator_on(device: Device, given: Any = None) -> Generator:
    """Python can give PyTorch no kind of generator, so a CPU's only supplies the seed."""
    if given is not None:
        seed = torch.empty((), dtype=torch.int64, device="cpu").random_(generator=given)
        return Generator(int(seed), device=device)
    if device not in _generators:
        seed = torch.initial_seed() if _seed is None else _seed
        _generators[device] = Generator(int(seed), device=device)
    return _generators[device]


def manual_seed_all(seed: int) -> None:
    """torch.manual_seed calls this."""
    global _seed
    _seed = int(seed) % 2**64
    _generators.clear()


def manual_seed(seed: int) -> None:
    """Seeds the current device's generator."""
    _generators[get_device()] = Generator(int(seed) % 2**64, device=get_device())


def initial_seed() -> int:
    return generator_on(get_device()).seed


def get_rng_state(device: Any = None) -> Any:
    """The bytes of `Generator.save()`, in a tensor on the CPU."""
    saved = generator_on(get_device(device)).save()
    return torch.frombuffer(bytearray(saved, "ascii"), dtype=torch.uint8).clone()


def set_rng_state(state: Any, device: Any = None) -> None:
    on = get_device(device)
    _generators[on] = Generator.restore(bytes(state.tolist()).decode(), on)


@of_arrays("uniform_")
def _uniform(x: Array, low: float = 0, high: float = 1, generator: Any = None) -> None:
    source = generator_on(x.device, generator)
    x[...] = low if low == high else source.uniform(x.shape, low=low, high=high, dtype=x.dtype)


@of_arrays("normal_")
def _normal(x: Array, mean: float = 0, std: float = 1, generator: Any = None) -> None:
    if x.dtype not in INEXACT or std < 0:
        raise ValueError(f"it needs a real or complex tensor and std >= 0, not {x.dtype} and {std}")
    source = generator_on(x.device, generator)
    x[...] = source.normal(x.shape, dtype=WIDER.get(x.dtype, x.dtype)) * std + mean


@of_arrays("bernoulli_")
def _bernoulli(x: Array, probability: Operand = 0.5, generator: Any = None) -> None:
    source = generator_on(x.device, generator)
    if type(probability) is Array:
        chances = widened(probability)
        x[...] = source.uniform(x.shape, dtype=chances.dtype) < chances
    else:
        x[...] = source.bernoulli(x.shape, probability=probability)


def _integers(x: Array, low: int, high: int | None, generator: Any) -> None:
    if high is None:  # up to the largest that follows all the others
        is_real = x.dtype in REALS
        high = 1 + (round(2 / hr.finfo(x.dtype).eps) if is_real else _largest(x))
    source = generator_on(x.device, generator)
    x[...] = source.integers(x.shape, low=low, high=high - 1, endpoint=True)


def _largest(x: Array) -> int:
    return 1 if x.dtype is hr.bool else int(hr.iinfo(x.dtype).max)


of_arrays("random_.default")(lambda x, generator=None: _integers(x, 0, None, generator))
of_arrays("random_.to")(lambda x, high, generator=None: _integers(x, 0, high, generator))
of_arrays("random_.from")(lambda x, low, high, generator=None: _integers(x, low, high, generator))


def kept_scale(probability: float) -> float:
    return 0 if probability == 1 else 1 / (1 - probability)


@of_arrays("native_dropout", keeps_order=True)
def _dropout(x: Array, probability: float, is_training: bool | None) -> tuple[Array, Array]:
    if is_training is False:
        return x, hr.ones(x.shape, dtype=hr.bool, device=x.device)
    # The mask lies in memory as x does.
    order = order_in_memory(x)
    shape = [x.shape[axis] for axis in order]
    mask = generator_on(x.device).bernoulli(shape, probability=1 - probability)
    mask = hr.moveaxis(mask, range(x.ndim), order)
    return _dropout_backward(x, mask, kept_scale(probability)), mask


@of_arrays("native_dropout_backward", keeps_order=True)
def _dropout_backward(gradient: Array, mask: Array, scale: float) -> Operand:
    if gradient.dtype not in INEXACT:
        gradient = cast(gradient, dtype_of(None))
    wide = widened(gradient)
    return cast(wide * cast(mask, wide.dtype) * scale, gradient.dtype)
