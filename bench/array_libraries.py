"""The libraries that array_targets.py times, each behind the same few calls."""

import functools
import importlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy
from array_programs import Array, Results

Step = Callable[..., Results]


@dataclass
class Library:
    np: Any
    uniform: Callable[[tuple[int, ...]], Array]  # of f32, in [0, 1)
    wait: Callable[[Results], object] = lambda results: None
    start: Callable[[Results], object] = lambda results: None
    compile: Callable[[Step], Step] | None = None

    def step(self, function: Step) -> Step:
        bound = functools.partial(function, self.np)
        return self.compile(bound) if self.compile else bound


def with_functions(module: Any, **functions: Callable[..., Array]) -> Any:
    return SimpleNamespace(**vars(module) | functions)


def open_headrace(device: str) -> Library:
    import headrace as hr

    generator, queue = hr.random.Generator(1, device=device), hr.Queue.current(device)

    def wait(results: Results) -> None:
        hr.evaluate(*results)
        queue.wait()

    return Library(
        hr,
        lambda shape: generator.uniform(shape, dtype=hr.float32),
        wait,
        start=lambda results: hr.evaluate(*results),
    )


def open_numpy(device: str) -> Library:
    generator = numpy.random.default_rng(1)
    return Library(numpy, lambda shape: generator.random(shape, dtype=numpy.float32))


def open_cupy(device: str) -> Library:
    cupy = importlib.import_module("cupy")
    generator = cupy.random.default_rng(1)
    return Library(
        with_functions(cupy, astype=lambda x, dtype: x.astype(dtype)),
        lambda shape: generator.random(shape, dtype=cupy.float32),
        lambda results: cupy.cuda.Device().synchronize(),
    )


def open_torch(device: str) -> Library:
    torch = importlib.import_module("torch")
    place = "cpu" if device == "cpu" else "cuda"
    np = with_functions(
        torch,
        astype=lambda x, dtype: x.to(dtype),
        copy=torch.clone,
        max=torch.amax,
        pad=lambda x, width: torch.nn.functional.pad(x, (width,) * (2 * x.ndim)),
    )
    return Library(
        np,
        lambda shape: torch.rand(shape, device=place),
        lambda results: getattr(torch, place).synchronize(),
    )


def open_torch_compile(device: str) -> Library:
    torch, library = importlib.import_module("torch"), open_torch(device)

    def compile_alone(step: Step) -> Step:
        # Every partial has the same code, and after a few shapes for one code it is not compiled.
        torch._dynamo.config.recompile_limit = 64
        compiled: Step = torch.compile(step, dynamic=False, fullgraph=True)
        return compiled

    library.compile = compile_alone
    return library


def open_jax_jit(device: str) -> Library:
    jax = importlib.import_module("jax")
    if device == "cpu":
        jax.config.update("jax_platforms", "cpu")
    # Its default rounds the operands of an f32 product to fewer bits than the others do.
    jax.config.update("jax_default_matmul_precision", "highest")
    seeds = itertools.count()
    return Library(
        jax.numpy,
        lambda shape: jax.random.uniform(jax.random.key(next(seeds)), shape),
        jax.block_until_ready,
        compile=jax.jit,
    )


LIBRARIES = {
    "headrace": open_headrace,
    "numpy": open_numpy,
    "cupy": open_cupy,
    "torch": open_torch,
    "torch.compile": open_torch_compile,
    "jax.jit": open_jax_jit,
}


def torch_softmax(np: Any, x: Array) -> Results:
    return (np.softmax(x, -1),)


def torch_layer_norm(np: Any, x: Array, weight: Array, bias: Array) -> Results:
    return (np.layer_norm(x, weight.shape, weight, bias),)
