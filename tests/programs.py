"""Runs the programs that the build made."""

import os
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent
BUILD = Path(os.environ.get("HEADRACE_BUILD", SOURCE / "build"))
CLI = BUILD / "bin/headrace"


def run(*command, env=None, **options):
    return subprocess.run(
        [str(word) for word in command],
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        capture_output=True,
        text=True,
        **options,
    )


def output_of(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def leave_without(need, reason):
    if need in os.environ.get("HEADRACE_TEST_REQUIRE", "").split(","):
        pytest.fail(reason)
    pytest.skip(reason)
