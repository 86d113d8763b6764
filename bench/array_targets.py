#!/usr/bin/env python3
"""Times the programs of array_programs.py on Headrace and on its peers, and checks Headrace's.

Each library has processes of its own, and empty caches of kernels. First they all make their first
runs, at the same time. Then they are timed, one at a time. A time is the host's, until the results
are in the device's memory. A compiler is given one step at a time, while Headrace may fuse steps.
"""

import argparse
import dataclasses
import functools
import math
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import array_libraries
import array_programs
import numpy
from array_libraries import LIBRARIES, Library, Step
from array_programs import ROW_LENGTHS, Array, Case, Results, copy, layer_norm, row_case, softmax
from measure import Scorecard, finish

COMPILERS = ("torch.compile", "jax.jit")
EAGER_ON_GPU = ("cupy", "torch")
TORCH_KERNELS: dict[Step, Step] = {
    softmax: array_libraries.torch_softmax,
    layer_norm: array_libraries.torch_layer_norm,
}
SAMPLES = 5
# Runs follow each other with no wait for about this long, so that a launch's latency is hidden.
SAMPLE_SECONDS = 0.004
CHECKED_ROWS = 16


@functools.cache
def opened(library: str, device: str) -> Library:
    return LIBRARIES[library](device)


@functools.cache
def step_of(library: str, device: str, case: Case) -> Step:
    return opened(library, device).step(case.function)


def make_inputs(library: Library, case: Case) -> Results:
    np = library.np
    arrays = tuple(
        np.astype(library.uniform(x.shape) * (x.high - x.low) + x.low, getattr(np, x.dtype))
        for x in case.inputs
    )
    library.wait(arrays)
    return arrays


def run(step: Step, arrays: Results, steps: int) -> Results:
    results = step(*arrays)
    for _ in range(steps - 1):
        results = step(*results, *arrays[len(results) :])
    return results


def widened(array: Array) -> Any:
    values = (array.astype("float32") if array.dtype.name == "bfloat16" else array).numpy()
    return values.astype(numpy.float64) if values.dtype.kind == "f" else values


