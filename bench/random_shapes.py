#!/usr/bin/env python3
"""Times folds, scans, broadcast sums and permutes of seeded random shapes, and checks each result.

A row's share is the time that a copy of its least bytes would take, over its own. PyTorch is the
reference, and on the CPU and on CUDA it is timed too.
"""

import argparse
import functools
import importlib
import multiprocessing
import random
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import headrace as hr
import numpy

Array = Any
Work = Callable[[], Array]

WORKS = ["sum", "sum", "max", "argmax", "var", "cumsum", "cumsum"]
WORKS += ["add", "add", "permute", "permute"]
EXTENTS = (2, 3, 5, 7, 12, 17, 33, 64, 100, 257, 768, 1001, 4099)
CALLS = 3
LONG_SECONDS = 0.5  # a call of PyTorch's that takes longer is timed once
# Of a result that PyTorch cannot reach, this many elements are copied out and checked.
CHECKED = 1 << 16
ADD, COPY = hr.Map("y = a + b;"), hr.Map("y = a;")


@dataclass(frozen=True)
class Problem:
    """The input is a dense array of `shape`, with its axes in `order`."""

    work: str
    dtype: str
    shape: tuple[int, ...]
    order: tuple[int, ...]
    axes: tuple[int, ...]  # that are folded or scanned, or that the other term is broadcast along

    def __str__(self) -> str:
        shape, order = "x".join(map(str, self.shape)), "".join(map(str, self.order))
        return f"{self.work},{self.dtype},{shape},{order},({' '.join(map(str, self.axes))})"


def draw(pick: random.Random, size: int) -> Problem:
    """Its input has a little under `size` bytes."""
    work = pick.choice(WORKS)
    dtypes = ["float32", "float32", "float64", "bfloat16"]
    dtypes += ["int32", "uint8"] * (work != "var")
    dtypes += ["complex64"] * (work in ("sum", "add", "permute"))
    dtype, rank = pick.choice(dtypes), pick.randint(2, 5)
    left, shape = size // getattr(hr, dtype).itemsize, []
    for later in range(rank - 1, 0, -1):
        shape.append(pick.choice([n for n in EXTENTS if n << later <= left]))
        left //= shape[-1]
    shape.append(left)
    pick.shuffle(shape)
    order = list(range(rank))
    if work == "permute" or pick.random() < 0.25:
        pick.shuffle(order)
    axes = []
    if work == "add":
        axes = [axis for axis in range(rank) if pick.random() < 0.5]
    elif work in ("argmax", "cumsum"):
        axes = [pick.randrange(rank)]
    elif work != "permute":
        axes = sorted(pick.sample(range(rank), pick.randint(1, rank - 1)))
    return Problem(work, dtype, tuple(shape), tuple(order), tuple(axes))


def inputs_of(problem: Problem, device: str) -> list[Array]:
    """They have the same values on every device."""
    generator = hr.random.Generator(1, device=device)

    def filled(shape: tuple[int, ...]) -> Array:
        values = generator.integers(shape, low=0, high=4, dtype=hr.uint8)
        array = hr.astype(values, getattr(hr, problem.dtype))
        hr.evaluate(array)
        return array

    x = hr.permute_dims(filled(problem.shape), problem.order)
    if problem.work != "add":
        return [x]
    return [x, filled(tuple(1 if axis in problem.axes else n for axis, n in enumerate(x.shape)))]


def our_work(problem: Problem, inputs: list[Array], immediate: bool) -> Work:
    x, axes = inputs[0], problem.axes
    if problem.work == "add":
        return lambda: ADD(a=x, b=inputs[1]) if immediate else x + inputs[1]
    if problem.work == "permute":
        if not immediate:
            return lambda: hr.copy(x, order="C")
        dense = hr.empty(tuple(x.shape), dtype=getattr(hr, problem.dtype), device=str(x.device))
        return lambda: COPY(a=x, y=dense)
    function = getattr(hr, problem.work.replace("cumsum", "cumulative_sum"))
    return lambda: function(x, axis=axes[0] if len(axes) == 1 else axes)


def torch_work(problem: Problem, inputs: list[Array]) -> Work:
    torch, x, axes = importlib.import_module("torch"), inputs[0], problem.axes
    return {
        "add": lambda: x + inputs[1],
        "permute": lambda: x.clone(memory_format=torch.contiguous_format),
        "argmax": lambda: x.argmax(axes[0]),
        "cumsum": lambda: x.cumsum(axes[0]),
        "sum": lambda: x.sum(axes),
        "max": lambda: x.amax(axes),
        "var": lambda: x.var(axes, correction=0),
    }[problem.work]


def is_right(problem: Problem, result: Array, tensors: list[Array], in_reach: bool) -> bool:
    torch = importlib.import_module("torch")
    wide = torch.complex128 if tensors[0].is_complex() else torch.float64
    if problem.work in ("sum", "cumsum") and tensors[0].is_floating_point():
        tensors = [tensors[0].to(wide)]
    if problem.work == "cumsum":
        # PyTorch can take seconds to scan down a few long columns.
        axis = problem.axes[0]
        right = tensors[0].movedim(axis, -1).contiguous().cumsum(-1).movedim(-1, axis)
    else:
        right = torch_work(problem, tensors)()
    if tuple(result.shape) != right.shape:
        return False
    if in_reach:
        given = torch.from_dlpack(result)
    else:
        pick = numpy.random.default_rng(1)
        places = [pick.integers(0, extent, CHECKED) for extent in right.shape]
        taken = result[tuple(hr.array(each, device=result.device) for each in places)]
        given = torch.from_dlpack(taken.to_device("cpu"))
        right = right[tuple(map(torch.from_numpy, places))].cpu()
    tolerance = 1e-2 if problem.dtype == "bfloat16" else 1e-4
    return bool(torch.allclose(given.to(wide), right.to(wide), rtol=tolerance))


