"""Runs `headrace bench`, and sets its figures beside their targets."""

import argparse
import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

Row = dict[str, Any]

DEFAULT_CLI = Path(__file__).parent.parent / "build/bin/headrace"

# Checking every output of a large matrix takes far longer than timing it.
SAMPLED_OUTPUTS = 256


@dataclass
class Bench:
    cli: Path
    keep: Path | None = None
    sampled_outputs: int = SAMPLED_OUTPUTS
    rows: list[Row] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.keep:
            self.keep.write_text("")

    def command(self, arguments: str) -> list[str]:
        return [str(self.cli), *shlex.split(arguments), "--format", "json"]

    def output(self, arguments: str) -> str:
        return subprocess.check_output(self.command(arguments), text=True)

    def add(self, line: str) -> None:
        self.rows.append(json.loads(line))
        if self.keep:
            with self.keep.open("a") as kept:
                kept.write(line)

    def run(self, flags: str, **environment: str) -> list[Row]:
        """Every row is verified, and kept as it comes. A wrong row or a failed run raises."""
        command = self.command(f"bench -v 1 --verify_sample {self.sampled_outputs} {flags}")
        first = len(self.rows)
        env = os.environ | environment
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
            for line in process.stdout or ():
                self.add(line)
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, shlex.join(command))
        return self.rows[first:]

    def run_peer(
        self, script: str, peer: str, device: str, rows: list[Row], samples: int, seconds: float
    ) -> None:
        """In a process of its own, which may crash or hang and lose only its later rows."""
        text = "".join(json.dumps(row) + "\n" for row in rows if row["device"].startswith(device))
        path = Path(__file__).with_name(script)
        command = [sys.executable, str(path), peer, device, f"--samples={samples}"]
        with tempfile.TemporaryFile("w+") as output:
            try:
                subprocess.run(
                    command, input=text.encode(), stdout=output, timeout=seconds, check=True
                )
            except subprocess.TimeoutExpired:
                print(f"{peer} was stopped after {seconds:g} s", file=sys.stderr)
            finally:
                output.seek(0)
                for line in output:
                    if line.startswith("{"):
                        self.add(line)


@dataclass
class Scorecard:
    worst_shown: int = 8
    missed: int = 0
    lines: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    label: Callable[[Row], str] | None = None

    def at_least(self, name: str, target: float, values: list[float]) -> None:
        self._add(name, f"at least {target:g}", values, all(value >= target for value in values))

    def at_most(self, name: str, target: float, values: list[float]) -> None:
        self._add(name, f"at most {target:g}", values, all(value <= target for value in values))

    def each(
        self,
        name: str,
        rows: Iterable[Row],
        figure: Callable[[Row], float | None],
        *,
        least: float = -math.inf,
        most: float = math.inf,
    ) -> None:
        """Holds a figure of each row to one bound, and notes the worst rows that miss it."""
        figures = [(value, row) for row in rows if (value := figure(row)) is not None]
        values = [value for value, _ in figures]
        if most == math.inf:
            self.at_least(name, least, values)
        else:
            self.at_most(name, most, values)
        misses = [(value, row) for value, row in figures if not least <= value <= most]
        misses.sort(key=lambda miss: miss[0], reverse=most != math.inf)
        if misses:
            self.notes += ["", f"{name}: {len(misses)} of {len(figures)} rows miss. The worst:"]
            for value, row in misses[: self.worst_shown]:
                which = (self.label or describe)(row)
                self.notes.append(f"- {value:.3g}: {which}, {row['us']:.1f} us")

    def _add(self, name: str, target: str, values: list[float], met: bool) -> None:
        measured = "not measured"
        if values:
            low, high = f"{min(values):.3g}", f"{max(values):.3g}"
            measured = low if low == high else f"{low} to {high}"
        self.lines.append(f"| {name} | {target} | {measured}{'' if met else ', MISSED'} |")
        self.missed += not met

    def table(self) -> str:
        heading = ["| Figure | Target | Measured |", "|---|---|---|"]
        return "\n".join(heading + self.lines + self.notes)


def read_rows(path: Path) -> list[Row]:
    """The rows that a Bench kept. Stops the program at a line that is not one."""
    rows = []
    place = str(path)
    try:
        for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
            place = f"{path}, line {number}"
            if line.strip():
                rows.append(json.loads(line))
                if not isinstance(rows[-1]["us"], int | float):
                    raise TypeError("us is not a number")
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"{place}: expected UTF-8 with a row of `headrace bench` on each line: {error!r}")
    return rows


