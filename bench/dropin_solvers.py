#!/usr/bin/env python3
"""Times SciPy's band and packed solvers with the BLAS drop-in, over their time without it.

It uses the SciPy of the Python that runs it. Two processes, one of them preloaded, take turns.
"""

import argparse
import ctypes
import itertools
import json
import math
import mmap
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from statistics import geometric_mean, median
from typing import Any

import numpy as np
from dropin_routines import DEFAULT_DROPIN, MOST_SLOWDOWN, TYPES
from measure import Row, Scorecard, finish
from scipy import linalg
from scipy.linalg import cython_lapack

BAND = "solve_banded solveh_banded cholesky_banded cho_solve_banded gbsv pbsv tbtrs eig_banded"
PACKED = "ppsv pptrf pptrs pptri ppcon spsv"


def cases(sizes: list[int], letters: str, most_work: float) -> Iterator[Row]:
    for letter, n, sides in itertools.product(letters, sizes, (1, 8)):
        shapes = [(name, k) for name in BAND.split() for k in (1, 2, 8, 40) if k < n]
        for name, k in shapes + [(name, n - 1) for name in PACKED.split()]:
            has_sides = name.endswith(("sv", "trs")) or "solve" in name
            work = {"eig_banded": 20 * n * n * k, "pptrs": 8 * n * k, "ppcon": 50 * n * k}
            if (has_sides or sides == 1) and work.get(name, n * k * k) <= most_work:
                case = {"solver": name, "letter": letter, "n": n, "k": k, "sides": sides}
                yield case | {"lower": False}
                if name in PACKED.split():
                    yield case | {"lower": True}


def aligned(values: Any, dtype: Any) -> Any:
    """A copy in Fortran's order that starts a page, as the two processes' heaps differ."""
    memory = mmap.mmap(-1, values.size * np.dtype(dtype).itemsize, mmap.MAP_PRIVATE)
    copy = np.ndarray(values.shape, dtype, memory, order="F")
    copy[...] = values
    return copy


def spsv(letter: str, lower: bool, ap: Any, b: Any) -> Callable[[], object]:
    """SciPy gives this one only to Cython."""
    capsule, api = ctypes.py_object(cython_lapack.__pyx_capi__[f"{letter}spsv"]), ctypes.pythonapi
    api.PyCapsule_GetName.restype = ctypes.c_char_p
    api.PyCapsule_GetPointer.restype = ctypes.c_void_p
    address = api.PyCapsule_GetPointer(capsule, api.PyCapsule_GetName(capsule))
    function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 8)(address)
    n, sides, info = (np.array(value, np.int32) for value in (*b.shape, 0))
    uplo, pivots = np.array("UL"[lower], "S"), np.empty(len(b), np.int32)

    def call() -> None:
        arguments = uplo, n, sides, ap.copy(), pivots, b.copy("F"), n, info
        function(*(argument.ctypes.data for argument in arguments))
        assert info == 0, "spsv gave up early"

    return call


