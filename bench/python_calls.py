#!/usr/bin/env python3
"""The host's time for a warm call on small arrays from Python, beside PyTorch and CuPy.

A figure is the median of 15 rounds of 500 calls, on arrays of n elements a side.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import headrace as hr
import numpy as np

TARGET_MICROSECONDS = 6
CALLS = 500  # fewer than a driver queues before it makes the host wait
ROUNDS = 15

Calls = dict[str, Callable[[], object]]


def own_calls(device: hr.Device, n: int) -> Calls:
    generator = hr.random.Generator(1, device=device)
    x, y, z = (generator.normal(n, dtype=hr.float32) for _ in range(3))
    a = hr.dense(generator.normal((n, n), dtype=hr.float32))
    add, relu = hr.Map("z = x + y;"), hr.Map("z = max(a*x + y, 0);")
    np.testing.assert_array_equal(add(x=x, y=y).numpy(), x.numpy() + y.numpy())
    np.testing.assert_allclose((a @ x).numpy(), a.elements.numpy() @ x.numpy(), atol=1e-4)
    return {
        "add, into an array": lambda: add(x=x, y=y, z=z),
        "add": lambda: add(x=x, y=y),
        "relu(a*x + y)": lambda: relu(x=x, y=y, a=2.0),
        "sum": lambda: hr.evaluate(hr.sum(x)),
        "dot": lambda: hr.evaluate(hr.dot(x, y)),
        "axpy": lambda: hr.axpy(2.0, x, z),
        "matrix @ vector": lambda: a @ x,
    }


def torch_calls(n: int) -> Calls:
    import torch

    x, y, z = torch.randn(3, n, device="cuda")
    a = torch.randn(n, n, device="cuda")
    return {
        "add, into an array": lambda: torch.add(x, y, out=z),
        "add": lambda: x + y,
        "relu(a*x + y)": lambda: torch.add(y, x, alpha=2.0).relu_(),
        "sum": x.sum,
        "dot": lambda: x.dot(y),
        "axpy": lambda: z.add_(x, alpha=2.0),
        "matrix @ vector": lambda: a @ x,
    }


def cupy_calls(n: int) -> Calls:
    import cupy

    x, y, z = cupy.asarray(np.random.default_rng(1).normal(size=(3, n)), dtype="float32")
    return {"add, into an array": lambda: cupy.add(x, y, out=z), "add": lambda: x + y, "sum": x.sum}


def microseconds(call: Callable[[], object], queue: hr.Queue) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        times.append((time.perf_counter() - start) / CALLS * 1e6)
        queue.wait()
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("-n", type=int, default=64)
    options = parser.parse_args()
    device = hr.Device(options.device)
    queue = hr.Queue.current(device)
    peers = [torch_calls(options.n), cupy_calls(options.n)] if device.backend == "cuda" else []
    print(f"| Call | Headrace, µs (target {TARGET_MICROSECONDS}) | PyTorch | CuPy |")
    print("|---|--:|--:|--:|")
    for name, call in own_calls(device, options.n).items():
        own = microseconds(call, queue)
        cells = [f"{microseconds(peer[name], queue):.1f}" if name in peer else "" for peer in peers]
        verdict = ", **missed**" if own > TARGET_MICROSECONDS else ""
        print(f"| {name} | {own:.1f}{verdict} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
