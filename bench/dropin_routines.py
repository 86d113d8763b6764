#!/usr/bin/env python3
"""Times each BLAS routine through libheadrace_blas.so, over its time in OpenBLAS alone.

With HEADRACE_SERVE=all this shows the crossovers that dropin/shim/crossover.cpp holds. Without it,
it shows what a program gains. OMP_NUM_THREADS sets the threads of both.
"""

import argparse
import ctypes
import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from measure import DEFAULT_CLI, Scorecard, finish

TABLES = Path(__file__).parent.parent / "dropin"
DEFAULT_DROPIN = DEFAULT_CLI.parent.parent / "lib/libheadrace_blas.so"
MOST_SLOWDOWN = 1.1
TYPES: dict[str, Any] = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}


@dataclass
class Routine:
    family: str
    symbol: str
    letter: str
    storage: str
    arguments: list[str]


def routines() -> Iterator[Routine]:
    def rows(table: str) -> list[list[str]]:
        lines = (TABLES / table).read_text().splitlines()
        return [line.split() for line in lines if not line.startswith("#")]

    for family, *rest in rows("level1.txt"):
        for letter, name in zip(TYPES, rest, strict=False):
            if name != "-" and rest[4] != "vendor" and "n" in rest:
                arguments = [word.strip("+").split(":")[0] for word in rest[5:]]
                yield Routine(family, f"{name}_", letter, "vector", arguments)
    for family, letters, _, _, storage, _, *arguments in rows("routines.txt"):
        for letter in letters:
            yield Routine(family, f"{letter}{family}_", letter, storage, arguments)


def shapes(routine: Routine, elements: int) -> dict[str, dict[str, int]]:
    """Each references about that many elements."""
    if routine.storage == "vector":
        return {"": {"n": elements}}
    if routine.storage == "band":
        return {
            f"{width} diagonals": {"m": n, "n": n, "k": width - 1, "lda": width}
            | {"kl": width // 2, "ku": (width - 1) // 2}
            for width in (2, 5, 17, 65, 257)
            if (n := elements // width) >= width
        }
    if "m" not in routine.arguments:
        n = math.isqrt(2 * elements)
        return {"": {"n": n, "lda": n}}
    rows = {"square": math.isqrt(elements)}
    for side in 4, 32:
        rows |= {f"{side} rows": side, f"{side} columns": elements // side}
    return {name: {"m": m, "n": elements // m, "lda": m} for name, m in rows.items()}


def set_identity(a: Any, storage: str, uplo: str, shape: dict[str, int]) -> None:
    """Repeated solves and products in place then neither overflow nor underflow."""
    n, j = shape["n"], np.arange(shape["n"])
    if storage == "packed":
        diagonal = j * (j + 3) // 2 if uplo == "U" else j * (2 * n - j + 1) // 2
    elif storage == "band":
        diagonal = j * shape["lda"] + (shape["k"] if uplo == "U" else 0)
    else:
        diagonal = j * (n + 1)
    a[: diagonal[-1] + shape.get("k", 0) + 1] = 0
    a[diagonal] = 1


def time_ratio(ours: Callable[..., Any], theirs: Callable[..., Any], arguments: list[Any]) -> float:
    """Of the least times. Each side has a run of calls, so that it meets its own threads awake."""
    least = [math.inf, math.inf]
    for turn, (side, function) in itertools.product(range(12), enumerate([ours, theirs])):
        # Noise only adds time, so a ratio that it could have taken past the target gets more turns.
        if turn >= 2 and side == 0 and not 1.05 < least[0] / least[1] < 2:
            break
        end = time.perf_counter() + 0.003
        for count in itertools.count():
            start = time.perf_counter()
            if count >= 2 and start > end:
                break
            function(*arguments)
            least[side] = min(least[side], time.perf_counter() - start)
    return least[0] / least[1]


def measure(routine: Routine, sizes: list[int], libraries: list[Any]) -> dict[str, list[float]]:
    """For each shape and size, the worst ratio among the triangles and transposes."""
    dtype = np.dtype(TYPES[routine.letter])
    most = max(sizes) // dtype.itemsize
    x = np.resize(np.random.default_rng(0).uniform(0.5, 1, 4099).astype(dtype), most)
    real = x.real.dtype
    fixed = {"x": x, "y": x.copy(), "a": np.ones(2 * most + 1, dtype)}
    fixed |= {"alpha": np.array(-1, dtype), "beta": np.array(1, dtype)}
    fixed |= {"c": np.array(0.6, real), "s": np.array(0.8, real)}
    fixed |= {"param": np.array([-1, 0.6, -0.8, 0.8, 0.6], real)}
    ours, theirs = (getattr(library, routine.symbol) for library in libraries)
    uplos = "UL" if "uplo" in routine.arguments else "U"
    transposes = "NTC"[: 2 + (dtype.kind == "c")] if "trans" in routine.arguments else "N"
    found: dict[str, list[float]] = {}
    for column, size in enumerate(sizes):
        for name, shape in shapes(routine, size // dtype.itemsize).items():
            ratios = []
            for uplo, trans in itertools.product(uplos, transposes):
                if "diag" in routine.arguments:
                    set_identity(fixed["a"], routine.storage, uplo, shape)
                options = {"uplo": uplo, "trans": trans, "diag": "N"}
                values = fixed | {key: np.array(text, "S") for key, text in options.items()}
                for key, number in (shape | {"incx": 1, "incy": 1}).items():
                    values[key] = np.array(number, np.int32)
                passed = [values[key] for key in routine.arguments if key != "result"]
                addresses = [ctypes.c_void_p(value.ctypes.data) for value in passed]
                ratios.append(time_ratio(ours, theirs, addresses))
            found.setdefault(name, [math.nan] * len(sizes))[column] = max(ratios)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dropin", default=DEFAULT_DROPIN)
    parser.add_argument("--peer", default="libopenblas.so.0", help="a BLAS with the plain names")
    parser.add_argument("--kib", type=int, nargs="+", default=[32, 128, 2048, 32768])
    parser.add_argument("--only", nargs="+", help="routines, as in gemv axpy")
    options = parser.parse_args()
    peer = ctypes.CDLL(options.peer, ctypes.RTLD_GLOBAL)
    libraries = [ctypes.CDLL(options.dropin), peer]
    print("| Routine |", " | ".join(f"{kib} KiB" for kib in options.kib), "|")
    print("|---|" + "--:|" * len(options.kib))
    ratios = []
    for routine in routines():
        if options.only and routine.family not in options.only:
            continue
        for shape, row in measure(routine, [kib << 10 for kib in options.kib], libraries).items():
            cells = ("" if math.isnan(ratio) else f"{ratio:.2f}" for ratio in row)
            print(f"| {routine.symbol[:-1]} {shape} |", " | ".join(cells), "|", flush=True)
            ratios += [ratio for ratio in row if not math.isnan(ratio)]
    card = Scorecard()
    card.at_most("Time over the peer's", MOST_SLOWDOWN, ratios)
    card.at_most("Its geometric mean", 1, [geometric_mean(ratios)])
    finish([""], card, failed=False)


if __name__ == "__main__":
    main()
