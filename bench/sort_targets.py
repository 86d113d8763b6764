#!/usr/bin/env python3
"""Times sorts, selections, sets and searches beside their peers, and verifies every result."""

import argparse
import importlib
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import headrace as hr
import numpy as np
from measure import Scorecard, finish

Call = Callable[..., Any]


def library(name: str) -> Any:
    return importlib.import_module(name)


def numpys_top(x: Any) -> Any:
    top = np.argpartition(x, -10)[:, -10:]
    return np.sort(np.take_along_axis(x, top, -1))[:, ::-1]


# Each takes the library's namespace first. A peer that is absent lacks the call, or takes 0.2 s.
OPERATIONS: dict[str, dict[str, Call]] = {
    "sort": dict.fromkeys(("headrace", "numpy", "cupy", "jax"), lambda xp, x: xp.sort(x))
    | {"torch": lambda xp, x: xp.sort(x).values},
    "argsort": dict.fromkeys(
        ("headrace", "numpy", "torch"), lambda xp, x: xp.argsort(x, stable=True)
    )
    | {"cupy": lambda xp, x: xp.argsort(x)},
    "top 10": {
        "headrace": lambda xp, x: xp.top_k(x, 10),
        "numpy": lambda _, x: numpys_top(x),
        "torch": lambda xp, x: xp.topk(x, 10).values,
        "jax": lambda _, x: library("jax").lax.top_k(x, 10),
    },
    "median": dict.fromkeys(
        ("headrace", "numpy", "torch", "cupy", "jax"), lambda xp, x: xp.median(x)
    ),
    "unique_counts": dict.fromkeys(
        ("headrace", "numpy", "torch", "cupy"), lambda xp, x: xp.unique(x, return_counts=True)
    ),
    "searchsorted": dict.fromkeys(
        ("headrace", "numpy", "torch", "cupy", "jax"), lambda xp, a, x: xp.searchsorted(a, x)
    ),
}


@dataclass(frozen=True)
class Case:
    operation: str
    data: str
    dtype: str
    shape: tuple[int, ...]
    table: int = 0

    def __str__(self) -> str:
        table = f" in {self.table}" if self.table else ""
        shape = " x ".join(map(str, self.shape))
        return f"{self.operation}, {self.dtype} {shape}{table}, {self.data}"

    def inputs(self, device: hr.Device) -> list[hr.Array]:
        """The values are the same on every device."""
        rng = hr.random.default_rng(1, device=device)
        size = int(np.prod(self.shape))
        real = hr.float64 if self.dtype == "float64" else hr.float32
        makers: dict[str, Callable[[int], hr.Array]] = {
            "uniform": lambda n: rng.random(n, dtype=real),
            "normal": lambda n: rng.standard_normal(n, dtype=real),
            "under 10^6": lambda n: rng.integers(0, 10**6, n),
            "under 2^16": lambda n: rng.integers(0, 2**16, n),
            "16 values": lambda n: rng.integers(0, 16, n),
            "skewed": lambda n: hr.floor(rng.random(n, dtype=real) ** 8 * 2**16),
            "sorted": lambda n: hr.sort(rng.random(n, dtype=real)),
            "all equal": lambda n: hr.ones(n, device=device),
        }
        make = makers[self.data]
        arrays = [make(size).astype(self.dtype).reshape(self.shape)]
        if self.table:
            arrays.insert(0, hr.sort(make(self.table).astype(self.dtype)))
        hr.evaluate(*arrays)
        return arrays


