#!/usr/bin/env python3
"""Times selection, counting, gathers, scatters and joins beside their peers, and checks them.

A time is the host's, from the call until its result is in the device's memory: the median of five.
The roof is a copy of the fewest bytes that the work must move, at the rate of a large copy.
"""

import argparse
import functools
import importlib
import math
import os
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import headrace as hr
from array_libraries import LIBRARIES
from measure import Scorecard, finish

Work = Callable[..., Any]  # of a library's namespace, and then the arrays


class Inputs:
    """The same values on every device."""

    def __init__(self, device: str) -> None:
        self.generator = hr.random.Generator(1, device=device)

    def reals(self, *shape: int, data: str = "random") -> Any:
        x = self.generator.uniform(shape, dtype=hr.float32)
        if data == "sorted":
            return hr.arange(x.size, dtype=x.dtype, device=x.device).reshape(shape) / (x.size + 64)
        if data == "skewed":
            return hr.square(hr.square(x * x))
        return {"random": x, "equal": x * 0 + 0.25, "few": hr.floor(x * 4) / 4}[data]

    def keys(self, bins: int, size: int, data: str = "random") -> Any:
        if data == "random":
            return self.generator.integers((size,), high=bins, dtype=hr.int64)
        return hr.minimum((self.reals(size, data=data) * bins).astype(hr.int64), bins - 1)


@dataclass
class Case:
    name: str
    inputs: Callable[[Inputs], Any]  # gives the arrays
    work: Work  # in NumPy's words
    torch: Work | None = None  # None if those are PyTorch's too
    jax: Work | None = None  # None if it cannot be compiled
    least_bytes: float = 0
    has_roof_target: bool = False
    tolerance: float = 0


def add_at(np: Any, x: Any, indices: Any, values: Any) -> Any:
    np.add.at(x, indices, values)
    return x


def assign(np: Any, x: Any, indices: Any, values: Any) -> Any:
    x[indices] = values
    return x


def take(np: Any, x: Any, indices: Any) -> Any:
    return x[indices]


def selections(n: int, data: str) -> Iterator[Case]:
    def masked(make: Inputs) -> tuple[Any, ...]:
        return (x := make.reals(n, data=data)), x < 0.5

    yield Case("x[mask], half true", masked, take, least_bytes=7 * n, has_roof_target=True)
    yield Case(
        "x[x < 0.01]",
        lambda make: (make.reals(n, data=data),),
        lambda np, x: x[x < 0.01],
        least_bytes=4.04 * n,
        has_roof_target=True,
    )
    yield Case(
        "nonzero, half true",
        lambda make: masked(make)[1:],
        lambda np, mask: np.nonzero(mask)[0],
        lambda torch, mask: torch.nonzero(mask)[:, 0],
        least_bytes=5 * n,
        has_roof_target=True,
    )


