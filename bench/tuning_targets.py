#!/usr/bin/env python3
"""Measures the tuner and a device's shipped table against their targets."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

from hpmv_targets import SIZES
from measure import DEFAULT_CLI, Bench, Row, Scorecard, finish, succeeds

# A cold launch can be 0.9 us late for a whole run, which is 7% of the smallest row. None is early.
ROUNDS = 5


def least_times(runs: list[list[Row]]) -> list[float]:
    return [min(row["us"] for row in rows) for rows in zip(*runs, strict=True)]


def tune(cli: Path, tuning: str, *flags: str) -> None:
    subprocess.run([cli, "tune", *flags], env=os.environ | {"HEADRACE_TUNING": tuning}, check=True)


def check_hpmv(bench: Bench, card: Scorecard, device: str, empty: str) -> None:
    with tempfile.TemporaryDirectory() as tuned:
        start = time.monotonic()
        flags = ["-f", "hpmv", "-r", "c,z", "--budget", "120", "--device", device, "-o", tuned]
        tune(bench.cli, "none", *flags)
        print(f"Tuning took {time.monotonic() - start:.0f} s")
        sizes = ",".join(map(str, SIZES))
        sweep = f"-f hpmv -r c,z --uplo L -n {sizes} -i 15 --device {device}"
        # The tuner saves every cell that it has searched, so its file hides the shipped one.
        runs = [
            bench.run(sweep, HEADRACE_TUNING=folder)
            for _ in range(ROUNDS)
            for folder in (tuned, empty)
        ]
    own, shipped = least_times(runs[::2]), least_times(runs[1::2])
    ratios = [a / b for a, b in zip(own, shipped, strict=True)]
    card.at_most("hpmv after tuning from the defaults, time over the shipped table's", 1.03, ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--cli", type=Path, default=DEFAULT_CLI)
    parser.add_argument("--rows", type=Path, help="keep every row here, as JSON lines")
    options = parser.parse_args()
    bench, card = Bench(options.cli, options.rows), Scorecard()
    with tempfile.TemporaryDirectory() as empty:
        audited = succeeds(lambda: tune(bench.cli, empty, "--audit", "--device", options.device))
        compared = succeeds(lambda: check_hpmv(bench, card, options.device, empty))
    finish([], card, not (audited and compared))


if __name__ == "__main__":
    main()