def host_seconds(work: Work) -> float:
    def sample() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    sample()
    return statistics.median(sample() for _ in range(3))


def our_seconds(work: Work, device: str) -> float:
    """On a GPU a sample is the mean of calls back to back."""
    if device == "cpu":
        return host_seconds(lambda: hr.evaluate(work()))
    timer = hr.Timer(hr.Queue.current(device), samples=CALLS, warm=True)
    return statistics.median(timer.seconds(work) for _ in range(3))


def torch_seconds(work: Work, device: str) -> float:
    if device == "cpu":
        return host_seconds(work)
    cuda = importlib.import_module("torch").cuda

    def sample(calls: int) -> float:
        start, end = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
        start.record()
        for _ in range(calls):
            work()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3 / calls

    first = sample(1)
    return first if first > LONG_SECONDS else min(sample(CALLS), sample(CALLS))


def copy_rate(size: int, device: str) -> float:
    """Bytes a second: the better of Headrace's copy and PyTorch's."""
    source, target = (hr.ones(size, dtype=hr.uint8, device=device) for _ in range(2))
    seconds = our_seconds(lambda: COPY(a=source, y=target), device)
    if not device.startswith("opencl"):
        tensors = [importlib.import_module("torch").from_dlpack(x) for x in (source, target)]
        seconds = min(seconds, torch_seconds(lambda: tensors[1].copy_(tensors[0]), device))
    return 2 * size / seconds


@dataclass(frozen=True)
class Row:
    share: float
    times_torch: float | None
    right: bool


def measure(problem: Problem, device: str, immediate: bool, rate: float) -> Row:
    torch = importlib.import_module("torch")
    in_reach = not device.startswith("opencl")
    inputs = inputs_of(problem, device)
    work = our_work(problem, inputs, immediate)
    seconds = our_seconds(work, device)
    result = work()
    least = result.nbytes + sum(x.nbytes for x in inputs)
    twins = (
        inputs if in_reach else inputs_of(problem, "cuda" if torch.cuda.is_available() else "cpu")
    )
    tensors = [torch.from_dlpack(x) for x in twins]
    right = is_right(problem, result, tensors, in_reach)
    del result
    gain = torch_seconds(torch_work(problem, tensors), device) / seconds if in_reach else None
    return Row(least / rate / seconds, gain, right)


def compile_kernels(problem: Problem, device: str, immediate: bool) -> None:
    hr.evaluate(our_work(problem, inputs_of(problem, device), immediate)())
    hr.Queue.current(device).wait()


def summary(rows: list[Row]) -> str:
    shares = sorted(row.share for row in rows)
    text = f"# share of a copy: median {statistics.median(shares):.2f}, "
    text += f"tenth percentile {shares[len(rows) // 10]:.2f}, worst {shares[0]:.2f}; "
    if gains := [row.times_torch for row in rows if row.times_torch]:
        text += f"times PyTorch: geometric mean {statistics.geometric_mean(gains):.2f}, "
        text += f"worst {min(gains):.2f}, {sum(gain < 0.9 for gain in gains)} under 0.9; "
    return text + f"{sum(not row.right for row in rows)} of {len(rows)} wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="as in cuda, opencl:0 or cpu")
    parser.add_argument("seeds", type=int, nargs="+")
    parser.add_argument("--rows", type=int, default=120, help="for each seed")
    parser.add_argument("--mib", type=int, default=256, help="the size of each input")
    parser.add_argument("--works", nargs="+", choices=sorted(set(WORKS)), default=WORKS)
    parser.add_argument(
        "--immediate", action="store_true", help="add and permute with Map, not with array code"
    )
    parser.add_argument("--compilers", type=int, default=0, help="processes that compile first")
    options = parser.parse_args()
    size, suites = options.mib << 20, []
    for seed in options.seeds:
        pick = random.Random(seed)
        drawn = [draw(pick, size) for _ in range(options.rows)]
        suites.append([problem for problem in drawn if problem.work in options.works])
    if options.compilers:
        job = functools.partial(compile_kernels, device=options.device, immediate=options.immediate)
        with multiprocessing.get_context("spawn").Pool(options.compilers) as pool:
            pool.map(job, [problem for suite in suites for problem in suite], chunksize=1)

    rate, all_right = copy_rate(size, options.device), True
    print(f"# a copy moves {rate / 1e9:.0f} GB/s")
    print("work,type,shape,order,axes,share_of_copy,times_torch,right")
    for suite in filter(None, suites):
        rows = []
        for problem in suite:
            rows.append(row := measure(problem, options.device, options.immediate, rate))
            gain = f"{row.times_torch:.2f}" if row.times_torch else ""
            print(f"{problem},{row.share:.2f},{gain},{row.right}", flush=True)
        print(summary(rows))
        all_right &= all(row.right for row in rows)
    sys.exit(0 if all_right else 1)


if __name__ == "__main__":
    main()
