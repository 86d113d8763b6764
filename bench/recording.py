#!/usr/bin/env python3
"""The host's time to record one operation, and that of small steps which each read a value.

bench/recording.cpp has the time to record from C++.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import headrace as hr
import numpy as np

TARGET_MICROSECONDS = 0.5
TARGET_RATIO = 2
CALLS = 200  # too few for work to start
SIZES = (10, 100, 1000)

Step = Callable[[Any, Any, Any], Any]

OPERATIONS: dict[str, Step] = {
    "x + y": lambda xp, x, y: x + y,
    "x * 0.5": lambda xp, x, y: x * 0.5,
    "2 - x": lambda xp, x, y: 2 - x,
    "sin(x)": lambda xp, x, y: xp.sin(x),
    "maximum(x, y)": lambda xp, x, y: xp.maximum(x, y),
}


def one_element(xp: Any, x: Any, y: Any) -> Any:
    x = x + y
    float(x[0])
    return x


def total(xp: Any, x: Any, y: Any) -> Any:
    float(xp.sum(x * y))
    return x


def newton(xp: Any, x: Any, y: Any) -> Any:
    x = 0.5 * (x + y / x)
    bool(xp.max(xp.abs(x * x - y)) < 1e-9)
    return x


def descent(xp: Any, x: Any, y: Any) -> Any:
    slope = 2 * (x - y) + 0.1 * xp.cos(x)
    x -= 0.01 * slope
    float(xp.sqrt(slope @ slope))
    return x


def power_method(xp: Any, x: Any, y: Any) -> Any:
    x = x * y + 1
    return x / float(xp.sqrt(xp.sum(x * x)))


STEPS: list[Step] = [one_element, total, newton, descent, power_method]


def microseconds(step: Step, xp: Any, y: Any) -> float:
    """Of one call, in a run of them."""
    x = y + 1
    float(x[0])
    start = time.perf_counter()
    for _ in range(CALLS):
        x = step(xp, x, y)
    return (time.perf_counter() - start) / CALLS * 1e6


def beside_numpy(step: Step, size: int, device: str, rounds: int) -> tuple[float, float]:
    host = np.linspace(1, 2, size)
    own = hr.asarray(host, device=device, copy=True)
    times = [(microseconds(step, hr, own), microseconds(step, np, host)) for _ in range(rounds)]
    return min(ours for ours, _ in times), min(theirs for _, theirs in times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=50)
    options = parser.parse_args()
    print(f"| Recording | µs (target {TARGET_MICROSECONDS}) | NumPy's whole call |\n|---|--:|--:|")
    for name, step in OPERATIONS.items():
        own, peer = beside_numpy(step, SIZES[0], options.device, options.rounds)
        verdict = ", **missed**" if own > TARGET_MICROSECONDS else ""
        print(f"| {name} | {own:.2f}{verdict} | {peer:.2f} |")
    print(
        f"\n| Step | Elements | µs | NumPy | Ratio (target {TARGET_RATIO}) |\n|---|--:|--:|--:|--:|"
    )
    for step in STEPS:
        for size in SIZES:
            own, peer = beside_numpy(step, size, options.device, options.rounds)
            verdict = ", **missed**" if own > TARGET_RATIO * peer else ""
            print(
                f"| {step.__name__} | {size} | {own:.2f} | {peer:.2f} | {own / peer:.1f}{verdict} |"
            )


if __name__ == "__main__":
    main()