def error_of(case: Case, inputs: Results, results: Results) -> float:
    """Against NumPy in f64. Of a formula along rows, only a spread of the rows is checked."""
    if case.function in (softmax, layer_norm, copy):
        rows = slice(None, None, -max(len(inputs[0]) // CHECKED_ROWS, 1))
        inputs, results = (inputs[0][rows], *inputs[1:]), (results[0][rows],)
    np = array_libraries.with_functions(numpy, float32=numpy.float64)
    expected = run(functools.partial(case.function, np), tuple(map(widened, inputs)), case.steps)
    errors = []
    for result, right in zip(results, expected, strict=True):
        if result.shape != right.shape:
            return math.inf
        difference = numpy.subtract(widened(result), right, dtype=numpy.float64)
        errors.append(numpy.linalg.norm(difference) / numpy.linalg.norm(right))
    return float(numpy.max(errors))


def first_run(name: str, device: str, case: Case) -> float:
    """Seconds, with compilation. It raises if Headrace's results are wrong."""
    library = opened(name, device)
    inputs = make_inputs(library, case)
    start = time.perf_counter()
    results = run(step_of(name, device, case), inputs, case.steps)
    library.wait(results)
    seconds = time.perf_counter() - start
    if name == "headrace" and not (error := error_of(case, inputs, results)) <= case.tolerance:
        raise ArithmeticError(f"the relative error is {error:.1e}")
    return seconds


def warm_run(name: str, device: str, case: Case) -> float:
    """The median of the samples, in seconds."""
    library, step = opened(name, device), step_of(name, device, case)
    inputs = make_inputs(library, case)

    def sample(runs: int) -> float:
        start = time.perf_counter()
        for _ in range(runs):
            results = run(step, inputs, case.steps)
            library.start(results)
        library.wait(results)
        return (time.perf_counter() - start) / runs

    runs = math.ceil(SAMPLE_SECONDS / min(sample(2), sample(1)))
    return statistics.median(sample(runs) for _ in range(SAMPLES))


@dataclass
class Job:
    """One case on one library. Its times stay NaN if it fails."""

    library: str
    case: Case
    process: ProcessPoolExecutor
    first_run: Future[float]
    first: float = math.nan
    warm: float = math.nan


class Jobs:
    def __init__(self, device: str, processes: int) -> None:
        self.device = device
        self.processes = processes
        self.pools: dict[tuple[str, int], ProcessPoolExecutor] = {}
        self.jobs: list[Job] = []

    def add(self, library: str, case: Case) -> Job:
        """Starts its first run."""
        turn = sum(job.library == library for job in self.jobs)
        key = library, turn % self.processes if library in ("headrace", "torch.compile") else 0
        if key not in self.pools:
            self.pools[key] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        process = self.pools[key]
        started = process.submit(first_run, library, self.device, case)
        self.jobs.append(Job(library, case, process, started))
        return self.jobs[-1]

    def measure(self) -> bool:
        """Whether all of them ran, and were right."""
        failures = [job.first_run.exception() for job in self.jobs]
        for job, failure in zip(self.jobs, failures, strict=True):
            try:
                if failure:
                    raise failure
                job.first = job.first_run.result()
                job.warm = job.process.submit(warm_run, job.library, self.device, job.case).result()
            except Exception as error:
                x = job.case.inputs[0]
                what = f"{job.library}, {job.case.function.__name__} of {x.dtype} {x.shape}"
                print(f"{what}: {type(error).__name__}: {error}"[:500], file=sys.stderr)
        for process in self.pools.values():
            process.shutdown(wait=False)
        return all(job.warm > 0 for job in self.jobs)


def markdown(heading: list[str], rows: list[list[str]]) -> str:
    lines = [heading, ["---"] + ["--:"] * (len(heading) - 1), *rows]
    return "\n".join(f"| {' | '.join(cells)} |".replace("nan", "failed") for cells in lines)


def geometric_mean(values: list[float]) -> float:
    return math.exp(statistics.fmean(map(math.log, values)))


def speedups(programs: dict[str, dict[str, Job]], peers: tuple[str, ...]) -> list[float]:
    """Over the fastest of those peers, on each program that one of them ran."""
    found = []
    for jobs in programs.values():
        if times := [job.warm for name, job in jobs.items() if name in peers and job.warm > 0]:
            found.append(min(times) / jobs["headrace"].warm)
    return found


def program_table(programs: dict[str, dict[str, Job]], peers: list[str]) -> str:
    libraries = ["headrace", *peers]
    rows = [
        [name, str(jobs["headrace"].case.steps)]
        + [f"{jobs[each].warm * 1e3:.3f} ({jobs[each].first:.2f})" for each in libraries]
        for name, jobs in programs.items()
    ]
    means = [geometric_mean(speedups(programs, (each,)) or [math.nan]) for each in libraries]
    rows.append(["Geometric mean of time over Headrace's", "", *(f"{m:.2f}" for m in means)])
    return markdown(["Program: ms (first run, s)", "Steps", *libraries], rows)


def score_programs(card: Scorecard, programs: dict[str, dict[str, Job]], device: str) -> None:
    def hold(peers: tuple[str, ...], mean: float, worst: float | None = None) -> None:
        if found := speedups(programs, peers):
            name = f"Speed over {' or '.join(peers)}"
            card.at_least(f"{name}, geometric mean", mean, [geometric_mean(found)])
            if worst:
                card.at_least(f"{name}, each program", worst, found)

    if device == "cpu":
        hold(("numpy",), 4, 1)
        hold(("jax.jit",), 1.5)
    else:
        hold(COMPILERS, 1.4, 0.85)
        hold(EAGER_ON_GPU, 10)
        card.at_most("First run, s", 1.5, [jobs["headrace"].first for jobs in programs.values()])


def row_table(card: Scorecard, rows: dict[str, dict[str, Job]]) -> str:
    lines, shares, gains = [], [], []
    for name, jobs in rows.items():
        own = jobs["headrace"]
        # The copies are of one shape for each type, so they are scaled to this one's size.
        size = math.prod(own.case.inputs[0].shape)
        copies = [job for job in jobs.values() if job.case.function is copy]
        copy_time = min(job.warm * size / math.prod(job.case.inputs[0].shape) for job in copies)
        shares.append(copy_time / own.warm)
        cells = [name, f"{own.warm * 1e6:.0f}", f"{own.first:.2f}", f"{copy_time * 1e6:.0f}"]
        cells += [f"{shares[-1]:.2f}", "", ""]
        if "torch" in jobs:
            gains.append(jobs["torch"].warm / own.warm)
            cells[-2:] = f"{jobs['torch'].warm * 1e6:.0f}", f"{gains[-1]:.2f}"
        lines.append(cells)
    means = [f"{geometric_mean(values):.2f}" if values else "" for values in (shares, gains)]
    lines.append(["Geometric mean", "", "", "", means[0], "", means[1]])
    card.at_least("Formulas along rows, share of a copy's speed", 0.85, shares)
    card.at_least("Formulas along rows, speed over PyTorch's kernels", 1, gains)
    heading = ["Formula, type, row", "µs", "First run, s", "Copy, µs", "Share of its speed"]
    return markdown([*heading, "PyTorch's kernel, µs", "Speed over it"], lines)


def add_rows(jobs: Jobs, options: argparse.Namespace) -> dict[str, dict[str, Job]]:
    has_torch = "torch" in options.peers
    functions = [each for each in TORCH_KERNELS if each.__name__ in options.names]
    rows = {}
    for dtype in ("float32", "bfloat16") if functions else ():
        whole = row_case(copy, dtype, 4096, options.scale)
        copies = {
            f"{name} copy": jobs.add(name, whole) for name in ("headrace", "torch")[: 1 + has_torch]
        }
        for function in functions:
            for length in options.lengths:
                case = row_case(function, dtype, length, options.scale)
                row = {"headrace": jobs.add("headrace", case), **copies}
                if has_torch:
                    kernel = dataclasses.replace(case, function=TORCH_KERNELS[function])
                    row["torch"] = jobs.add("torch", kernel)
                rows[f"{function.__name__}, {dtype}, {length}"] = row
    return rows


def parse_options() -> argparse.Namespace:
    names = [*array_programs.programs(1), "softmax", "layer_norm"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0", help="peers use the first GPU, unless cpu")
    parser.add_argument("--peers", nargs="*", default=[], choices=list(LIBRARIES)[1:])
    parser.add_argument("--names", nargs="+", default=names, choices=names, metavar="NAME")
    parser.add_argument("--lengths", nargs="+", type=int, default=ROW_LENGTHS, help="of rows")
    parser.add_argument("--scale", type=int, default=1, help="makes arrays this many times smaller")
    parser.add_argument(
        "--processes",
        type=int,
        default=max(len(os.sched_getaffinity(0)) // 4, 1),
        help="among which Headrace's first runs are shared, and likewise torch.compile's",
    )
    options = parser.parse_args()
    if not 1 <= options.scale <= 1000 or min(options.processes, *options.lengths) < 1:
        parser.error("--scale is from 1 to 1000, and --processes and --lengths are above 0")
    return options


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as caches:
        for name in ("HEADRACE_KERNEL_CACHE", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR",
                     "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"):  # fmt: skip
            os.environ[name] = os.path.join(caches, name)
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        jobs = Jobs(options.device, options.processes)
        programs = {
            name: {library: jobs.add(library, case) for library in ("headrace", *options.peers)}
            for name, case in array_programs.programs(options.scale).items()
            if name in options.names
        }
        rows = add_rows(jobs, options)
        all_ran = jobs.measure()
    card, tables = Scorecard(), []
    if programs:
        tables.append(program_table(programs, options.peers))
        score_programs(card, programs, options.device)
    if rows:
        tables.append(row_table(card, rows))
    finish(tables, card, not all_ran)


if __name__ == "__main__":
    main()
