"""Runs `headrace bench`, and sets its figures beside their targets."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Row = dict[str, Any]

DEFAULT_CLI = Path(__file__).parent.parent / "build/bin/headrace"


@dataclass
class Bench:
    cli: Path
    rows: list[Row] = field(default_factory=list)

    def output(self, arguments: str, **environment: str) -> str:
        command = [str(self.cli), *arguments.split(), "--format", "json"]
        return subprocess.check_output(command, text=True, env=os.environ | environment)

    def run(self, flags: str, **environment: str) -> list[Row]:
        """Every row is verified; a wrong one raises."""
        lines = self.output(f"bench -v 1 {flags}", **environment).splitlines()
        rows = [json.loads(line) for line in lines]
        self.rows += rows
        return rows


@dataclass
class Scorecard:
    missed: int = 0
    lines: list[str] = field(default_factory=list)

    def at_least(self, name: str, target: float, values: list[float]) -> None:
        self._add(name, f"at least {target:g}", values, min(values) >= target)

    def at_most(self, name: str, target: float, values: list[float]) -> None:
        self._add(name, f"at most {target:g}", values, max(values) <= target)

    def _add(self, name: str, target: str, values: list[float], met: bool) -> None:
        low, high = f"{min(values):.3g}", f"{max(values):.3g}"
        measured = low if low == high else f"{low} to {high}"
        self.lines.append(f"| {name} | {target} | {measured}{'' if met else ', MISSED'} |")
        self.missed += not met

    def table(self) -> str:
        return "\n".join(["| Figure | Target | Measured |", "|---|---|---|", *self.lines])


def speedup(row: Row) -> float:
    return float(row["peer_us"] / row["us"])
