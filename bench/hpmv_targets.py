#!/usr/bin/env python3
"""Measures hpmv against its speed targets. The GPU targets are an H100's."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from measure import DEFAULT_CLI, SAMPLED_OUTPUTS, Bench, Row, Scorecard, speedup, succeeds

# Falling, so that the first row's matrix serves all the others.
SIZES = range(20480, 0, -2048)


def sweep(bench: Bench, device: str, flags: str = "", extra: int = 0) -> list[Row]:
    sizes = ",".join(str(n + extra) for n in SIZES)
    # A late launch adds 5% or more to the shortest rows, and can win a median of ten samples.
    return bench.run(f"-f hpmv -r c,z --uplo L,U -n {sizes} -i 41 --device {device} {flags}")


def check_roof(bench: Bench, card: Scorecard, device: str) -> None:
    devices = json.loads(bench.output("devices --measure"))["devices"]
    measured = next(found for found in devices if found["id"] == device)
    for kind, target in (("read", 3.1), ("fill", 3.2), ("copy", 2.95)):
        card.at_least(f"roof at 1 GiB, {kind}, TB/s", target, [measured[f"{kind}_gb_per_s"] / 1e3])


def check_first_call(bench: Bench, card: Scorecard, device: str) -> None:
    cold, cached = [], []
    for precision in "cz":
        with tempfile.TemporaryDirectory() as folder:
            flags = f"-f hpmv -r {precision} -n 2048 --device {device}"
            # The driver has a cache of its own, which NVRTC also uses.
            cold += bench.run(flags, HEADRACE_KERNEL_CACHE=folder, CUDA_CACHE_DISABLE="1")
            cached += bench.run(flags, HEADRACE_KERNEL_CACHE=folder, CUDA_CACHE_DISABLE="1")
    card.at_most("first call, compiling, ms", 500, [row["first_call_us"] / 1e3 for row in cold])
    card.at_most("first call, from disk, ms", 20, [row["first_call_us"] / 1e3 for row in cached])


def check_cuda(bench: Bench, card: Scorecard, device: str) -> list[Row]:
    rows = sweep(bench, device, "--peer --peer_ms 100")
    for first, last, target in ((8192, 20480, 0.9), (4096, 6144, 0.75), (2048, 2048, 0.55)):
        fractions = [row["roof_fraction"] for row in rows if first <= row["n"] <= last]
        sizes = f"{first} to {last}" if first < last else first
        card.at_least(f"cuda, share of the roof, N = {sizes}", target, fractions)
    card.at_least("cuda, times cuBLAS, every row", 6.5, [speedup(row) for row in rows])
    means = [geometric_mean(speedup(row) for row in rows if row["uplo"] == uplo) for uplo in "LU"]
    card.at_least("cuda, times cuBLAS, geometric mean of each triangle", 11, means)

    odd = sweep(bench, device, "--offset 1", extra=1)
    ratios = [a["gb_per_s"] / b["gb_per_s"] for a, b in zip(odd, rows, strict=True)]
    card.at_least("cuda, N + 1 and offset by one element, share of N's speed", 0.95, ratios)
    scratch = [100 * row["scratch_bytes"] / row["bytes"] for row in rows if row["n"] >= 8192]
    card.at_most("cuda, scratch from N = 8192, % of the matrix", 3, scratch)
    return rows


def check_opencl(bench: Bench, card: Scorecard, device: str, cuda: list[Row]) -> None:
    pairs = zip(sweep(bench, device), cuda, strict=True)
    ratios = [b["us"] / a["us"] for a, b in pairs if a["n"] >= 8192]
    card.at_least("opencl, share of cuda's speed from N = 8192", 0.9, ratios)


def check_cpu(bench: Bench, card: Scorecard) -> None:
    rows = [row for row in sweep(bench, "cpu", "--peer") if row["bytes"] >= 256e6]
    card.at_least("cpu, share of the roof from 256 MB", 0.8, [row["roof_fraction"] for row in rows])
    card.at_least("cpu, times OpenBLAS from 256 MB", 1.5, [speedup(row) for row in rows])
    scratch = [100 * row["scratch_bytes"] / row["bytes"] for row in rows if row["n"] >= 8192]
    card.at_most("cpu, scratch from N = 8192, % of the matrix", 3, scratch)


def check_all(bench: Bench, card: Scorecard, options: argparse.Namespace) -> None:
    if options.cuda:
        check_roof(bench, card, options.cuda)
        cuda = check_cuda(bench, card, options.cuda)
        check_first_call(bench, card, options.cuda)
        if options.opencl:
            check_opencl(bench, card, options.opencl, cuda)
    if options.cpu:
        check_cpu(bench, card)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuda", metavar="DEVICE", help="as in cuda:0")
    parser.add_argument("--opencl", metavar="DEVICE", help="the same card; needs --cuda")
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--cli", type=Path, default=DEFAULT_CLI)
    parser.add_argument("--rows", type=Path, help="keep every row here, as JSON lines")
    parser.add_argument("--complete", action="store_true", help="check every output, slowly")
    options = parser.parse_args()
    if not options.cuda and (options.opencl or not options.cpu):
        parser.error("give --cuda, or --cpu alone")

    bench = Bench(options.cli, options.rows, 0 if options.complete else SAMPLED_OUTPUTS)
    card = Scorecard()
    finished = succeeds(lambda: check_all(bench, card, options))
    print(card.table())
    sys.exit(0 if finished and not card.missed else 1)


if __name__ == "__main__":
    main()
