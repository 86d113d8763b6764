#!/usr/bin/env python3
"""The same dask.array programs on Headrace's chunks and on NumPy's, on a local cluster.

The inputs are held by the workers. Each figure is the median of the rounds after the first.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import dask.array as da
import headrace as hr
import numpy as np
from distributed import Client, LocalCluster, wait

COLUMNS = 1024


def haversine(x: Any, y: Any) -> Any:
    a = da.sin((x - 0.7) / 2) ** 2 + da.cos(x) * 0.76 * da.sin((y + 1.3) / 2) ** 2
    return (2 * 6371 * da.arcsin(da.sqrt(a))).mean()


def polynomial(x: Any, y: Any) -> Any:
    return ((1 - x) ** 2 + 100 * (y - x * x) ** 2).sum()


def correlation(x: Any, y: Any) -> Any:
    x, y = ((each - each.mean(axis=0)) / each.std(axis=0) for each in (x, x + y))
    return (x * y).mean(axis=0)


def cross_entropy(x: Any, y: Any) -> Any:
    shifted = x - x.max(axis=1, keepdims=True)
    return -(y * (shifted - da.log(da.exp(shifted).sum(axis=1, keepdims=True)))).sum(axis=1)


def plain_sum(x: Any, y: Any) -> Any:
    return x.sum()


PROGRAMS: list[Callable[[Any, Any], Any]] = [
    haversine,
    polynomial,
    correlation,
    cross_entropy,
    plain_sum,
]


def measure(client: Client, result: Any, rounds: int) -> tuple[Any, float, float]:
    """The values, the seconds that pass, and the workers' processor seconds."""
    elapsed, used = [], []
    inputs = len(client.who_has())
    for _ in range(rounds + 1):
        used_before = sum(client.run(time.process_time).values())
        start = time.perf_counter()
        values = np.asarray(result.compute())
        elapsed.append(time.perf_counter() - start)
        used.append(sum(client.run(time.process_time).values()) - used_before)
        # The next round must not find this one's results.
        while len(client.who_has()) > inputs:
            time.sleep(0.01)
    return values, statistics.median(elapsed[1:]), statistics.median(used[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--threads", type=int, default=1, help="of each worker")
    parser.add_argument("--chunks", type=int, default=8, help="of each of the two f32 inputs")
    parser.add_argument("--chunk-mib", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    rows = options.chunk_mib * 2**20 // (4 * COLUMNS)
    with (
        LocalCluster(
            n_workers=options.workers,
            threads_per_worker=options.threads,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster) as client,
    ):
        generator = da.random.default_rng(1)
        shape, chunks = (options.chunks * rows, COLUMNS), (rows, COLUMNS)
        plain = client.persist([generator.random(shape, "f4", chunks=chunks) for _ in "xy"])
        ours = client.persist([x.to_backend("headrace") for x in plain])
        wait(ours)
        print(f"On {hr.Device()}, in ms: NumPy's, Headrace's and their ratio")
        print(f"{'':14}{'elapsed':>22}{'processor':>22}")
        for program in PROGRAMS:
            expected, *theirs = measure(client, program(*plain), options.rounds)
            values, *own = measure(client, program(*ours), options.rounds)
            np.testing.assert_allclose(values, expected, rtol=1e-3)
            pairs = zip(theirs, own, strict=True)
            columns = (f"{a * 1e3:8.0f}{b * 1e3:8.0f}{a / b:6.1f}" for a, b in pairs)
            print(f"{program.__name__:14}{''.join(columns)}", flush=True)


if __name__ == "__main__":
    main()
