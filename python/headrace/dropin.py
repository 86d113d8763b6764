"""Where the package keeps its drop-in libraries.

LD_PRELOAD=$(python -m headrace.dropin blas) python solver.py
"""

import argparse
from pathlib import Path

NAMES = "blas", "cublas", "hipblas"


def path(name: str) -> Path:
    """The library to preload for 'blas', 'cublas' or 'hipblas'."""
    if name not in NAMES:
        raise ValueError(f"name = {name!r} is not one of {', '.join(NAMES)}")
    folder = Path(__file__).with_name("lib")
    for library in folder.glob(f"libheadrace_{name}.so.*"):
        return library
    raise FileNotFoundError(f"{folder} has no drop-in: a build keeps them in its own lib folder")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m headrace.dropin", description="Prints its path.")
    parser.add_argument("name", choices=NAMES, help="a drop-in library")
    print(path(parser.parse_args().name))
