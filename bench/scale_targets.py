#!/usr/bin/env python3
"""Measures how time and scratch grow from a usual size to ten times as much data."""

import argparse
import math
from functools import partial
from pathlib import Path

from measure import DEFAULT_CLI, Bench, Row, Scorecard, finish, succeeds

# 1, and the few percent by which times vary.
MOST_GROWTH = 1.05


def commands(elements: int) -> dict[str, str]:
    """The largest operand of each has about that many elements of f32."""
    side, order = math.isqrt(elements), math.isqrt(2 * elements)
    square, vector = f"f32:{side}x{side}", f"f32:{elements}"
    return {
        "spmv": f"-f spmv -r s -n {order}",
        "spr": f"-f spr -r s -n {order}",
        "tpsv": f"-f tpsv -r s -n {order}",
        "gemv": f"-f gemv -r s -m {side} -n {side}",
        "sbmv": f"-f sbmv -r s -k 16 -n {elements // 17}",
        "map": f"-f map --expr 'y = 2*x' --in x={vector} --out y={vector}",
        "sum of columns": f"-f reduce --expr 'y = sum(x)' --in x={square} --out y=f32:{side}"
        " --axes 0",
        "cumsum": f"-f scan --expr 'y = sum(x)' --in x={vector} --out y={vector}",
    }


def growth(small: Row, large: Row, field: str) -> float | None:
    """The field's growth over the data's."""
    if not small.get(field):
        return None
    return float(large[field] / small[field] / (large["bytes"] / small["bytes"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--mib", type=int, default=256, help="the usual size")
    parser.add_argument("--cli", type=Path, default=DEFAULT_CLI)
    options = parser.parse_args()
    bench, card = Bench(options.cli), Scorecard()
    usual, tenfold = commands(options.mib << 18), commands(10 * options.mib << 18)

    def compare(name: str) -> None:
        flags = f"-i 5 --device {options.device}"
        (small,), (large,) = (bench.run(f"{size[name]} {flags}") for size in (usual, tenfold))
        for field, label in ("us", "time"), ("scratch_bytes", "scratch"):
            if (figure := growth(small, large, field)) is not None:
                card.at_most(f"{name}, growth of {label} over the data's", MOST_GROWTH, [figure])

    results = [succeeds(partial(compare, name)) for name in usual]
    finish([], card, not all(results))


if __name__ == "__main__":
    main()