def bincount(n: int, data: str, bins: int) -> Case:
    return Case(
        f"bincount into {bins}",
        lambda make: (make.keys(bins, n // 2, data),),
        lambda np, keys: np.bincount(keys, minlength=bins),
        jax=lambda np, keys: np.bincount(keys, length=bins),
        least_bytes=4 * n,
        has_roof_target=bins == 256,
    )


def counts(n: int, data: str) -> Iterator[Case]:
    def histogram(np: Any, x: Any) -> Any:
        return np.histogram(x, 256, (0, 1))[0]

    yield from (bincount(n, data, bins) for bins in (256, 10**6))
    yield Case(
        "histogram into 256",
        lambda make: (make.reals(n, data=data),),
        histogram,
        # It counts in f32.
        lambda torch, x: torch.histc(x, 256, 0, 1),
        histogram,
        4 * n,
        has_roof_target=True,
    )


def gathers(n: int, data: str) -> Iterator[Case]:
    rows = max(n // 128, 1)
    yield Case(
        "take rows of 128",
        lambda make: (make.reals(rows, 128), make.keys(rows, rows, data)),
        take,
        jax=take,
        least_bytes=8 * n,
        has_roof_target=True,
    )
    yield Case(
        "take elements",
        lambda make: (make.reals(n), make.keys(n, n // 2, data)),
        take,
        jax=take,
        least_bytes=8 * n,
    )


def scatter_add(n: int, data: str, *row: int) -> Case:
    count = max(n // math.prod(row), 16)
    return Case(
        f"add {f'rows of {row[0]}' if row else 'elements'} into 1/16 as many"
        + (", skewed" if data == "skewed" else ""),
        lambda make: (
            make.reals(count // 16, *row) * 0,
            make.keys(count // 16, count, data),
            make.reals(count, *row),
        ),
        add_at,
        lambda torch, x, indices, values: x.index_add_(0, indices, values),
        lambda np, x, indices, values: x.at[indices].add(values),
        4.5 * n if row else 12.5 * n,
        tolerance=0.01,  # the peers add long runs one by one
    )


def joins(n: int) -> Iterator[Case]:
    for name, shapes, join in (
        ("stack 4 vectors", [(n // 4,)] * 4, lambda np, *parts: np.stack(parts, -1)),
        ("concat 2 matrices", [(n // 128, 64)] * 2, lambda np, *parts: np.concatenate(parts, -1)),
    ):
        inputs = functools.partial(lambda shapes, make: [make.reals(*s) for s in shapes], shapes)
        yield Case(name, inputs, join, jax=join, least_bytes=8 * n, has_roof_target=True)


def target_cases(n: int) -> Iterator[Case]:
    for family in (selections, counts, gathers):
        yield from family(n, "random")
    yield from (scatter_add(n, data, 128) for data in ("random", "skewed"))
    yield from joins(n)


def other_cases(n: int) -> Iterator[Case]:
    """Other data and lengths, and work with no target."""
    sizes = [(n, "sorted"), (n, "equal"), (n, "few"), (n // 128, "random"), (1000, "random")]
    for size, data in sizes:
        every = [*selections(size, data), *counts(size, data), *gathers(size, data)]
        for case in [*every, scatter_add(size, data, 128)]:
            case.name += f", {data if size == n else size}"
            yield case
    yield scatter_add(n // 8, "random")
    yield Case(
        "bincount into 256, with weights",
        lambda make: (make.keys(256, n // 8), make.reals(n // 8).astype(hr.float64)),
        lambda np, keys, weights: np.bincount(keys, weights, 256),
        tolerance=1e-9,
    )
    yield Case(
        "assign elements",
        lambda make: (
            make.reals(n // 8),
            (keys := make.keys(n // 8, n // 8)),
            keys.astype(hr.float32),  # the peers let any of the repeated ones win
        ),
        assign,
    )


def seconds_of(run: Callable[[], Any], wait: Callable[[Any], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        wait((run(),))
        return time.perf_counter() - start

    # The first two may still compile: a check of indices joins that of the run before.
    fastest = min(once(), once(), once())
    return fastest if fastest > 0.05 else statistics.median(once() for _ in range(5))


class Bench:
    def __init__(self, devices: list[str], peers: list[str]) -> None:
        self.own = {device: LIBRARIES["headrace"](device) for device in devices}
        self.peers = {peer: LIBRARIES[peer](devices[0]) for peer in peers}
        self.all_agree = True
        if "jax.jit" in peers:
            importlib.import_module("jax").config.update("jax_enable_x64", True)

    def copy_rate(self, n: int) -> float:
        """The fastest library's, in bytes a second."""
        device, own = next(iter(self.own.items()))
        x = Inputs(device).reals(2 * n)
        own.wait((x,))
        times = [seconds_of(x.copy, own.wait)]
        if torch := self.peers.get("torch"):
            source, target = (torch.np.from_dlpack(x.copy()) for _ in range(2))
            times.append(seconds_of(lambda: target.copy_(source), torch.wait))
        return 16 * n / min(times)

    def time_peers(self, case: Case) -> tuple[dict[str, float], Any]:
        """Also the result of the first."""
        times, expected = {}, None
        device, own = next(iter(self.own.items()))
        for name, peer in self.peers.items():
            work = {"torch": case.torch or case.work, "jax.jit": case.jax}.get(name, case.work)
            if work is None:
                continue
            inputs = case.inputs(Inputs(device))
            own.wait(inputs)
            run = functools.partial(peer.step(work), *map(peer.np.from_dlpack, inputs))
            peer.wait((result := run(),))
            if expected is None:
                expected = hr.asarray(result, copy=True)
                own.wait((expected,))
            times[name] = seconds_of(run, peer.wait)
        return times, expected

    def time(self, case: Case) -> dict[str, float]:
        times, expected = self.time_peers(case)
        for device, own in self.own.items():
            inputs = case.inputs(Inputs(device))
            own.wait(inputs)
            run = functools.partial(case.work, hr, *inputs)
            if agree(run(), expected.to_device(device), case.tolerance):
                times[device] = seconds_of(run, own.wait)
            else:
                times[device], self.all_agree = math.nan, False
        return times


def agree(found: Any, expected: Any, tolerance: float) -> bool:
    return found.shape == expected.shape and bool(
        (abs(found - expected) <= tolerance * abs(expected)).all()
    )


def score(card: Scorecard, rows: list[tuple[Case, dict[str, float]]], bench: Bench) -> None:
    first, *others = bench.own
    speedups = [times["best"] / times[first] for _, times in rows]
    card.at_least("times the best peer, geometric mean", 2, [statistics.geometric_mean(speedups)])
    card.at_least("times the best peer, each", 0.8 if first == "cpu" else 0.9, speedups)
    if first != "cpu":
        shares = [times["roof"] / times[first] for case, times in rows if case.has_roof_target]
        card.at_least("share of the roof", 0.75, shares)
        adds = [s for (case, _), s in zip(rows, speedups, strict=True) if case.work is add_at]
        card.at_least("scatter-add, times the peers' atomic one", 1, adds)
    for other in others:
        card.at_most(f"time on {other} over {first}", 1.25, [t[other] / t[first] for _, t in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", nargs="+", default=["cuda:0"], help="peers use the first")
    peers = ["numpy", "cupy", "torch", "jax.jit"]
    parser.add_argument("--peers", nargs="+", required=True, choices=peers, help="the first checks")
    parser.add_argument("--scale", type=int, default=1, help="makes arrays this many times smaller")
    parser.add_argument("--others", action="store_true", help="adds other data and lengths")
    options = parser.parse_args()
    if not 1 <= options.scale <= 1024:
        parser.error("--scale is from 1 to 1024")
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    n = 2**27 // options.scale
    bench = Bench(options.devices, options.peers)
    rate = bench.copy_rate(n)
    columns = [*options.devices, *options.peers]
    print(f"A copy moves {rate / 1e9:.0f} GB/s. Times are in ms, for {n} f32 elements.\n")
    print("| Work |", " | ".join(columns), "| Times the best peer | Share of the roof |")
    print("|---" * (len(columns) + 3) + "|")

    def measured(case: Case, shows_roof: bool) -> tuple[Case, dict[str, float]]:
        times = bench.time(case)
        times["best"] = min(times.get(peer, math.inf) for peer in options.peers)
        times["roof"], own = case.least_bytes / rate, times[columns[0]]
        cells = [f"{times[name] * 1e3:.3f}" if name in times else "" for name in columns]
        cells += [f"{times['best'] / own:.2f}", f"{times['roof'] / own:.2f}" if shows_roof else ""]
        print(f"| {case.name} |", " | ".join(cells), "|", flush=True)
        return case, times

    card = Scorecard()
    score(card, [measured(case, True) for case in target_cases(n)], bench)
    for case in other_cases(n) if options.others else ():
        measured(case, False)
    finish([""], card, not bench.all_agree)


if __name__ == "__main__":
    main()
