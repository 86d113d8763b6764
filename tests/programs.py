"""Runs the programs that the build made."""

import importlib.util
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


def is_required(need):
    return need in os.environ.get("HEADRACE_TEST_REQUIRE", "").split(",")


def leave_without(need, reason):
    if is_required(need):
        pytest.fail(reason)
    pytest.skip(f"[needs {need}] {reason}")


def import_or_leave(name):
    """For a package that CI lacks."""
    if not importlib.util.find_spec(name):
        leave_without(name, f"{name} is not installed")
    return importlib.import_module(name)
