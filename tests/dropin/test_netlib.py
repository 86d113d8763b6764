"""Netlib's BLAS and LAPACK test programs over libheadrace_blas.so.

They exit with 0 whatever they find, and the system's BLAS silently serves a missing symbol.
HEADRACE_TEST_FULL=1 runs every input as it is shipped, which takes minutes more.
"""

import os
import re
from pathlib import Path

import pytest
from dropins import exports, level_1, library, logged_routines, routines
from programs import CLI, leave_without, output_of, run

FULL = bool(os.environ.get("HEADRACE_TEST_FULL"))


def installed(name):
    found = next(Path("/usr/lib").glob(f"*/{name}"), None)
    if not found:
        leave_without("netlib", f"{name} is not installed")
    return found


def run_over_headrace(program, text, folder, **env):
    # The reference libraries, since an optimised LAPACK need not call BLAS by its symbols.
    reference = f"{installed('blas/libblas.so.3').parent}:{program.parent}"
    env |= {"LD_PRELOAD": library("blas"), "LD_LIBRARY_PATH": reference, "HEADRACE_SERVE": "all"}
    done = run(program, input=text, cwd=folder, env=env)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    return done


@pytest.fixture(scope="module", params=["cpu", "opencl"])
def device(request):
    if request.param == "opencl" and "opencl:0" not in output_of(
        CLI, "devices", "--format", "json"
    ):
        leave_without("opencl", "there is no OpenCL device")
    return request.param


def test_exports_are_levels_1_and_2_and_nothing_else():
    names = [letter + name for letter in "sdcz" for name in routines(letter)]
    names += [name for letter in "sdcz" for name in level_1(letter)] + ["dsdot", "sdsdot"]
    cblas = [f"cblas_{name}" + "_sub" * name.endswith(("dotu", "dotc")) for name in names]
    fortran_forms = "{}_", "scipy_{}_", "{}_64_", "scipy_{}_64_", "{}_64"
    cblas_forms = "{}", "scipy_{}", "{}64_", "scipy_{}64_", "{}_64"
    expected = {form.format(name) for form in fortran_forms for name in names}
    expected |= {form.format(name) for form in cblas_forms for name in cblas}
    assert exports("blas") == expected


@pytest.mark.parametrize("letter", "sdcz")
def test_level_1(device, letter, tmp_path):
    env = {"HEADRACE_DEVICE": device, "HEADRACE_LOG": "bench"}
    if device == "opencl" and not FULL:
        # Each program's kernels take a minute to compile.
        leave_without("full", "HEADRACE_TEST_FULL is not set")
    for name, passes in (
        (f"xblat1{letter}", 13 if letter in "sd" else 10),
        (f"x{letter}cblat1", 10),
    ):
        program = installed(f"blas/{name}")
        done = run_over_headrace(program, "", tmp_path, **env)
        assert not re.search("FAIL|FATAL|SUSPECT", done.stdout), done.stdout
        assert done.stdout.count("PASS") == passes, done.stdout
        assert logged_routines(done.stderr) >= {"axpy", "dot", "nrm2", "iamax"}


def level_2_input(name, letter, device):
    # The library's own tests give an emulated device the other types.
    if device == "opencl" and letter != "c" and not FULL:
        leave_without("full", "HEADRACE_TEST_FULL is not set")
    text = installed(name).read_text()
    if FULL or device == "cpu":
        return text
    # Each call waits for its copies, so a device gets two increments of the four.
    return re.sub(r".*NUMBER OF VALUES OF INCX.*\n.*", "2\n1 -2", text)


@pytest.mark.parametrize("letter", "sdcz")
def test_fortran_level_2(device, letter, tmp_path):
    text = level_2_input(f"blas/{letter}blat2.in", letter, device)
    run_over_headrace(installed(f"blas/xblat2{letter}"), text, tmp_path, HEADRACE_DEVICE=device)
    verdict = (tmp_path / f"{letter}blat2.out").read_text()
    assert not re.search("FAIL|FATAL|SUSPECT", verdict), verdict
    # Error exits, and results.
    assert verdict.count("PASSED") == 2 * len(routines(letter)), verdict


@pytest.mark.parametrize("letter", "sdcz")
def test_cblas_level_2(device, letter, tmp_path):
    text = level_2_input(f"blas/{letter}in2", letter, device)
    program = installed(f"blas/x{letter}cblat2")
    verdict = run_over_headrace(program, text, tmp_path, HEADRACE_DEVICE=device).stdout
    assert not re.search("FAIL|FATAL|SUSPECT|XERBLA", verdict), verdict
    # Error exits, and results in each layout.
    assert verdict.count("PASSED") == 3 * len(routines(letter)), verdict


def with_orders(text, orders):
    """LAPACK's input with other values of M and N."""
    lines = text.splitlines(keepends=True)
    lines[1:5] = [f"{len(orders)}\n", " ".join(map(str, orders)) + "\n"] * 2
    return "".join(lines)


@pytest.mark.parametrize("letter", "sdcz")
def test_lapack_linear_equations(letter, tmp_path):
    text = installed(f"lapack/{letter}test.in").read_text()
    if not FULL:
        text = with_orders(text, [0, 1, 3, 17])
    program = installed(f"lapack/xlintst{letter}")
    verdict = run_over_headrace(program, text, tmp_path, HEADRACE_DEVICE="cpu").stdout
    assert not re.search(r"(?i)fail|fatal|\*\*\*", verdict), verdict
    paths = re.findall(rf"(?m)^({letter.upper()}\w\w)\b", text)
    passed = set(re.findall(r"All tests for (\w+) .*passed the threshold", verdict))
    assert passed == {path.replace("QP", "Q3") for path in paths}
    assert "End of tests" in verdict


def test_lapack_reaches_the_preloaded_routines(tmp_path):
    text = with_orders(installed("lapack/dtest.in").read_text(), [3])
    done = run_over_headrace(
        installed("lapack/xlintstd"), text, tmp_path, HEADRACE_DEVICE="cpu", HEADRACE_LOG="bench"
    )
    assert logged_routines(done.stderr) >= {"gemv", "gbmv", "spmv", "spr", "tbsv", "tpsv", "scal"}
    assert "passed on" not in done.stderr
