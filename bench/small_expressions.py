#!/usr/bin/env python3
"""Small work on a GPU: many different expressions from an empty cache, and what interpreting costs.

The table gives the device's time for a warm call when it is interpreted, when it is compiled, and
by default. It is the evidence for the bounds in src/gpu/fused/interpreter.cpp.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable

import headrace as hr
import numpy as np
from measure import Scorecard

EXPRESSIONS = 300
TARGET_SECONDS = 3

UNARY = ("abs", "sin", "cos", "tanh", "negative", "square", "floor")
BINARY = ("add", "subtract", "multiply", "maximum", "minimum")
ENDINGS = ("positive", "positive", "sum", "max", "cumulative_sum")

Work = Callable[[hr.Array, hr.Array], hr.Array]


def different_formulas() -> list[tuple[str, ...]]:
    dice = random.Random(0)
    formulas: dict[tuple[str, ...], None] = {}
    while len(formulas) < EXPRESSIONS:
        steps = dice.choices(UNARY + BINARY, k=dice.randint(2, 12))
        formulas[(*steps, dice.choice(ENDINGS))] = None
    return list(formulas)


def seconds_of_formulas(device: hr.Device) -> float:
    """Each result is read before the next formula begins, and is checked afterwards."""
    hosts = [
        np.random.default_rng(0).uniform(0.1, 0.9, (2, 1000)).astype(dtype)
        for dtype in ("f4", "f8" if device.supports(hr.float64) else "f4")
    ]

    def results(device: hr.Device) -> tuple[list[np.ndarray], float]:
        arrays = [hr.asarray(host, device=device, copy=True) for host in hosts]
        found = []
        start = time.perf_counter()
        for k, formula in enumerate(different_formulas()):
            x, y = arrays[k % 2]
            for name in formula:
                x = getattr(hr, name)(x, y) if name in BINARY else getattr(hr, name)(x)
            found.append(x.numpy())
        return found, time.perf_counter() - start

    found, seconds = results(device)
    for own, wanted in zip(found, results(hr.Device("cpu"))[0], strict=True):
        np.testing.assert_allclose(own, wanted, rtol=1e-3, atol=1e-3)
    return seconds


def chain(functions: str, length: int) -> Work:
    steps = [getattr(hr, name) for name in functions.split()]

    def work(x: hr.Array, y: hr.Array) -> hr.Array:
        for k in range(length):
            x = steps[k % len(steps)](x, y)
        return x

    return work


def cases(largest: int) -> list[tuple[str, Work, tuple[int, ...]]]:
    sizes = [(n,) for n in (1000, 2**14, 2**16, 2**18, 2**20) if n <= largest]
    maps = {f"{n} of + and *": chain("multiply add", n) for n in (2, 16, 64, 256)}
    maps["64 of / and max"] = chain("divide maximum", 64)
    folds: dict[str, Work] = {
        "sum": lambda x, y: hr.sum(x * y, axis=-1),
        "var": lambda x, y: hr.var(x * y, axis=-1),
        "row program": lambda x, y: x * y - hr.mean(x * y, axis=-1, keepdims=True),
        "scan": lambda x, y: hr.cumulative_sum(x * y, axis=-1),
    }
    lines = [(100,), (1000,), (4096,), (2**14,), (64, 64), (256, 256), (1024, 1024)]
    lines = [shape for shape in lines if np.prod(shape) <= largest]
    return [
        (name, work, shape)
        for works, shapes in ((maps, sizes), (folds, lines))
        for name, work in works.items()
        for shape in shapes
    ]


def microseconds(work: Work, host: np.ndarray, scope: str, device: hr.Device) -> float:
    """The calls queue behind a long kernel, so the device does not wait for the host."""
    os.environ["HEADRACE_INTERPRET"] = scope
    with hr.Queue(device) as queue:
        x, y = hr.asarray(host, device=device, copy=True)
        timer = hr.Timer(queue, samples=10, warmups=0, warm=True)
        long_kernel = timer.reread(1 << 24, 4000 if device.is_gpu else 1)
        seconds = []
        for _ in range(3):
            long_kernel()
            seconds.append(timer.seconds(lambda: hr.evaluate(work(x, y))))
    return 1e6 * min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="as in cuda:0")
    parser.add_argument("--dtype", default="float32", help="of the table")
    parser.add_argument("--largest", type=int, default=2**20, help="elements in the table")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        # The drivers have caches of their own.
        os.environ.update(
            HEADRACE_KERNEL_CACHE=cache, CUDA_CACHE_DISABLE="1", POCL_KERNEL_CACHE="0"
        )
        device = hr.Device(options.device)
        seconds = seconds_of_formulas(device)
        name = f"{EXPRESSIONS} expressions from an empty cache, by {len(os.listdir(cache))} kernels"
        card = Scorecard()
        card.at_most(f"{name}, seconds", TARGET_SECONDS, [seconds])
        print(card.table(), end="\n\n")

        print("| Work | Shape | Interpreted, us | Compiled | Default |\n|---|---|--:|--:|--:|")
        for name, work, shape in cases(options.largest):
            host = np.random.default_rng(0).uniform(0.5, 0.9, (2, *shape)).astype(options.dtype)
            times = [microseconds(work, host, scope, device) for scope in ("all", "none", "small")]
            print(f"| {name} | {shape} |", *(f"{us:.1f} |" for us in times), flush=True)
    sys.exit(1 if card.missed else 0)


if __name__ == "__main__":
    main()
