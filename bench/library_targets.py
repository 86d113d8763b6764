#!/usr/bin/env python3
"""Times SciPy's and scikit-learn's own code on Headrace's arrays and on its peers'.

A time is the host's, until the results are in the device's memory: the median of the runs that
follow a first one. Headrace's results are checked against a peer's.
"""

import os

os.environ["SCIPY_ARRAY_API"] = "1"

import argparse
import importlib
import math
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import headrace as hr
import numpy
import sklearn
from library_calls import CALLS, values_in
from measure import Scorecard, finish

COLUMNS = 64
CHECKED_ROWS = 4096
TOLERANCE = 0.01
RUNS = 5
MOST_SECONDS = 0.5  # of the timed runs of one call on one library

Call = Callable[[Any, Any], Any]


class Library:
    def __init__(self, name: str, x: hr.Array, k: hr.Array) -> None:
        self.name, self.device = name, x.device
        self.module = importlib.import_module(name)
        self.x, self.k = (
            a if name == "headrace" else self.module.from_dlpack(a.copy()) for a in (x, k)
        )

    def run(self, call: Call, x: Any = None) -> list[Any]:
        values = list(values_in(call(self.x if x is None else x, self.k)))
        if self.name == "headrace":
            hr.evaluate(*values)
            hr.Queue.current(self.device).wait()
        elif self.device.backend == "cuda":
            (self.module.cuda if self.name == "torch" else self.module.cuda.Device()).synchronize()
        return values

    def seconds(self, call: Call) -> float:
        self.run(call)
        times: list[float] = []
        while len(times) < RUNS and sum(times) < MOST_SECONDS:
            start = time.perf_counter()
            self.run(call)
            times.append(time.perf_counter() - start)
        return statistics.median(times)


def sample_of(value: Any) -> Any:
    if getattr(value, "ndim", 0):
        value = value[:: max(len(value) // CHECKED_ROWS, 1)]
    return numpy.array(value.tolist() if hasattr(value, "tolist") else value, numpy.float64)


def error_of(found: list[Any], expected: list[Any]) -> float:
    pairs = [(sample_of(a), sample_of(b)) for a, b in zip(found, expected, strict=True)]
    if any(a.shape != b.shape for a, b in pairs):
        return math.inf
    norm = numpy.linalg.norm
    return float(numpy.max([norm(a - b) / (norm(b) or 1) for a, b in pairs]))


def check(found: list[Any], peer: Library, call: Call) -> None:
    """A peer's long sums in float32 may be too rough to check against."""
    for dtype in peer.module.float32, peer.module.float64:
        error = error_of(found, peer.run(call, peer.module.asarray(peer.x, dtype=dtype)))
        if error <= TOLERANCE:
            return
    raise ArithmeticError(f"the relative error is {error:.1e}")


def measure(name: str, own: Library, peers: list[Library], times_all: bool) -> dict[str, float]:
    """Seconds, for each library that can run the call."""
    call = CALLS[name]
    times: dict[str, float] = {}
    for peer in peers:
        if times and not times_all:
            break
        try:
            seconds = peer.seconds(call)
        except TypeError as refusal:  # SciPy passes some functions a PyTorch tensor as NumPy's
            print(f"{name} on {peer.name}: {refusal}", file=sys.stderr)
            continue
        if not times:
            check(own.run(call), peer, call)
        times[peer.name] = seconds
    if not times:
        raise ArithmeticError("no peer can run it")
    return times | {"headrace": own.seconds(call)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cuda:N or cpu")
    parser.add_argument("--rows", type=int, help="by default 2^22, and 2^18 on the CPU")
    parser.add_argument("--calls", nargs="+", choices=CALLS, default=list(CALLS), metavar="CALL")
    parser.add_argument(
        "--all-peers", action="store_true", help="time CuPy where PyTorch can run the call too"
    )
    options = parser.parse_args()
    device = hr.Device(options.device)
    if device.backend not in ("cuda", "cpu"):
        parser.error(f"no peer has arrays on {device}")
    is_gpu = device.backend == "cuda"
    sklearn.set_config(array_api_dispatch=True)
    warnings.simplefilter("ignore")

    rows = options.rows or (2**22 if is_gpu else 2**18)
    uniform = hr.random.Generator(1, device=device).uniform((rows, COLUMNS), dtype=hr.float32)
    # Columns of one variance would leave the principal components to rounding.
    x = uniform * hr.linspace(1, 0.5, COLUMNS, dtype=hr.float32, device=device)
    k = (uniform[:, 1] * 4).astype(hr.int64)
    del uniform
    names = ["torch", "cupy"] if is_gpu else ["numpy"]
    own, *peers = (Library(name, x, k) for name in ("headrace", *names))

    lines = [f"| {device.name}, ms | Headrace | {' | '.join(names)} | Times the best peer |"]
    lines.append("|---|" + "--:|" * (len(names) + 2))
    speedups = []
    for name in options.calls:
        try:
            with hr.Queue.current(device):
                times = measure(name, own, peers, options.all_peers)
        except ArithmeticError as error:
            print(f"{name}: {error}", file=sys.stderr)
            continue
        cells = [
            f"{times[each] * 1e3:.1f}" if each in times else "" for each in ("headrace", *names)
        ]
        speedups.append(min(times.get(peer, math.inf) for peer in names) / times["headrace"])
        lines.append(f"| `{name}` | {' | '.join(cells)} | {speedups[-1]:.1f} |")
    card = Scorecard()
    mean = [statistics.geometric_mean(speedups)] if speedups else []
    card.at_least("Times the best peer, in geometric mean", 2, mean)
    if is_gpu:
        card.at_least("Times the best peer, on each call", 0.9, speedups)
    finish(["\n".join(lines)], card, len(speedups) < len(options.calls))


if __name__ == "__main__":
    main()
