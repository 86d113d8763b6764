#!/usr/bin/env python3
"""Measures random fills and constructors against their speed targets, and beside other libraries,
and compares their checksums between devices. The GPU targets are an H100's."""

import argparse
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from measure import (
    Bench,
    Row,
    Scorecard,
    all_succeed,
    finish,
    parse_suite_options,
    read_rows,
    roof_share,
    score_backends,
    table_of,
    times_fastest,
)

SAMPLES = {"cuda": 7, "opencl": 7, "cpu": 5}
PARTS = ["suite", "checksums", "peers"]
CURAND = {"cuRAND Philox": "curand_philox_us", "cuRAND XORWOW": "curand_xorwow_us"}
CONSTRUCTOR_TARGETS = {
    "full": 0.95,
    "eye": 0.95,
    "arange": 0.95,
    "linspace": 0.95,
    "tril": 0.9,
    "triu": 0.9,
}
FILL_TARGETS = {"uniform f32": 0.85, "uniform bf16": 0.75, "integers pow2 i8": 0.75}
RACES = ["uniform f32", "normal f32"]
# A matrix's or a sequence's first MiB depends on its size, so all devices also run one size.
# These rows are warm, which keeps them out of the speed targets.
CHECKSUM_FLAGS = "--array_mib 2 --warm -i 1 -j 0"
SAMPLED_OUTPUTS = 4096


def label(row: Row) -> str:
    return f"{row['name']}{', one thread' if row['threads'] == 1 else ''}"


def named(rows: list[Row], name: str) -> list[Row]:
    return [row for row in rows if row["name"] == name]


def score_cuda(card: Scorecard, rows: list[Row]) -> None:
    constructors = [row for row in rows if row["line"] == "constructors"]
    for function, target in CONSTRUCTOR_TARGETS.items():
        chosen = [row for row in constructors if row["function"] == function]
        card.each(f"cuda, {function}, share of the roof", chosen, roof_share, least=target)
    for name, target in FILL_TARGETS.items():
        card.each(f"cuda, {name}, share of the roof", named(rows, name), roof_share, least=target)
    for name in RACES:
        for peer in [*CURAND, "PyTorch"]:
            card.each(
                f"cuda, {name}, times {peer}", named(rows, name), times_fastest(peer), least=1
            )


def score_opencl(card: Scorecard, rows: list[Row], cuda: list[Row]) -> None:
    cuda_us = {(row["name"], row["elements"]): row["us"] for row in cuda}

    def time_over_cuda(row: Row) -> float | None:
        us = cuda_us.get((row["name"], row["elements"]))
        return row["us"] / us if us else None

    def has_target(row: Row) -> bool:
        return row["line"] == "constructors" or row["name"] in [*FILL_TARGETS, *RACES]

    for which, chosen in (
        ("rows with a target", [row for row in rows if has_target(row)]),
        ("other fills", [row for row in rows if not has_target(row) and row["line"] != "odd"]),
    ):
        card.each(f"opencl, {which}, time over cuda's", chosen, time_over_cuda, most=1.15)


def score_cpu(card: Scorecard, rows: list[Row]) -> None:
    for name in RACES:
        title = f"cpu, {name} on one thread, times NumPy"
        card.each(title, named(rows, name), times_fastest("NumPy"), least=3)


def score_checksums(card: Scorecard, rows: list[Row]) -> None:
    alike: dict[tuple[str, int], list[Row]] = defaultdict(list)
    for row in rows:
        alike[row["name"], row["elements"]].append(row)
    shared = [group for group in alike.values() if len({row["device"] for row in group}) > 1]
    devices = sorted({row["device"] for group in shared for row in group})

    def checksums(row: Row) -> int:
        return len({other["checksum"] for other in alike[row["name"], row["elements"]]})

    title = f"{len(shared)} rows on {', '.join(devices) or 'two devices'}, checksums of each"
    card.each(title, [group[0] for group in shared], checksums, most=1)


def score(card: Scorecard, measured: list[Row]) -> list[str]:
    """Gives a table for each device. Of two timings of one row, the later counts."""
    rows = [row for row in measured if "by" not in row]
    timed = {(row["device"], label(row)): row for row in rows if not row["warm"]}
    for row in timed.values():
        row["peers"] = {peer: row[field] for peer, field in CURAND.items() if row.get(field)}
    for timing in measured:
        # NumPy has one thread, so it is set beside the row that has one.
        threads = 1 if timing["device"] == "cpu" else None
        key = timing["device"], label(timing | {"threads": threads})
        if "by" in timing and key in timed:
            timed[key]["peers"][timing["by"]] = timing["us"]
    found = score_backends(card, timed.values(), score_cuda, score_opencl, score_cpu)
    score_checksums(card, rows)
    card.each(f"all {len(rows)} rows, wrong elements", rows, lambda row: row.get("wrong"), most=0)
    return [table_of(own, label) for own in found if own]


def time_peer(bench: Bench, peer: str, device: str, samples: int, seconds: float) -> None:
    timed = [row for row in bench.rows if "by" not in row and not row["warm"]]
    rows = [row for row in timed if row["threads"] in (None, 1)]
    bench.run_peer("random_peers.py", peer, device, rows, samples, seconds)


def steps_for(
    bench: Bench, kind: str, options: argparse.Namespace
) -> dict[str, Callable[[], object]]:
    device, samples = getattr(options, kind), SAMPLES[kind]
    mib = options.array_mib or (256 if kind == "cpu" else 1024)
    suite = f"--suite random --device {device} --array_mib {mib} -i {samples} -j 1 {options.flags}"
    has_peers = "peers" in options.parts
    steps: dict[str, Callable[[], object]] = {}
    if "suite" in options.parts:
        curand = "--peer" if has_peers and kind == "cuda" else ""
        steps["suite"] = partial(bench.run, f"{suite} {curand}")
    if "checksums" in options.parts:
        steps["checksums"] = partial(bench.run, f"{suite} {CHECKSUM_FLAGS}")
    if has_peers and kind == "cpu":
        races = f"{suite} --lines distributions --match '{','.join(RACES)}'"
        steps["one thread"] = partial(bench.run, races, OMP_NUM_THREADS="1")
    if has_peers and kind != "opencl":
        peer = "NumPy" if kind == "cpu" else "PyTorch"
        steps[peer] = partial(time_peer, bench, peer, device, samples, options.peer_seconds)
    return steps


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="what to measure")
    parser.add_argument("--peer_seconds", type=float, default=120, help="the most for one peer")
    parser.add_argument("--array_mib", type=float, help="1024, or 256 on the CPU")
    return parse_suite_options(parser)


def main() -> None:
    options = parse_options()
    kept = [row for path in options.score for row in read_rows(path)]
    bench = Bench(options.cli, options.rows, SAMPLED_OUTPUTS)
    card = Scorecard(options.worst, label=lambda row: f"{label(row)} on {row['device']}")
    failed = False
    for kind in SAMPLES:
        if getattr(options, kind):
            failed |= not all_succeed(kind, steps_for(bench, kind, options))
    finish(score(card, kept + bench.rows), card, failed)


if __name__ == "__main__":
    main()
