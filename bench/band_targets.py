"""Times the band solves beside a copy and their peers, and checks every result.

    python bench/band_targets.py cuda      # beside JAX, which calls cuSPARSE
    python bench/band_targets.py cpu       # beside SciPy, which calls LAPACK

A time is a median on the host's clock, from the call until the device is idle. The roof is the
time of a copy that moves as many bytes as the diagonals, b and x have.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import headrace as hr
import numpy as np
from measure import Scorecard
from scipy.linalg import lapack


@dataclass(frozen=True)
class Case:
    members: int
    n: int
    k: int = 1  # diagonals on each side
    axis: int = 1
    dtype: str = "float64"
    sides: int = 1
    is_dominant: bool = True

    def __str__(self) -> str:
        text = f"{self.members} x {self.n} {self.dtype}, k = {self.k}, axis {self.axis}"
        text += f", {self.sides} sides" * (self.sides > 1)
        return text + ", needs pivots" * (not self.is_dominant)


TARGETS = [Case(65536, 512, axis=axis) for axis in (1, 0)]
OTHERS = [
    *(Case(65536, 512, axis=axis, is_dominant=False) for axis in (1, 0)),
    Case(16, 2**20),
    Case(16, 2**20, is_dominant=False),
    Case(16, 2**20, axis=0),
    Case(1, 2**22),
    Case(1, 2**24),
    *(Case(2**25 // n, n, axis=axis) for n in (8, 100, 600, 2048, 10000) for axis in (1, 0)),
    Case(256, 256),
    *(Case(65536, 512, axis=axis, dtype=t) for t in ("float32", "complex128") for axis in (1, 0)),
    Case(16384, 512, sides=4),
    *(Case(32768, 512, k, is_dominant=False) for k in (2, 3, 4, 8)),
    Case(4096, 512, 4, sides=8, is_dominant=False),
    Case(256, 4096, 4, is_dominant=False),
    Case(256, 1024, 32, is_dominant=False),
]


def milliseconds(call: Callable[[], object], samples: int) -> float:
    times = []
    for _ in range(samples + 1):
        start = time.perf_counter()
        call()
        hr.Queue.current().wait()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def random(shape: tuple[int, ...], dtype: str, seed: int) -> hr.Array:
    rng = hr.random.default_rng(seed)
    x = 2 * rng.random(shape) - 1
    values: hr.Array = (x + 1j * rng.random(shape) if "complex" in dtype else x).astype(dtype)
    hr.evaluate(values)
    return values


def require_solved(case: Case, diagonals: list[hr.Array], x: hr.Array, b: hr.Array) -> None:
    """The arrays have the axes (member, row, side). diagonals[k + d] holds A(i, i + d)."""
    residual = b.copy()
    for d, diagonal in enumerate(diagonals, -case.k):
        rows, columns = (slice(max(-s, 0), case.n - max(s, 0)) for s in (d, -d))
        residual[:, rows] -= diagonal[:, rows] * x[:, columns]
    error = float((abs(residual).max(axis=1) / (abs(x).max(axis=1) + 1)).max())
    if not error < 100 * case.k * np.finfo(case.dtype).eps:
        sys.exit(f"{case}: the residual is {error:g}")


def jax_call(parts: list[hr.Array]) -> Callable[[], object]:
    """Its systems always run along the last axis, so it is not charged for a transposition."""
    import jax  # type: ignore[import-not-found]

    jax.config.update("jax_enable_x64", True)
    lower, diagonal, upper, b = (jax.numpy.from_dlpack(hr.ascontiguousarray(x)) for x in parts)
    given = lower[..., 0].at[:, 0].set(0), diagonal[..., 0], upper[..., 0].at[:, -1].set(0), b
    solve = jax.jit(jax.lax.linalg.tridiagonal_solve)
    return lambda: solve(*given).block_until_ready()


def scipy_call(case: Case, parts: list[hr.Array]) -> Callable[[], object]:
    """LAPACK on each member, with the arguments already in its layout."""
    *diagonals, b = (np.ascontiguousarray(x.numpy()) for x in parts)
    gtsv, gbsv = lapack.get_lapack_funcs(["gtsv", "gbsv"], [b])
    if case.k == 1:
        lower, diagonal, upper = (x[..., 0] for x in diagonals)
        members = list(zip(lower[:, 1:], diagonal, upper[:, :-1], b, strict=True))
        return lambda: [gtsv(*member) for member in members]
    bands = np.zeros((case.members, case.n, 3 * case.k + 1), case.dtype)
    for d, diagonal in enumerate(diagonals, -case.k):
        bands[..., 2 * case.k - d] = np.roll(diagonal[..., 0], d, 1)
    return lambda: [gbsv(case.k, case.k, a.T, x) for a, x in zip(bands, b, strict=True)]


def measure(case: Case, samples: int, has_peer: bool) -> tuple[float, float | None]:
    """The times of the solve and of its peer."""
    k, n = case.k, case.n
    solve: Callable[[], Any]
    if k == 1:
        shape = (case.members, n) if case.axis == 1 else (n, case.members)
        stored = [random((*shape, 1), case.dtype, seed) for seed in range(3)]
        stored[1] += 4 * case.is_dominant
        sides = random((*shape, case.sides), case.dtype, 3)
        *diagonals, b = (x.swapaxes(1, case.axis) for x in (*stored, sides))

        def solve() -> Any:
            lower, diagonal, upper = stored
            x = hr.solve_tridiagonal(lower, diagonal, upper, sides, axis=case.axis)
            return x.swapaxes(1, case.axis)
    else:
        elements = random((case.members, n, 2 * k + 1), case.dtype, 0)
        b = random((case.members, n, case.sides), case.dtype, 1)
        a = hr.general_band(elements, n, n, k, k)
        diagonals = [hr.roll(elements[..., k - d, None], -d, 1) for d in range(-k, k + 1)]

        def solve() -> Any:
            return hr.solve_banded(a, b)

    require_solved(case, diagonals, solve(), b)
    ours = milliseconds(solve, samples)
    if has_peer and b.device.backend == "cpu":
        return ours, milliseconds(scipy_call(case, [*diagonals, b]), 1)
    if has_peer and b.device.backend == "cuda" and k == 1:
        return ours, milliseconds(jax_call([*diagonals, b]), samples)
    return ours, None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("--shrink", type=int, default=1, help="divides the batches")
    parser.add_argument("--samples", type=int, default=9)
    parser.add_argument("--only", default="", help="text that a case's name must have")
    parser.add_argument("--peers", type=int, default=99, help="how many cases get their peer")
    options = parser.parse_args()
    card = Scorecard()
    with hr.Queue(options.device):
        source = random((2**27 // options.shrink,), "float64", 0)
        copy = milliseconds(lambda: hr.evaluate(source.copy()), options.samples)
        rate = 2 * source.nbytes / copy
        print(f"{source.device.name}: a copy moves {rate / 1e6:.0f} GB/s\n")
        print("| Systems | ms | Of the roof | Peer's ms | Speed-up |\n|---|---|---|---|---|")
        chosen = [case for case in TARGETS + OTHERS if options.only in str(case)]
        for number, whole in enumerate(chosen):
            members = whole.members // options.shrink if whole.members > 256 else whole.members
            case = Case(**vars(whole) | {"members": max(members, 1)})
            ours, peer = measure(case, options.samples, number < options.peers)
            arrays = 2 * case.k + 1 + 2 * case.sides
            share = arrays * case.members * case.n * np.dtype(case.dtype).itemsize / rate / ours
            beside = f"{peer:.3g} | {peer / ours:.2f}" if peer else "|"
            print(f"| {case} | {ours:.3g} | {share:.2f} | {beside} |", flush=True)
            if case in TARGETS and source.device.is_gpu:
                card.at_least(f"{case}: of the roof", 0.5, [share])
                if peer:
                    card.at_least(f"{case}: times JAX's speed", 3, [peer / ours])
    if card.lines:
        print(f"\n{card.table()}")
    sys.exit(1 if card.missed else 0)


if __name__ == "__main__":
    main()
