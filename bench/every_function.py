#!/usr/bin/env python3
"""Times every public function in Python and C++, beside NumPy on the CPU and PyTorch on a GPU.

every_function.txt has the rows, and every_function.cpp has their calls in C++.
"""

import argparse
import contextlib
import functools
import importlib
import inspect
import json
import math
import multiprocessing
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import headrace as hr
import numpy as np

HERE = Path(__file__).parent
SAMPLES = 251  # of each result's elements are compared
BATCH_SECONDS = 1e-3
ROW_SECONDS = 0.05
MOST_BATCHES = 4
TORCH_FACTORIES = "arange empty eye full linspace ones rand randint randn randperm zeros"

# These touch no element, or only as a part of the rows' other calls.
UNTIMED_IN_PYTHON = """devices why_absent evaluate explain fused packed_size split_band split_packed
    strides dtype device readonly flags is_integer tofile advance save restore seed spawn"""
UNTIMED_HEADERS = """array cache cache_policy device error extents framework matrix opencl queue
    runtime shard sycl tensor timer tuning type version view"""
UNTIMED_IN_CPP = """can_cast finfo iinfo result_type broadcast_shapes like name_of engine_named
    arange_size pooled_shape convolved_shape transposed_convolved_shape conjugated store_result"""


class Row(NamedTuple):
    headrace: str
    numpy: str
    torch: str
    condition: str
    is_sized: bool


class Timing(NamedTuple):
    us: float
    samples: list[float]


def read_table() -> Iterator[Row]:
    is_sized = True
    for line in (HERE / "every_function.txt").read_text().splitlines():
        is_sized = is_sized and not line.startswith("# From here on")
        if not line or line.startswith("#"):
            continue
        choice = re.search(r"\{(.*?)\}", line)
        for word in choice[1].split(",") if choice else [""]:
            text = line.replace(choice[0], word).replace("$", word) if choice else line
            own, numpy, torch, condition = map(str.strip, (text + "|||").split("|")[:4])
            yield Row(own, numpy or own, torch or own, condition, is_sized)


def words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def names_without_a_row() -> list[str]:
    """A function has its other names' rows, and a method has that of the function of its name."""
    calls = " ".join(row.headrace for row in read_table())
    in_python = words_of(re.sub(r"(linalg|special)\.\w+", "", calls) + " " + UNTIMED_IN_PYTHON)
    timed = [vars(hr).get(name) for name in in_python]
    timed += [vars(vars(hr)[m])[name] for m, name in re.findall(r"(linalg|special)\.(\w+)", calls)]
    missing = [
        f"{module.__name__}.{name}"
        for module in (hr, hr.linalg, hr.special, hr.random)
        for name in module.__all__
        if callable(found := getattr(module, name)) and not isinstance(found, type | hr.DType)
        if name not in in_python or module in (hr.linalg, hr.special)
        if not any(found is each for each in timed)
    ]
    for owner in hr.Array, type(hr.add), hr.random.NumpyGenerator, hr.random.RandomState:
        own = {
            name: m
            for base in owner.__mro__
            if base is not functools.partial
            for name, m in vars(base).items()
        }
        timed_members = [own.get(name) for name in in_python]
        missing += [
            f"{owner.__name__}.{name}"
            for name, member in own.items()
            if name[0] != "_" and not any(member is each for each in timed_members)
            if owner is hr.Array or inspect.isfunction(member)
        ]
    program = re.sub(r'"(\\.|[^"])*"|//.*', "", (HERE / "every_function.cpp").read_text())
    in_cpp = words_of(program + UNTIMED_IN_CPP)
    for header in sorted((HERE.parent / "include/headrace").glob("*.hpp")):
        declared = re.findall(r"^(?:HEADRACE_API|inline) [^(=]*?(\w+)\(", header.read_text(), re.M)
        if header.stem not in UNTIMED_HEADERS.split():
            missing += [f"{header.name}: {name}" for name in sorted(set(declared) - in_cpp)]
    return missing


