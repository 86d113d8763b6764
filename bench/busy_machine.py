#!/usr/bin/env python3
"""Times threaded calls on the CPU: alone, between NumPy's BLAS calls, and in competing processes.

Each figure is wall time, with the processor time of all threads in brackets. Run it with none of
the OMP_ variables set.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import headrace as hr
import numpy as np
from measure import Scorecard, finish

KIB = (256, 1024, 4096)
PROCESSES = 4
MOST_SLOWDOWN = 1.5

Call = Callable[[], object]


def calls_on(kib: int) -> dict[str, Call]:
    """Each reads about that much, and waits for its result. The results are checked first."""
    side = int((kib * 256) ** 0.5)
    host = np.random.default_rng(0).random((side, side), np.float32)
    a, x = hr.asarray(host, device="cpu"), hr.asarray(host[0], device="cpu")
    formulas: dict[str, Callable[..., object]] = {
        "sum": lambda a, x: a.sum(),
        "map": lambda a, x: a * 2 + x,
        "matvec": lambda a, x: a @ x,
    }
    for formula in formulas.values():
        expected = np.asarray(formula(host, host[0]))
        np.testing.assert_allclose(np.asarray(formula(a, x)), expected, rtol=1e-4)

    def evaluate(formula: Callable[..., object]) -> None:
        hr.evaluate(formula(a, x))

    return {name: partial(evaluate, formula) for name, formula in formulas.items()}


def cell(wall: float, processor: float, unit: float) -> str:
    return f"{wall / unit:.1f} ({processor / unit:.1f})"


def time_call(call: Call, seconds: float) -> str:
    """The median of 5 samples' means, in microseconds."""
    samples = []
    for _ in range(5):
        start, used, count = time.perf_counter(), time.process_time(), 0
        while (wall := time.perf_counter() - start) < seconds / 5:
            call()
            count += 1
        samples.append((wall / count, (time.process_time() - used) / count))
    return cell(*statistics.median_low(samples), 1e-6)


def call_then_multiply(call: Call, b: np.ndarray) -> None:
    call()
    np.matmul(b, b)


def alone(seconds: float) -> str:
    """The last columns are of a product that NumPy's BLAS threads: alone, and after each sum."""
    b = np.ones((128, 128))
    rows = {kib: calls_on(kib) for kib in KIB}
    time.sleep(0.2)  # OpenBLAS's threads spin after the checks
    cells = {kib: [time_call(call, seconds) for call in rows[kib].values()] for kib in KIB}
    for kib, calls in rows.items():
        cells[kib].append(time_call(partial(np.matmul, b, b), seconds))
        cells[kib].append(time_call(partial(call_then_multiply, calls["sum"], b), seconds))
    lines = ["| KiB | sum, µs | map | matvec | BLAS | sum, then BLAS |", "|--:" * 6 + "|"]
    return "\n".join(lines + [f"| {kib} | {' | '.join(cells[kib])} |" for kib in KIB])


def serve(kib: int, turns: int) -> None:
    """One of the competing processes. It does its work once for each line that it is sent."""
    calls = calls_on(kib).values()
    print(flush=True)
    for _ in sys.stdin:
        before = resource.getrusage(resource.RUSAGE_SELF)
        for _ in range(turns):
            for call in calls:
                call()
        after = resource.getrusage(resource.RUSAGE_SELF)
        print(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, flush=True)


def time_together(processes: list[subprocess.Popen[str]]) -> np.ndarray:
    """Wall and processor seconds."""
    start = time.perf_counter()
    for process in processes:
        print(file=process.stdin, flush=True)
    used = sum(float(process.stdout.readline()) for process in processes if process.stdout)
    return np.array([time.perf_counter() - start, used])


def competing(seconds: float, card: Scorecard) -> str:
    """The processes inherit a mask of two cores."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    lines = [f"| KiB | {PROCESSES} processes in turn, ms | At once |", "|--:|--:|--:|"]
    ratios = []
    for kib in KIB:
        turns = max(1, int(seconds * 1e7 / (kib + 256)))
        command = [sys.executable, __file__, "--serve", str(kib), str(turns)]
        processes = [
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            for _ in range(PROCESSES)
        ]
        for process in processes:
            assert process.stdout and process.stdout.readline(), "a process failed"
        time.sleep(0.2)
        in_turn = np.sum([time_together([process]) for process in processes], axis=0)
        at_once = time_together(processes)
        for process in processes:
            process.communicate()
        ratios.append(at_once[0] / in_turn[0])
        cells = (cell(wall, used, 1e-3) for wall, used in (in_turn, at_once))
        lines.append(f"| {kib} | {' | '.join(cells)} |")
    card.at_most("Time at once over time in turn, on two cores", MOST_SLOWDOWN, ratios)
    return "\n".join(lines)


def main() -> None:
    parts = ["alone", "competing"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seconds", type=float, default=0.25, help="about how long a figure takes")
    parser.add_argument("--serve", type=int, nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve(*options.serve)
    card = Scorecard()
    tables = [alone(options.seconds)] if "alone" in options.parts else []
    if "competing" in options.parts:
        tables.append(competing(options.seconds, card))
    finish(tables, card, failed=False)


if __name__ == "__main__":
    main()
