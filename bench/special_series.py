"""Prints src/ir/special_series.hpp: the polynomials of src/ir/special.cpp. It needs mpmath.

Each is the Chebyshev interpolant of the lowest degree whose relative error on its interval is
under a quarter of the type's rounding error. Run ./dev format on the output.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath as mp

mp.mp.dps = 80
DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.5)


class Fit(NamedTuple):
    name: str
    comment: str
    function: Callable[[Any], Any]
    low: float
    high: float
    centre: float = 0
    weight: float = 1  # the most that it contributes to its result, relatively


@functools.cache
def erfinv_over_x(w: Any) -> Any:
    """Where w = -log(1 - x^2). It solves for log erfc, which keeps its digits in the tail."""
    x = mp.sqrt(-mp.expm1(-w))
    wanted = -w - mp.log1p(x)
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) - wanted, mp.sqrt(w)) / x


def stirling_rest(v: Any) -> Any:
    x = 1 / mp.sqrt(v)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def digamma_rest(v: Any) -> Any:
    x = 1 / mp.sqrt(v)
    return (mp.log(x) - 1 / (2 * x) - mp.digamma(x)) / v


FITS = (
    Fit("erfinv_centre", "erfinv(x) / x, in w = -log(1 - x^2)", erfinv_over_x, 0, 6.25, 3.125),
    Fit("erfinv_tail", "The same, in s = sqrt(w)", lambda s: erfinv_over_x(s * s), 2.5, 6.125, 4),
    Fit(
        "erfinv_far_tail",
        "The same over s, in 1 / s",
        lambda u: erfinv_over_x(1 / (u * u)) * u,
        0.036,
        0.164,
        0.09375,
    ),
    Fit("log_gamma_near_2", "log gamma(2 + t) / t", lambda t: mp.loggamma(2 + t) / t, -0.75, 0.25),
    Fit(
        "stirling_rest",
        "x (log gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2), in 1 / x^2",
        stirling_rest,
        0,
        0.056,
        weight=0.01,
    ),
    Fit("sinc", "sin(pi r) / (pi r), in r^2", lambda v: mp.sincpi(mp.sqrt(v)), 0, 0.25),
    Fit(
        "digamma_over_distance",
        "digamma(x) / (x - its positive root)",
        lambda x: mp.digamma(x) / (x - DIGAMMA_ROOT),
        1,
        2,
        1.5,
    ),
    Fit(
        "digamma_rest",
        "x^2 (log x - 1 / (2 x) - digamma(x)), in 1 / x^2",
        digamma_rest,
        0,
        0.25,
        0.125,
        weight=0.05,
    ),
    Fit(
        "cotangent",
        "pi r cot(pi r) / (1 - 4 r^2), in r^2",
        lambda v: mp.cospi(mp.sqrt(v)) / mp.sincpi(mp.sqrt(v)) / (1 - 4 * v),
        0,
        0.25,
    ),
)


def coefficients(fit: Fit, digits: int) -> list[Any]:
    """In powers of the distance from the centre, the highest first."""

    def function(t: Any) -> Any:
        return fit.function(t + fit.centre + mp.mpf("1e-30"))  # beside a removable singularity

    ends = fit.low - mp.mpf(fit.centre), fit.high - mp.mpf(fit.centre)
    exact = {t: function(t) for t in mp.linspace(*ends, 200)}
    for count in range(2, 40):
        found: list[Any] = mp.chebyfit(function, ends, count, asc=True)
        errors = (abs(mp.polyval(found, t, asc=True) / value - 1) for t, value in exact.items())
        if max(errors) * fit.weight < mp.ldexp(1, -digits - 2):
            return found[::-1]
    raise ArithmeticError(f"{fit.name} needs a shorter interval")


def main() -> None:
    print("#pragma once\n\n// bench/special_series.py prints this file.\n\n#include <array>\n")
    print("namespace headrace::ir::series {\n")
    print("/// In powers of the argument less `centre`, the highest first.")
    print("template <std::size_t singles, std::size_t doubles>\nstruct Polynomial {")
    print("double centre;\nstd::array<double, singles> for_f32;")
    print("std::array<double, doubles> for_f64;\n};\n")
    print("// NOLINTBEGIN(modernize-use-std-numbers)\n")
    for fit in FITS:
        singles = [f"{float(each):.9g}" for each in coefficients(fit, 24)]
        doubles = [repr(float(each)) for each in coefficients(fit, 53)]
        print(f"/// {fit.comment}, from {fit.low} to {fit.high}.")
        print(f"inline constexpr Polynomial<{len(singles)}, {len(doubles)}> {fit.name}{{")
        print(f"{fit.centre}, {{{', '.join(singles)}}}, {{{', '.join(doubles)}}}}};\n")
    print("// NOLINTEND(modernize-use-std-numbers)\n")
    print("/// The positive root of digamma is the sum of these.")
    high = float(DIGAMMA_ROOT)
    print(f"inline constexpr std::array digamma_root{{{high!r}, {float(DIGAMMA_ROOT - high)!r}}};")
    print("\n}  // namespace headrace::ir::series")


if __name__ == "__main__":
    main()
