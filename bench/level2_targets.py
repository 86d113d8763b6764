#!/usr/bin/env python3
"""Measures level 2 against its speed targets. The GPU targets are an H100's."""

import argparse
import sys
import time
from functools import partial

from measure import (
    Bench,
    Row,
    Scorecard,
    describe,
    error_share,
    parse_suite_options,
    read_rows,
    roof_share,
    score_backends,
    speedup,
    succeeds,
)

LARGE_MB = 256
GPU_TIMING = "-i 7 -j 1"
SUITE_FLAGS = {
    "cuda": f"{GPU_TIMING} --peer --peer_ms 10",
    "opencl": f"{GPU_TIMING} --min_mb {LARGE_MB} --lines large,skinny,band,solve,batched",
    "cpu": "-i 5 -j 1 --peer --peer_ms 200 --lines large,skinny,band,solve,tbsv,batched,sweep",
}


def on_lines(rows: list[Row], *lines: str) -> list[Row]:
    return [row for row in rows if row["line"] in lines]


def times_peer(row: Row) -> float | None:
    return speedup(row) if row.get("peer_us") else None


def times_peer_trsv(row: Row) -> float | None:
    return row["peer_trsv_us"] / row["us"] if row.get("peer_trsv_us") else None


def score_linearity(card: Scorecard, rows: list[Row]) -> None:
    def band_at(row: Row, n: int) -> str:
        return describe(row | {"m": n, "n": n})

    shorter = {band_at(row, row["n"]): row["us"] for row in on_lines(rows, "band")}

    def growth(row: Row) -> float | None:
        half = shorter.get(band_at(row, row["n"] // 2))
        return row["us"] / half if half else None

    card.each("cuda, band products, time at 2n over n", on_lines(rows, "linear"), growth, most=2.2)


def score_cuda(card: Scorecard, rows: list[Row]) -> None:
    for line, work, target in (
        ("large", "full and packed products and updates from 256 MB", 0.88),
        ("skinny", "gemv on 2^22 x 16 and 16 x 2^22", 0.8),
        ("band", "band products from 256 MB", 0.75),
        ("batched", "batched packed products and updates", 0.75),
    ):
        chosen = on_lines(rows, line)
        if line == "large":
            chosen += [row for row in on_lines(rows, "sweep") if has_large_matrix(row)]
        card.each(f"cuda, {work}, share of the roof", chosen, roof_share, least=target)
    score_linearity(card, rows)
    solves = on_lines(rows, "solve")
    card.each("cuda, trsv and tpsv, times cuBLAS's trsv", solves, times_peer_trsv, least=1)
    tpsv = [row for row in solves if row["function"] == "tpsv"]
    card.each("cuda, tpsv, times cuBLAS", tpsv, times_peer, least=10)
    card.each("cuda, tbsv, times cuBLAS", on_lines(rows, "tbsv"), times_peer, least=4)
    every = [row for row in rows if row["line"] != "skinny" and 256 <= row["n"] <= 20480]
    card.each("cuda, every routine, n = 256 to 20480, times cuBLAS", every, times_peer, least=0.95)


def is_solve(row: Row) -> bool:
    return bool(row["function"].endswith("sv"))


def has_large_matrix(row: Row) -> bool:
    """An update moves its matrix twice. No band of the sweep is this large."""
    passes = 1 if row["function"].endswith("mv") else 2
    return not is_solve(row) and bool(row["bytes"] >= passes * LARGE_MB * 1e6)


def score_opencl(card: Scorecard, rows: list[Row], cuda: list[Row]) -> None:
    cuda_us = {describe(row): row["us"] for row in cuda}

    def time_over_cuda(row: Row) -> float | None:
        return row["us"] / cuda_us[describe(row)] if describe(row) in cuda_us else None

    large = [row for row in rows if row["bytes"] >= LARGE_MB * 1e6]
    card.each("opencl, time over cuda's from 256 MB", large, time_over_cuda, most=1.15)


def score_cpu(card: Scorecard, rows: list[Row]) -> None:
    large = [row for row in rows if row["bytes"] >= LARGE_MB * 1e6 and not is_solve(row)]
    card.each(
        "cpu, products and updates from 256 MB, share of the roof", large, roof_share, least=0.75
    )
    every = [row for row in rows if row["n"] >= 64]
    card.each("cpu, every routine from n = 64, times OpenBLAS", every, times_peer, least=0.9)


def score(card: Scorecard, rows: list[Row]) -> None:
    # Of two measurements of one row, the later counts.
    latest = {(row["device"], row["line"], describe(row)): row for row in rows}.values()
    score_backends(card, latest, score_cuda, score_opencl, score_cpu)
    card.each(f"all {len(latest)} rows, error over tolerance", latest, error_share, most=1)


def main() -> None:
    options = parse_suite_options(argparse.ArgumentParser(description=__doc__))
    kept = [row for path in options.score for row in read_rows(path)]
    bench, card = Bench(options.cli, options.rows), Scorecard(options.worst)
    failed = False
    for kind, flags in SUITE_FLAGS.items():
        if device := getattr(options, kind):
            start = time.monotonic()
            run = partial(bench.run, f"--suite level2 --device {device} {flags} {options.flags}")
            failed |= not succeeds(run)
            print(f"{device} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    score(card, kept + bench.rows)
    print(card.table())
    if failed:
        print("\nA run failed, so rows may be missing.")
    sys.exit(1 if failed or card.missed else 0)


if __name__ == "__main__":
    main()