def target_cases(n: int) -> Iterator[Case]:
    yield Case("sort", "uniform", "float32", (n,))
    yield Case("argsort", "uniform", "float32", (n,))
    yield Case("sort", "uniform", "float64", (n // 2,))
    yield Case("sort", "under 10^6", "int64", (n // 2,))
    for width in 32, 1000, 32768:
        yield Case("sort", "uniform", "float32", (n // width, width))
    yield Case("top 10", "uniform", "float32", (n // 32768, 32768))
    yield Case("median", "uniform", "float32", (n,))
    yield Case("unique_counts", "under 10^6", "int64", (n // 2,))
    yield Case("searchsorted", "uniform", "float32", (n,), n // 128)


def other_cases(n: int) -> Iterator[Case]:
    for operation in "sort", "argsort":
        for data in "normal", "skewed", "sorted", "all equal", "16 values":
            yield Case(operation, data, "float32", (n,))
        for length in 1000, n // 2048, n // 128, n // 13:
            yield Case(operation, "normal", "float32", (length,))
        yield Case(operation, "under 2^16", "int32", (n // 128,))
        yield Case(operation, "under 2^16", "uint8", (n,))
        yield Case(operation, "normal", "float16", (n,))
        yield Case(operation, "normal", "float64", (n // 2,))
        for width in 100, 5000:
            yield Case(operation, "normal", "float32", (n // width, width))
    yield Case("top 10", "normal", "float32", (n // 1000, 1000))
    yield Case("median", "16 values", "float32", (n,))
    for table in 1000, n // 8:
        yield Case("searchsorted", "normal", "float32", (n,), table)


def milliseconds(call: Callable[[], Any], repeats: int) -> float:
    """The median by the host's clock, after a call that is not timed."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        if len(times) > 1 and times[-1] > 0.2:
            break
    return statistics.median(times[1:]) * 1e3


def parts_of(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def waited_call(call: Call, inputs: list[hr.Array]) -> tuple[Any, ...]:
    results = parts_of(call(hr, *inputs))
    hr.evaluate(*results)
    hr.Queue.current(inputs[0].device).wait()
    return results


def peers_call(peer: str, case: Case, inputs: list[hr.Array]) -> Callable[[], tuple[Any, ...]]:
    call = OPERATIONS[case.operation][peer]
    if peer == "numpy":
        on_host = [x.numpy().copy() for x in inputs]
        return lambda: parts_of(call(np, *on_host))
    xp = library("jax.numpy" if peer == "jax" else peer)
    if peer == "jax":
        library("jax").config.update("jax_enable_x64", True)
    given = [xp.from_dlpack(hr.array(x)) for x in inputs]
    if peer == "jax":
        compiled = library("jax").jit(lambda *arrays: call(xp, *arrays))
        return lambda: parts_of(library("jax").block_until_ready(compiled(*given)))

    def waited() -> tuple[Any, ...]:
        results = parts_of(call(xp, *given))
        library("torch").cuda.synchronize()
        return results

    return waited


def expected(case: Case, inputs: list[hr.Array]) -> list[hr.Array]:
    """By NumPy, or on CUDA by PyTorch, whose own median is the lower of the middle two."""
    if inputs[0].device.backend != "cuda":
        results = peers_call("numpy", case, inputs)()
    elif case.operation == "median":
        ordered = library("torch").from_dlpack(hr.array(inputs[0])).sort().values
        results = (ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1].mean(),)
    else:
        results = peers_call("torch", case, inputs)()
    return [hr.array(result, device=inputs[0].device) for result in results]


def own_time(case: Case, inputs: list[hr.Array], right: list[hr.Array], repeats: int) -> float:
    call = OPERATIONS[case.operation]["headrace"]
    for found, wanted in zip(waited_call(call, inputs), right, strict=False):
        if found.shape != wanted.shape or not hr.all(found.to_device(wanted.device) == wanted):
            raise ArithmeticError(f"{case} is wrong on {found.device}")
    return milliseconds(lambda: waited_call(call, inputs), repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--also", help="a second device, such as the same card's OpenCL")
    parser.add_argument("--size", type=int, help="2^27 on a GPU, and 2^23 on the CPU")
    parser.add_argument("--peers", nargs="*", help="torch, cupy and jax on CUDA, and else numpy")
    parser.add_argument("--others", action="store_true", help="other lengths, types and data")
    parser.add_argument("--repeats", type=int, default=5)
    flags = parser.parse_args()
    device = hr.Device(flags.device)
    is_cpu = device.backend == "cpu"
    size = flags.size or (2**23 if is_cpu else 2**27)
    peers = flags.peers or (["torch", "cupy", "jax"] if device.backend == "cuda" else ["numpy"])

    print("| Work | ms | Copy | Best peer | Its ms | Speed-up | Second device |")
    print("|---" * 7 + "|")
    gains, lags = [], []
    for case in (other_cases if flags.others else target_cases)(size):
        inputs = case.inputs(device)
        right = expected(case, inputs)
        repeats = flags.repeats * (20 if inputs[-1].size < size // 100 else 1)
        own = own_time(case, inputs, right, repeats)
        copy = milliseconds(lambda x=inputs[-1]: waited_call(lambda _, y: y.copy(), [x]), repeats)  # type: ignore[misc]
        best, peer = min(
            (milliseconds(peers_call(peer, case, inputs), repeats), peer)
            for peer in peers
            if peer in OPERATIONS[case.operation]
        )
        gains.append(best / own)
        second = ""
        if flags.also:
            lags.append(own_time(case, case.inputs(hr.Device(flags.also)), right, repeats) / own)
            second = f"{lags[-1] * own:.3f}"
        figures = f"{own:.3f} | {copy:.3f} | {peer} | {best:.3f} | {gains[-1]:.2f} | {second}"
        print(f"| {case} | {figures} |", flush=True)

    card = Scorecard()
    card.at_least("Speed-up, geometric mean", 2, [statistics.geometric_mean(gains)])
    card.at_least("Speed-up, each", 0.8 if is_cpu else 0.9, gains)
    if lags:
        card.at_most("Time on the second device, over the first's", 1.25, lags)
    finish([], card, False)


if __name__ == "__main__":
    main()
