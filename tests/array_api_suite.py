#!/usr/bin/env python3
"""Runs data-apis/array-api-tests on a device, and fails on any failure that is not listed here.

    git clone --recurse-submodules https://github.com/data-apis/array-api-tests CHECKOUT
    pip install -r CHECKOUT/requirements.txt
    tests/array_api_suite.py CHECKOUT --device cuda:0 [pytest's flags, as in --max-examples 20]

The list is that of the suite's commit 55fcc60. `fft` is NumPy's, and is not tested.
"""

import argparse
import os
import sys
from pathlib import Path

import pytest

FINFO = "finfo is NumPy's, whose limits keep their type. The standard wants Python's floats"
AXES = "some examples have over 8 axes, the limit that `capabilities` states"
EXPECTED = {
    "test_data_type_functions.py::test_finfo[float32]": FINFO,
    "test_data_type_functions.py::test_finfo[complex64]": FINFO,
    "test_manipulation_functions.py::test_reshape": AXES,
    "test_linalg.py::test_tensordot": AXES,
    "test_linalg.py::test_linalg_tensordot": AXES,
}
EXPECTED_ON_GPUS = {
    "test_dlpack.py::test_dunder_dlpack": "it asks for a GPU's array on the CPU with no copy"
}


class Outcomes:
    """A plugin of pytest's."""

    def __init__(self):
        self.passed = set()
        self.failed = set()

    def pytest_runtest_logreport(self, report):
        name = report.nodeid.removeprefix("array_api_tests/")
        if report.failed:
            self.failed.add(name)
        elif report.passed and report.when == "call":
            self.passed.add(name)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--device", default="cpu")
    options, flags = parser.parse_known_args()
    if not (options.checkout / "array-api/src").is_dir():
        parser.error(f"{options.checkout} is not a checkout of the suite with its submodule")
    os.environ |= {"HEADRACE_DEVICE": options.device, "ARRAY_API_TESTS_MODULE": "headrace"}
    os.chdir(options.checkout)
    usual = """-q --tb=short --disable-warnings --disable-deadline --hypothesis-derandomize
        --disable-extension=fft"""
    outcomes = Outcomes()
    status = pytest.main(["array_api_tests", *usual.split(), *flags], [outcomes])

    expected = EXPECTED | ({} if options.device == "cpu" else EXPECTED_ON_GPUS)
    unexpected = outcomes.failed - expected.keys()
    for name in sorted(outcomes.failed):
        print(f"{name}\n    {expected.get(name, 'NOT EXPECTED')}")
    for name in sorted(outcomes.passed & expected.keys()):
        print(f"{name}\n    is listed, but passed on these examples")
    print(
        f"{options.device}: {len(outcomes.passed)} passed, {len(outcomes.failed)} failed, "
        f"{len(unexpected)} of them not expected"
    )
    is_complete = status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
    sys.exit(0 if is_complete and outcomes.passed and not unexpected else 1)


if __name__ == "__main__":
    main()