def succeeds(step: Callable[[], object]) -> bool:
    """Reports a failed run and goes on, so that what was measured is still shown."""
    try:
        step()
    except subprocess.CalledProcessError as failure:
        print(failure, file=sys.stderr)
        return False
    return True


def all_succeed(kind: str, steps: dict[str, Callable[[], object]]) -> bool:
    """Runs every step, and says how long each took."""
    results = []
    for name, step in steps.items():
        start = time.monotonic()
        results.append(succeeds(step))
        print(f"{kind}, {name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return all(results)


def score_backends(
    card: Scorecard,
    rows: Collection[Row],
    cuda: Callable[[Scorecard, list[Row]], None],
    opencl: Callable[[Scorecard, list[Row], list[Row]], None],
    cpu: Callable[[Scorecard, list[Row]], None],
) -> list[list[Row]]:
    """Scores each back end that has rows, opencl beside cuda, and returns the rows of each."""
    found = {
        kind: [row for row in rows if row["device"].startswith(kind)]
        for kind in ("cuda", "opencl", "cpu")
    }
    if found["cuda"]:
        cuda(card, found["cuda"])
    if found["opencl"]:
        opencl(card, found["opencl"], found["cuda"])
    if found["cpu"]:
        cpu(card, found["cpu"])
    return list(found.values())


def times_fastest(*peers: str) -> Callable[[Row], float | None]:
    """For rows with "peers": a time in microseconds for each name."""

    def figure(row: Row) -> float | None:
        times = [row["peers"][peer] for peer in peers if peer in row["peers"]]
        return min(times) / row["us"] if times else None

    return figure


def table_of(rows: list[Row], label: Callable[[Row], str]) -> str:
    """Rows of one device, with their "peers"."""
    peers = list(dict.fromkeys(peer for row in rows for peer in row["peers"]))
    lines = [[f"{rows[0]['device']}, GB/s", "Headrace", "Share of the roof", *peers]]
    lines.append(["---"] + ["--:"] * (len(peers) + 2))
    for row in rows:
        times = [row["peers"].get(peer) for peer in peers]
        rates = [f"{row['bytes'] / us / 1e3:.4g}" if us else "" for us in times]
        lines.append([label(row), f"{row['gb_per_s']:.4g}", f"{roof_share(row):.2f}", *rates])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def finish(tables: list[str], card: Scorecard, failed: bool) -> NoReturn:
    print(*tables, card.table(), sep="\n\n")
    if failed:
        print("\nA run failed, so rows may be missing.")
    sys.exit(1 if failed or card.missed else 0)


def describe(row: Row) -> str:
    """The flags that run this row again."""
    flags = f"-f {row['function']} -r {row['precision']} --uplo {row['uplo']}"
    flags += f" --transposeA {row['transA']}"
    if row["function"].startswith(("ge", "gb")):
        flags += f" -m {row['m']}"
    flags += f" -n {row['n']}"
    if row["function"].startswith("gb"):
        flags += f" --kl {row['kl']} --ku {row['ku']}"
    if row["k"]:
        flags += f" -k {row['k']}"
    if row["function"].endswith("_batched"):
        flags += f" --batch_count {row['batch_count']}"
    return flags


def speedup(row: Row) -> float:
    return float(row["peer_us"] / row["us"])


def roof_share(row: Row) -> float:
    return float(row["roof_fraction"])


def error_share(row: Row) -> float:
    """JSON has null for an infinite error."""
    if row["error"] is None:
        return math.inf
    return float(row["error"] / row["tolerance"]) if row["error"] else 0


def parse_suite_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Adds the options that every suite's script has, and reads the command line."""
    parser.add_argument("--cuda", metavar="DEVICE", help="as in cuda:0")
    parser.add_argument(
        "--opencl", metavar="DEVICE", help="the same card, to set beside cuda's rows"
    )
    parser.add_argument("--cpu", action="store_const", const="cpu")
    parser.add_argument("--cli", type=Path, default=DEFAULT_CLI)
    parser.add_argument("--rows", type=Path, help="keep every row here, as JSON lines")
    parser.add_argument("--score", type=Path, nargs="+", default=[], help="kept rows to score too")
    parser.add_argument("--worst", type=int, default=8, help="rows to list for a missed target")
    parser.add_argument("--flags", default="", help="for the suite, as in --flags='-f gemv -r s'")
    options = parser.parse_args()
    if not (options.cuda or options.opencl or options.cpu or options.score):
        parser.error("give --cuda, --opencl, --cpu or --score")
    if options.rows and options.rows.resolve() in [path.resolve() for path in options.score]:
        parser.error("--rows would overwrite a file of --score")
    return options