def sizes_of(n: int) -> dict[str, int]:
    return {"n": n, "half": n // 2, "side": math.isqrt(n), "length": max(200, n >> 10)}


@functools.cache
def arrays_on(device: str, n: int) -> dict[str, Any]:
    """Most have the bytes of n float32s, or are views of x. every_function.cpp makes the same."""
    _, half, side, length = sizes_of(n).values()
    width = 512 if n % 512 == 0 else 8
    edge = 256 if n % 2**16 == 0 else 10
    rng = hr.random.Generator(1, device=device)
    x, y = (rng.uniform(n, low=0.1, high=0.9, dtype=hr.float32) for _ in range(2))
    b, c = rng.bernoulli(n), rng.bernoulli(n)
    i, j = (rng.integers(n, low=1, high=high, dtype=hr.int32) for high in (1000, 16))
    m = x[: side * side].reshape(side, side)
    small = y[: 64 * max(15, n >> 16)].reshape(-1, 8, 8)
    arrays = (
        {"x": x, "y": y, "b": b, "c": c, "i": i, "j": j, "m": m, "v": y[:side]}
        | {
            "z": rng.normal(half, dtype=hr.complex64),
            "k": rng.integers(half, high=n),
            "keys": rng.integers(half, high=n // 32),
            "ids": rng.integers(n // width, high=half // width),
            "u": x + 1,
            "gaps": hr.where(j == 1, math.nan, x),
            "t": b.astype(hr.float32) * 2 - 1,  # its sums are exact in any order
            "no": x < 0,
            "yes": x > 0,
            "halves": x.astype(hr.float16),
            "octets": (x * 256).astype(hr.uint8),
            "ascending": hr.sort(y[: n // 64]),
            "order": hr.argsort(m),
            "f": x.reshape(4, -1),
            "thin": y[: side * 8].reshape(side, 8),
            "triples": x[: n // 3 * 3].reshape(-1, 3),
            "table": y[: half // width * width].reshape(-1, width),
            "rows": x.reshape(-1, width),
            "images": x.reshape(1, -1, edge, edge),
            "tiles": x.reshape(1, -1, edge // 2, 2, edge // 2, 2),
            "filters": y[: n // edge**2 * 4].reshape(-1, 1, 2, 2),
            "pooled": y[: n // 4].reshape(1, -1, edge // 2, edge // 2),
            "dominant": m / side + hr.eye(side, dtype=hr.float32, device=device),
            # These two are small, since their work is not bound by memory.
            "p": (small + small.mT) / 8 + hr.eye(8, dtype=hr.float32, device=device) * 2,
            "bands": y[: 5 * length].reshape(-1, 5)
            + hr.eye(1, 5, 2, hr.float32, device=device) * 4,
        }
    )
    hr.evaluate()
    return arrays


@functools.cache
def names_of(library: str, device: str, n: int) -> dict[str, Any]:
    module = importlib.import_module(library)
    names = {name: getattr(module, name) for name in dir(module)}
    share: Callable[[Any], Any] = lambda x: x  # noqa: E731
    if library == "numpy":
        names |= {"special": importlib.import_module("scipy.special"), "random": np.random}
        names["linalg"] = np.linalg
        share = lambda x: x.copy().numpy()  # noqa: E731
    elif library == "torch":
        # A default device would slow each of its calls.
        for name in TORCH_FACTORIES.split():
            names[name] = functools.partial(names[name], device=module.device(device))
        share = lambda x: module.from_dlpack(x.copy())  # noqa: E731
    return names | sizes_of(n) | {"share": share}


def samples_of(result: Any) -> list[float]:
    """The size and some elements of each array."""
    if isinstance(result, list | tuple):
        return [number for part in result for number in samples_of(part)]
    if isinstance(result, int | float):
        return [1, float(result)]
    if not hasattr(result, "reshape"):
        return []
    flat = result.reshape(-1)
    chosen = flat[:: len(flat) // SAMPLES + 1].tolist()
    return [len(flat), *(complex(z).real + complex(z).imag for z in chosen)]


def agree(a: list[float], b: list[float]) -> bool:
    """Whole numbers are equal, and others are close."""
    if len(a) != len(b):
        return False
    are_whole = all(number == round(number) for number in a + b if math.isfinite(number))
    return a == b if are_whole else np.allclose(a, b, 2e-3, 1e-5)


def measure(library: str, device: str, n: int, row: Row, repeats: bool = True) -> Timing | None:
    text: str = getattr(row, library)
    if text == "-":
        return None
    names = dict(names_of(library, device, n))
    for name in words_of(f"{text} {row.condition} x") & arrays_on(device, n).keys():
        names[name] = shared(library, device, n, name)
    if words_of(text) & {"w", "square_w", "rows_w"}:
        w = names["w"] = names["x"] + 0
        names["square_w"] = w[: names["side"] ** 2].reshape(names["side"], -1)
        names["rows_w"] = w.reshape(arrays_on(device, n)["rows"].shape)
    names["rng"] = (np if library == "numpy" else hr).random.default_rng(2)

    # Each call's work is started, and its result is held until the next one.
    *steps, last = text.split("; ")
    body = "; ".join([*steps, f"r = {last}"] + ["evaluate()"] * (library == "headrace"))
    exec(f"def run(calls):\n global w\n for _ in calls: {body}\n return r", names)
    wait: Callable[[], None] = hr.Queue.current(device).wait
    if library != "headrace":
        wait = names["cuda"].synchronize if library == "torch" and device != "cpu" else lambda: None

    def seconds_of(calls: int) -> float:
        wait()
        start = time.perf_counter()
        names["r"] = names["run"](range(calls))
        wait()
        return (time.perf_counter() - start) / calls

    best = seconds_of(1)
    samples = samples_of(names["r"])
    if library == "headrace" and row.condition and not eval(row.condition, names):
        raise ArithmeticError(f"{text}: its result breaks its condition")
    # NumPy has nothing to warm, so its long calls are not repeated.
    left = ROW_SECONDS - best * (library == "numpy")
    for _ in range(MOST_BATCHES * repeats):
        if left > 0:
            names["r"] = None
            calls = math.ceil(BATCH_SECONDS / best)
            seconds = seconds_of(calls)
            best, left = min(best, seconds), left - seconds * calls
    return Timing(best * 1e6, samples)


@functools.cache
def shared(library: str, device: str, n: int, name: str) -> Any:
    return names_of(library, device, n)["share"](arrays_on(device, n)[name])


def on_device(device: str, *arguments: Any) -> Timing | None:
    """For another process. If a row fails here, it is tried again and reported by the first."""
    try:
        with hr.Queue(device), contextlib.suppress(Exception):
            return measure(*arguments)
        return None
    finally:
        hr.Device(device).release_memory()


def measure_cpp(program: Path, device: str, n: int, rows: list[Row]) -> dict[str, Timing]:
    calls = "".join(row.headrace + "\n" for row in rows)
    lines = subprocess.check_output([program, device, str(n)], input=calls, text=True).splitlines()
    cells = (line.split("\t") for line in lines)
    return {call: Timing(float(us), list(map(float, rest))) for call, *rest, us in cells}


def figures_of(row: Row, own: Timing, peer: Timing | None, cpp: Timing | None) -> dict[str, Any]:
    if peer and not row.condition and not agree(own.samples, peer.samples):
        raise ArithmeticError(f"{row.headrace}: its result is not its peer's")
    if not peer and not row.condition:
        raise ArithmeticError(f"{row.headrace}: it has neither a peer nor a condition")
    if cpp and not row.headrace.startswith("empty") and not agree(own.samples, cpp.samples):
        raise ArithmeticError(f"{row.headrace}: its result in C++ is not that in Python")
    return {"call": row.headrace, "python": own.us, "cpp": cpp and cpp.us, "peer": peer and peer.us}


def summary(figures: list[dict[str, Any]], worst: int) -> Iterator[str]:
    for side in "python", "cpp":
        ratios = [row["peer"] / row[side] for row in figures if row["peer"] and row[side]]
        tenth, median = np.percentile(ratios or [math.nan], [10, 50])
        yield f"{side}: {len(ratios)} rows, median {median:.2f}, tenth percentile {tenth:.2f}"
    yield "\n| Call | Python, µs | C++ | Peer | Speed-up |\n|---|--:|--:|--:|--:|"
    compared = [row for row in figures if row["peer"]]
    for row in sorted(compared, key=lambda row: row["peer"] / row["python"])[:worst]:
        times = " | ".join(f"{row[k]:.2f}" if row[k] else "" for k in ("python", "cpp", "peer"))
        yield f"| `{row['call']}` | {times} | {row['peer'] / row['python']:.2g} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu or cuda:N")
    parser.add_argument(
        "--sizes", type=int, nargs="+", default=[1000, 2**26], help="8 divides each"
    )
    parser.add_argument("--only", default="", help="a regular expression for the calls to time")
    parser.add_argument("--peer", choices=["numpy", "torch"])
    parser.add_argument("--processes", type=int, default=1, help="that compile, or that run NumPy")
    parser.add_argument("--program", type=Path, default=HERE.parent / "build/bin/bench_functions")
    parser.add_argument("--rows", type=Path, default="/dev/null", help="keep all, as JSON lines")
    parser.add_argument("--worst", type=int, default=20, help="rows to list")
    options = parser.parse_args()
    device = options.device
    peer = options.peer or ("numpy" if device == "cpu" else "torch")
    chosen = [row for row in read_table() if re.search(options.only, row.headrace)]
    rows_at = {
        n: [r for r in chosen if r.is_sized or n == min(options.sizes)] for n in options.sizes
    }

    # A forked process cannot use a GPU that its parent has opened.
    early = "numpy" if peer == "numpy" else "headrace"
    jobs = [(device, early, device, n, row, peer == early) for n in rows_at for row in rows_at[n]]
    done = {}
    if options.processes > 1:
        for job in jobs if early == "numpy" else ():
            for name in words_of(job[4].numpy + " x") & arrays_on(device, job[3]).keys():
                shared(early, device, job[3], name)
        with multiprocessing.get_context("fork").Pool(options.processes) as pool:
            results = pool.starmap_async(on_device, jobs, 1)
            importlib.import_module(peer)
            done = dict(zip((job[1:5] for job in jobs), results.get(), strict=True))

    failed = False
    with options.rows.open("w") as kept, hr.Queue(device):
        for n, rows in rows_at.items():
            cpp = measure_cpp(options.program, device, n, rows)
            figures = []
            for row in rows:
                try:
                    own = measure("headrace", device, n, row)
                    theirs = done.get((peer, device, n, row)) or measure(peer, device, n, row)
                    assert own
                    figures.append(figures_of(row, own, theirs, cpp.get(row.headrace)))
                    print(
                        json.dumps({"device": device, "n": n} | figures[-1]), file=kept, flush=True
                    )
                except Exception as error:
                    print(f"failed: {row.headrace}, n = {n}: {error!r}", file=sys.stderr)
                    failed = True
            print(
                f"\n{device}, n = {n}, speed over {peer}'s",
                *summary(figures, options.worst),
                sep="\n",
            )
    print("\nNames with no row:", ", ".join(names_without_a_row()) or "none")
    sys.exit(failed)


if __name__ == "__main__":
    main()