def prepare(
    solver: str, letter: str, n: int, k: int, sides: int, lower: bool
) -> Callable[[], object]:
    """The matrices are diagonally dominant, and so positive definite when read as Hermitian."""
    dtype, random = TYPES[letter], np.random.default_rng(0)
    b = aligned(random.uniform(1, 2, (n, sides)), dtype)

    def lapack(*arguments: Any, **options: Any) -> Callable[[], object]:
        function = getattr(linalg.lapack, letter + solver)

        def call() -> None:
            # SciPy's ppsv overwrites its matrix.
            given = (n, arguments[1].copy(), b) if solver == "ppsv" else arguments
            info = function(*given, **options)[-1]
            assert info == 0, f"{solver} gave up early"

        return call

    def band(rows: int, diagonal: int) -> Any:
        a = aligned(random.uniform(0.5, 1, (rows, n)), dtype)
        a[diagonal] = 4 * k
        return a

    if solver in PACKED.split():
        ap, j = np.full(n * (n + 1) // 2, 0.5, dtype), np.arange(n)
        ap[j * (2 * n - j + 1) // 2 if lower else j * (j + 3) // 2] = n
        if solver == "spsv":
            return spsv(letter, lower, ap, b)
        rest: dict[str, list[Any]] = {"ppsv": [b], "pptrs": [b], "ppcon": [1.0]}
        return lapack(n, ap, *rest.get(solver, []), lower=lower)
    upper = band(k + 1, k)
    calls: dict[str, Callable[[], Callable[[], object]]] = {
        "solve_banded": lambda: partial(linalg.solve_banded, (k, k), band(2 * k + 1, k), b),
        "solveh_banded": lambda: partial(linalg.solveh_banded, upper, b),
        "cholesky_banded": lambda: partial(linalg.cholesky_banded, upper),
        "cho_solve_banded": lambda: partial(linalg.cho_solve_banded, (upper, False), b),
        "eig_banded": lambda: partial(linalg.eig_banded, upper, eigvals_only=n > 100),
        "gbsv": lambda: lapack(k, k, band(3 * k + 1, 2 * k), b),
    }
    return calls.get(solver, lambda: lapack(upper, b))()


def work() -> None:
    """Answers each case on stdin with its least time in a short run of calls."""
    for line, repeats in itertools.groupby(iter(sys.stdin.readline, "")):
        call = prepare(**json.loads(line))
        for _ in repeats:
            # A matrix that nearly fills the cache takes several calls to settle there.
            least, begun = math.inf, time.perf_counter()
            for count in itertools.count():
                start = time.perf_counter()
                if count and start - begun > (0.002 if count >= 8 else 0.02):
                    break
                call()
                least = min(least, time.perf_counter() - start)
            print(least, flush=True)


def time_in(worker: subprocess.Popen[str], case: Row) -> float:
    assert worker.stdin and worker.stdout
    print(json.dumps(case), file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


@contextmanager
def two_workers(dropin: str) -> Iterator[list[subprocess.Popen[str]]]:
    def start(preload: str) -> subprocess.Popen[str]:
        command, env = [sys.executable, __file__, "--worker"], os.environ | {"LD_PRELOAD": preload}
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env)

    with start(dropin) as preloaded, start("") as plain:
        yield [preloaded, plain]


def measure(rows: list[Row], dropin: str) -> None:
    """A case's figure is the median ratio of its turns. Other load, and where a process's pages
    lie, move that, so the cases that differ from 1 get more turns in new processes."""
    for _ in range(10):
        with two_workers(dropin) as workers:
            for row in rows:
                for _turn in range(3):
                    preloaded, plain = (time_in(worker, row["case"]) for worker in workers)
                    row["turns"].append(preloaded / plain)
                row |= {"us": preloaded * 1e6, "ratio": median(row["turns"])}
        rows = [row for row in rows if abs(row["ratio"] - 1) > (MOST_SLOWDOWN - 1) / 2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dropin", default=str(DEFAULT_DROPIN))
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 100, 1000, 20000])
    parser.add_argument("--types", default="sdcz", help="among sdcz")
    parser.add_argument(
        "--most-work", type=float, default=2e9, help="leave out cases of more operations"
    )
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        return work()
    chosen = cases(options.sizes, options.types, options.most_work)
    rows: list[Row] = [case | {"case": case, "turns": []} for case in chosen]
    measure(rows, options.dropin)

    table = ["| Solver | Cases | Best | Geometric mean | Worst |", "|---|--:|--:|--:|--:|"]
    for name in *BAND.split(), *PACKED.split(), "all":
        if ratios := [row["ratio"] for row in rows if name in (row["solver"], "all")]:
            figures = (f"{figure(ratios):.2f}" for figure in (min, geometric_mean, max))
            table.append(f"| {name} | {len(ratios)} | {' | '.join(figures)} |")
    label = "{letter} {solver}, n = {n}, k = {k}, {sides} sides, lower = {lower}".format_map
    card = Scorecard(label=label)
    card.each("Time over that without", rows, lambda row: row["ratio"], most=MOST_SLOWDOWN)
    finish(["\n".join(table)], card, failed=False)


if __name__ == "__main__":
    main()
