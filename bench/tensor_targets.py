#!/usr/bin/env python3
"""Measures expressions, level 1 and pooling against their speed targets, and beside other
libraries. The GPU targets are an H100's."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial

from measure import (
    Bench,
    Row,
    Scorecard,
    all_succeed,
    error_share,
    finish,
    parse_suite_options,
    read_rows,
    roof_share,
    score_backends,
    table_of,
    times_fastest,
)
from tensor_peers import name_of

# A peer may skip a scal by 1.
LEVEL1 = "-f axpy,scal,copy,swap,dot,nrm2,asum,iamax,rot -r s --alpha -1"
SAMPLES = {"cuda": 7, "opencl": 7, "cpu": 5}
PEERS = {"cuda": ["PyTorch", "CuPy", "torch.compile"], "opencl": [], "cpu": ["NumPy", "numexpr"]}
PARTS = ["suite", "level1", "integers", "calls", "peers"]
# Calls so small that only their fixed costs show. A space in a text would need quotes.
SMALL_CALLS = {
    "small map": "-f map --expr y=tanh(a*x+b)*x --in x=f32:1024 b=f32:1024 a=2.0 --out y=f32:1024",
    "small reduce": "-f reduce --expr y=sum(x*x) --in x=f32:4x256 --out y=f32:4 --axes 1",
    "small scan": "-f scan --expr y=sum(x*x) --in x=f32:4x256 --out y=f32:4x256",
}


def line_of(row: Row) -> str:
    """Rows from outside the suite have no line."""
    other = "calls" if "host_us" in row else "integers" if "expr" in row else "level1"
    return str(row.get("line", other))


def label(row: Row) -> str:
    return f"small {row['function']}" if line_of(row) == "calls" else name_of(row)


def on_lines(rows: list[Row], *lines: str) -> list[Row]:
    return [row for row in rows if line_of(row) in lines]


def score_cuda(card: Scorecard, rows: list[Row]) -> None:
    for line, work, target in (
        ("map", "maps", 0.95),
        ("transpose", "maps that transpose", 0.9),
        ("reduce", "sums and argmax", 0.9),
        ("level1", "level 1", 0.9),
        ("scan", "cumsum", 0.8),
        ("window", "pooling and depthwise convolution", 0.75),
    ):
        card.each(
            f"cuda, {work}, share of the roof", on_lines(rows, line), roof_share, least=target
        )
    rivals = times_fastest(*PEERS["cuda"])
    card.each("cuda, cumsum, times PyTorch and CuPy", on_lines(rows, "scan"), rivals, least=1)
    calls = on_lines(rows, "calls")
    card.each(
        "cuda, a warm call, us more than a bare launch",
        calls,
        lambda row: row["host_us"] - row["roof_host_us"],
        most=1.5,
    )
    card.each(
        "cuda, a new expression, ms to its first result",
        calls,
        lambda row: row["first_call_us"] / 1e3,
        most=150,
    )


def score_opencl(card: Scorecard, rows: list[Row], cuda: list[Row]) -> None:
    cuda_us = {label(row): row["us"] for row in cuda}

    def time_over_cuda(row: Row) -> float | None:
        return row["us"] / cuda_us[label(row)] if label(row) in cuda_us else None

    chosen = on_lines(rows, "map", "transpose", "reduce", "level1", "window")
    card.each("opencl, time over cuda's", chosen, time_over_cuda, most=1.15)
    card.each("opencl, cumsum, share of the roof", on_lines(rows, "scan"), roof_share, least=0.6)


def score_cpu(card: Scorecard, rows: list[Row]) -> None:
    integers = on_lines(rows, "integers")
    for work, chosen in (
        ("arithmetic maps", [row for row in on_lines(rows, "map") if "tanh" not in row["expr"]]),
        ("sums", [row for row in on_lines(rows, "reduce") if "sum" in row["expr"]]),
        ("level 1", on_lines(rows, "level1")),
        ("maps of integers", [row for row in integers if row["function"] == "map"]),
        ("sums of integers", [row for row in integers if row["function"] == "reduce"]),
    ):
        card.each(f"cpu, {work}, share of the roof", chosen, roof_share, least=0.75)
        card.each(
            f"cpu, {work}, times NumPy and numexpr", chosen, times_fastest(*PEERS["cpu"]), least=1
        )


def score(card: Scorecard, measured: list[Row]) -> list[str]:
    """Gives a table for each device. Of two measurements of one row, the later counts."""
    latest = {(row["device"], label(row)): row for row in measured if "by" not in row}
    for row in latest.values():
        row["peers"] = {row["peer"]: row["peer_us"]} if row.get("peer_us") else {}
    for timing in measured:
        if "by" in timing and (key := (timing["device"], timing["name"])) in latest:
            latest[key]["peers"][timing["by"]] = timing["us"]
    rows = list(latest.values())
    found = score_backends(card, rows, score_cuda, score_opencl, score_cpu)
    card.each(f"all {len(rows)} rows, error over tolerance", rows, error_share, most=1)
    large = [[row for row in own if line_of(row) != "calls"] for own in found]
    return [table_of(own, label) for own in large if own]


def time_small_call(bench: Bench, device: str, flags: str) -> None:
    """The drivers have caches of their own."""
    with tempfile.TemporaryDirectory() as empty:
        flags = f"{flags} --device {device} --warm -i 2000 -j 100"
        bench.run(flags, HEADRACE_KERNEL_CACHE=empty, CUDA_CACHE_DISABLE="1")


def time_integers(bench: Bench, mib: float, common: str) -> None:
    for name, size, total in (
        ("u8", 1, "u64"),
        ("i16", 2, "i64"),
        ("i32", 4, "i64"),
        ("i64", 8, "i64"),
    ):
        count = int(mib * 2**20) // size
        columns = 1 << count.bit_length() // 2
        rows = count // columns
        matrix, row = f"{name}:{rows}x{columns}", f"{name}:{columns}"
        for text, inputs in (
            ("(a*3 + b)*a - 7", f"a={matrix} b={row}"),
            ("a / 7", f"a={matrix}"),
            ("(a*3 + b) % 11", f"a={matrix} b={row}"),
            ("a / b", f"a={matrix} b={matrix}"),
        ):
            bench.run(f"-f map --expr 'y = {text}' --in {inputs} --out y={matrix} {common}")
        for axes, shape in (("0,1", ""), ("1", f":{rows}"), ("0", f":{columns}")):
            arrays = f"--in x={matrix} --out y={total}{shape} --axes {axes}"
            bench.run(f"-f reduce --expr 'y = sum(x)' {arrays} {common}")


def time_peer(bench: Bench, peer: str, device: str, samples: int, seconds: float) -> None:
    rows = [row for row in bench.rows if "by" not in row and line_of(row) != "calls"]
    bench.run_peer("tensor_peers.py", peer, device, rows, samples, seconds)


def steps_for(
    bench: Bench, kind: str, options: argparse.Namespace
) -> dict[str, Callable[[], object]]:
    device, samples = getattr(options, kind), SAMPLES[kind]
    mib = options.array_mib or (256 if kind == "cpu" else 1024)
    common = f"--device {device} -i {samples} -j 1"
    steps: dict[str, Callable[[], object]] = {}
    if "suite" in options.parts:
        steps["suite"] = partial(
            bench.run, f"--suite tensor --array_mib {mib} {common} {options.flags}"
        )
    if "level1" in options.parts:
        blas = "" if kind == "opencl" else "--peer"
        steps["level 1"] = partial(bench.run, f"{LEVEL1} -n {int(mib * 2**18)} {blas} {common}")
    if "integers" in options.parts and kind == "cpu":
        steps["integers"] = partial(time_integers, bench, mib, common)
    if "calls" in options.parts and kind == "cuda":
        for name, flags in SMALL_CALLS.items():
            steps[name] = partial(time_small_call, bench, device, flags)
    for peer in PEERS[kind] if "peers" in options.parts else []:
        if peer != "torch.compile" or not options.no_compile:
            steps[peer] = partial(time_peer, bench, peer, device, samples, options.peer_seconds)
    return steps


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="what to measure")
    parser.add_argument("--no_compile", action="store_true", help="leave out torch.compile")
    parser.add_argument("--peer_seconds", type=float, default=300, help="the most for one peer")
    parser.add_argument("--array_mib", type=float, help="1024, or 256 on the CPU")
    return parse_suite_options(parser)


def main() -> None:
    options = parse_options()
    kept = [row for path in options.score for row in read_rows(path)]
    bench, card = Bench(options.cli, options.rows), Scorecard(options.worst, label=label)
    failed = False
    for kind in PEERS:
        if getattr(options, kind):
            failed |= not all_succeed(kind, steps_for(bench, kind, options))
    finish(score(card, kept + bench.rows), card, failed)


if __name__ == "__main__":
    main()
