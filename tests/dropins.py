"""What the tests of the drop-in libraries share."""

import os
import re
from pathlib import Path

from programs import BUILD, SOURCE, leave_without, output_of

PROGRAMS = SOURCE / "tests/dropin"

EVERY_TYPE = ["gemv", "gbmv", "trmv", "tbmv", "tpmv", "trsv", "tbsv", "tpsv"]
REAL = [*EVERY_TYPE, "symv", "sbmv", "spmv", "ger", "syr", "spr", "syr2", "spr2"]
COMPLEX = [*EVERY_TYPE, "hemv", "hbmv", "hpmv", "geru", "gerc", "her", "hpr", "her2", "hpr2"]


def routines(letter):
    return REAL if letter in "sd" else COMPLEX


def level_1(letter):
    """BLAS's names, but for dsdot and sdsdot."""
    names = [f"{letter}{name}" for name in ("axpy", "scal", "copy", "swap", "rotg")]
    names += [f"i{letter}amax", f"i{letter}amin"]
    if letter in "sd":
        return names + [letter + name for name in ("dot", "nrm2", "asum", "rot", "rotm", "rotmg")]
    real = {"c": "s", "z": "d"}[letter]
    names += [f"{letter}{name}" for name in ("dotu", "dotc", f"{real}scal", f"{real}rot")]
    return [*names, f"{real}{letter}nrm2", f"{real}{letter}asum"]


def library(name):
    return BUILD / f"lib/libheadrace_{name}.so"


def exports(name):
    symbols = output_of("nm", "--dynamic", "--defined-only", library(name))
    return {line.split()[-1] for line in symbols.splitlines()}


def logged_routines(log):
    """Those that Headrace ran. A call that was passed on is followed by a comment."""
    return set(re.findall(r"(?m)^headrace bench -f (\w+) .*$(?!\n# \w+ passed on)", log))


def python_of(environment, need):
    """One of those that ./dev makes."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    python = cache / "headrace-dev" / environment / "bin/python"
    if not python.exists():
        leave_without(need, f"./dev has not made {python}")
    return python


def build_fake_driver(path, *flags):
    # The library binds every driver function that it names. Those that the fake lacks fail.
    sources = "".join(file.read_text() for file in (SOURCE / "src/gpu/driver").glob("*.?pp"))
    rest = path.with_name("rest.c")
    rest.write_text(
        "".join(
            f"__attribute__((weak)) int {name}(void) {{ return 801; }}\n"
            for name in set(re.findall(r'"((?:cu|hip)[A-Z]\w+)"', sources))
        )
    )
    flags = [
        *flags,
        "-shared",
        "-fPIC",
        "-std=c++20",
        "-w",
        *(["-DFAKE_HIP"] * ("hip" in path.name)),
    ]
    output_of("c++", *flags, PROGRAMS / "fake_gpu.cpp", "-xc", rest, "-o", path)
