"""The largest errors of headrace.special on a device, against mpmath, as the manual's table.

    python bench/special_accuracy.py DEVICE[,DEVICE...] [POINTS]

An error is in units in the last place of the exact result. Where gammaln and digamma of a negative
number cancel, it is in those of 1 if that is larger.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import headrace as hr
import mpmath as mp
import numpy as np


def ndtri(p: Any) -> Any:
    if p > 0.01:
        return mp.sqrt(2) * mp.erfinv(2 * p - 1)
    return mp.findroot(lambda x: mp.log(mp.ncdf(x) / p), -mp.sqrt(-2 * mp.log(p)))


EXACT: dict[str, Callable[..., Any]] = {
    "erf": mp.erf,
    "erfc": mp.erfc,
    "erfinv": mp.erfinv,
    "ndtr": mp.ncdf,
    "ndtri": ndtri,
    "gammaln": lambda x: mp.loggamma(x).real,
    "digamma": mp.digamma,
    "expit": lambda x: 1 / (1 + mp.exp(-x)),
    "logit": lambda p: mp.log(p / (1 - p)),
    "xlogy": lambda x, y: x * mp.log(y),
    "entr": lambda x: -x * mp.log(x),
    "rel_entr": lambda x, y: x * mp.log(x / y),
}


def arguments(name: str, dtype: Any, count: int) -> list[Any]:
    """`count` from each range: the middle, the tails, and beside each root, pole and seam."""
    rng, limits = np.random.default_rng(1), np.finfo(dtype)

    def between(low: float, high: float) -> Any:
        return rng.uniform(low, high, count)

    def sizes(low: Any = limits.smallest_subnormal, high: Any = limits.max / 2) -> Any:
        return np.exp(between(np.log(float(low)), np.log(float(high))))

    def beside(*places: float) -> Any:
        return rng.choice(places, count) + sizes(4 * limits.eps, 0.2) * rng.choice([-1, 1], count)

    def ranges() -> Iterator[Any]:
        if name in ("erf", "erfc", "ndtr", "expit"):
            yield from (between(-3, 3), between(-15, 15), between(-40, 40), sizes(high=800))
            yield -sizes(1, 800)
        elif name in ("erfinv", "ndtri", "logit"):
            yield from (between(0, 1), sizes(high=1), sizes(1e-17, 1), beside(0.5))
            yield 1 - sizes(limits.eps, 1)
        elif name in ("gammaln", "digamma"):
            yield from (between(0, 3), between(0, 12), sizes(), beside(1, 1.4616321449683622, 2))
            yield from (between(-12, 0), -sizes(high=1e6), beside(-1, -2, -3, -30))
        else:
            yield from (between(0, 3), sizes(), beside(1))

    x = np.concatenate(list(ranges())).astype(dtype)
    if name in ("xlogy", "rel_entr"):
        return [
            np.tile(x, 2),
            np.concatenate([rng.permutation(x), x * between(0.9, 1.1)[0]]).astype(dtype),
        ]
    return [x[(x > 0) | (x != np.rint(x))]]


def exact_values(name: str, operands: list[Any]) -> list[Any]:
    rows = zip(*(x.tolist() for x in operands), strict=True)
    with mp.workdps(40):
        return [EXACT[name](*map(mp.mpf, row)) for row in rows]


def largest_error(name: str, operands: list[Any], exact: list[Any], device: hr.Device) -> float:
    """A result beyond the type's range must be that infinity."""
    limits = np.finfo(operands[0].dtype)
    found = getattr(hr.special, name)(*(hr.array(x, device=device) for x in operands)).tolist()
    errors = []
    for x, ours, value in zip(operands[0], found, exact, strict=True):
        if abs(value) > float(limits.max):
            errors.append(0 if ours == mp.sign(value) * mp.inf else np.inf)
            continue
        least = 1 if x < 0 and name in ("gammaln", "digamma") else float(limits.smallest_normal)
        last_place = mp.frexp(max(abs(value), mp.mpf(least)))[1] - 1 - int(limits.nmant)
        errors.append(float(mp.ldexp(abs(ours - value), -last_place)))
    return float(np.max(errors))


def main() -> None:
    devices = [hr.Device(each) for each in sys.argv[1].split(",")]
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 2000
    types = np.float32, np.float64
    print("function", *(f"{on} {each.__name__}" for each in types for on in devices), sep=" | ")
    for name in EXACT:
        row = []
        for dtype in types:
            operands = arguments(name, dtype, count)
            exact = exact_values(name, operands)
            row += [f"{largest_error(name, operands, exact, on):.1f}" for on in devices]
        print(name, *row, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
