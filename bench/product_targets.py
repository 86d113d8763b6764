#!/usr/bin/env python3
"""Times matrix products beside a roof and a peer, and checks some elements of each.

The peer is PyTorch on cuda, which calls cuBLAS, and NumPy on the CPU. The roof is a plain kernel
that moves the product's fewest bytes: a read, or a copy if the result is over a fifth of them. A
time is the host's, for calls that follow each other with no wait.
"""

import argparse
import math
import random
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import headrace as hr
from measure import Scorecard, finish

SAMPLES = 5
SAMPLE_SECONDS = 0.005
TARGETS = {"2 to 8 columns": 0.85, "16 columns": 0.75, "Gram": 0.8, "batch": 0.8}


@dataclass(frozen=True)
class Case:
    """`formula` is of the arrays a and b. With no second shape, b is a's mean."""

    kind: str
    formula: str
    dtype: str
    a: tuple[int, ...]
    b: tuple[int, ...] = ()

    def __str__(self) -> str:
        shapes = ", ".join("x".join(map(str, shape)) for shape in (self.a, self.b) if shape)
        return f"`{self.formula}`, {self.dtype} {shapes}"

    def inputs(self, device: hr.Device) -> dict[str, Any]:
        rng = hr.random.default_rng(1)
        with hr.Queue.current(device):
            a, b = (
                (rng.random(shape, dtype=hr.float32) * 4 - 1).astype(self.dtype)
                for shape in (self.a, self.b or self.a[-1:])
            )
        hr.evaluate(a, b)
        return {"a": a, "b": b}


def target_cases(scale: int) -> Iterator[Case]:
    side = 16384 // math.isqrt(scale)
    for k in 2, 4, 8, 16:
        kind = "16 columns" if k == 16 else "2 to 8 columns"
        yield Case(kind, "a @ b", "float32", (side, side), (side, k))
    for dtype, size in ("float64", 2**27 // scale), ("float32", 2**28 // scale):
        for k in 8, 16, 32:
            yield Case("Gram", "a.T @ a", dtype, (size // k, k))
    for k in 3, 4, 8, 16:
        shape = 2**26 // scale // k**2, k, k
        yield Case("batch", "a @ b", "float32", shape, shape)
    for dtype in "float32", "float64", "bfloat16":
        yield Case("large", "a @ b", dtype, (side // 4,) * 2, (side // 4,) * 2)
    yield Case("large", "a.mT @ b", "float32", (16, side // 16, side // 16), (side // 16, 1000))


def other_cases(scale: int) -> Iterator[Case]:
    n = 2**22 // scale
    yield Case("other", "a @ b", "float32", (n, 64), (64, 4))
    yield Case("other", "b @ a.T", "float32", (n, 64), (4, 64))
    yield Case("other", "b.T @ a", "float32", (n, 64), (n, 4))
    yield Case("other", "a.T @ b", "float32", (64, n), (64, 4))
    yield Case("other", "(a - b).T @ (a - b)", "float32", (4 * n, 16))
    yield Case("other", "(a - b).T @ (a - b)", "float64", (n, 32))
    yield Case(
        "other",
        "a @ b",
        "int32",
        (2048 // math.isqrt(scale),) * 2,
        (2048 // math.isqrt(scale),) * 2,
    )
    for side in 16, 64, 100, 256:
        yield Case("small", "a @ b", "float32", (side, side), (side, side))


def random_cases(scale: int, count: int, seed: int) -> Iterator[Case]:
    rng = random.Random(seed)

    def between(low: float, high: float) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    for _ in range(count):
        dtype = rng.choice(["float32", "float32", "float64", "bfloat16"])
        size, thin = between(2**25, 2**27) // scale, between(2, 32)
        columns = between(8, 20000)
        tall = size // columns, columns
        m, k, n = (between(2, 32) for _ in range(3))
        members = size // (m * k + k * n)
        yield rng.choice(
            [
                Case("random", "a @ b", dtype, tall, (columns, thin)),
                Case("random", "b.T @ a", dtype, tall, (tall[0], min(thin, columns))),
                Case("random", "a.T @ a", dtype, (size // thin, thin)),
                Case("random", "a @ b", dtype, (members, m, k), (members, k, n)),
            ]
        )


def seconds_of(work: Callable[[], object], wait: Callable[[], object]) -> float:
    def sample(runs: int) -> float:
        start = time.perf_counter()
        for _ in range(runs):
            work()
        wait()
        return (time.perf_counter() - start) / runs

    sample(1)
    runs = math.ceil(SAMPLE_SECONDS / sample(1))
    return statistics.median(sample(runs) for _ in range(SAMPLES))


def check(case: Case, arrays: dict[str, Any]) -> None:
    """The corners and the centre, against folds in f64."""
    a, b = (eval(factor, arrays) for factor in case.formula.split("@"))
    found = eval(case.formula, arrays)
    for share in 0, 0.5, 1:
        *member, row, column = (round(share * (extent - 1)) for extent in found.shape)
        first, second = (x[tuple(member[: x.ndim - 2])] for x in (a, b))
        terms = first[row].astype(hr.float64) * second[:, column].astype(hr.float64)
        error = abs(float(found[(*member, row, column)]) - float(terms.sum()))
        tolerance = {"float64": 1e-13, "bfloat16": 2**-8}.get(case.dtype, 1e-5)
        if not error <= tolerance * float(abs(terms).sum()):
            raise ArithmeticError(f"{case} is wrong by {error:g}")


def peer_seconds(case: Case, arrays: dict[str, Any], device: hr.Device) -> float:
    code = compile(case.formula, "formula", "eval")
    if device.backend == "cpu" and case.dtype != "bfloat16":
        given = {name: arrays[name].numpy() for name in "ab"}
        return seconds_of(lambda: eval(code, given), lambda: None)
    if device.backend != "cuda" or "int" in case.dtype:
        return math.nan
    import torch

    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    given = {name: torch.from_dlpack(arrays[name]) for name in "ab"}
    return seconds_of(lambda: eval(code, given), torch.cuda.synchronize)


def measure(case: Case, device: hr.Device) -> dict[str, float]:
    arrays, queue = case.inputs(device), hr.Queue.current(device)
    check(case, arrays)
    code = compile(case.formula, "formula", "eval")
    written = eval(code, arrays).nbytes
    moved = arrays["a"].nbytes + arrays["b"].nbytes + written
    roof = hr.Timer(queue).roof("copy" if 5 * written > moved else "read", moved)
    return {
        "own": seconds_of(lambda: hr.evaluate(eval(code, arrays)), queue.wait),
        "roof": seconds_of(roof, queue.wait),
        "peer": peer_seconds(case, arrays, device),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", type=hr.Device)
    parser.add_argument("--scale", type=int, default=1, help="divides the sizes; a square")
    parser.add_argument("--random", type=int, default=24, help="how many random shapes")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    cases = [
        *target_cases(options.scale),
        *other_cases(options.scale),
        *random_cases(options.scale, options.random, options.seed),
    ]
    print(f"| {options.device.name} | us | Share of the roof | Times the peer |\n|---|--:|--:|--:|")
    times = {}
    for case in cases:
        times[case] = measure(case, options.device)
        own, roof, peer = times[case].values()
        print(f"| {case} | {own * 1e6:.1f} | {roof / own:.2f} | {peer / own:.2f} |", flush=True)

    def ratios(kind: str, other: str) -> list[float]:
        return [each[other] / each["own"] for case, each in times.items() if case.kind == kind]

    card = Scorecard()
    if options.device.backend == "cuda":
        for kind, target in TARGETS.items():
            card.at_least(f"{kind}: share of the roof", target, ratios(kind, "roof"))
        card.at_least("large: times the speed of cuBLAS", 0.97, ratios("large", "peer"))
    if shares := ratios("random", "roof"):
        median, least = statistics.median(shares), min(shares)
        card.notes += ["", f"Random shapes: median {median:.2f} of the roof, least {least:.2f}"]
    print()
    finish([], card, failed=False)


if __name__ == "__main__":
    main()
