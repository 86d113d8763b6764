"""Unmodified programs under libheadrace_cublas.so. These need an NVIDIA GPU."""

import importlib.util
import shutil
import sys

import pytest
from dropins import PROGRAMS, library, logged_routines, routines
from programs import CLI, leave_without, output_of, run


@pytest.fixture(scope="module", autouse=True)
def gpu():
    if "cuda:0" not in output_of(CLI, "devices", "--format", "json"):
        leave_without("cuda", "there is no CUDA device")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if not shutil.which("nvcc"):
        leave_without("nvcc", "nvcc is not installed")
    path = tmp_path_factory.mktemp("cuda") / "program"
    output_of("nvcc", "-std=c++20", "-O1", PROGRAMS / "cublas_program.cu", "-lcublas", "-o", path)
    return path


def preloaded(*command):
    done = run(*command, env={"LD_PRELOAD": library("cublas"), "HEADRACE_LOG": "bench"})
    assert done.returncode == 0, done.stderr[-2000:]
    # A call that cuBLAS ran would agree with cuBLAS.
    assert {line for line in done.stderr.splitlines() if "passed on" in line} == set()
    return done


@pytest.mark.parametrize("part", ["s", "d", "c", "z", "concurrency", "reset"])
def test_cuda_program_agrees_with_cublas(program, part):
    done = preloaded(program, part)
    level_1 = ["axpy", "scal", "copy", "swap", "rot", "dot", "nrm2", "asum", "iamax", "iamin"]
    served = routines(part) + level_1 if len(part) == 1 else ["spmv"]
    assert logged_routines(done.stderr) >= set(served)
    expected = output_of(program, part).splitlines()
    assert expected
    for ours, theirs in zip(done.stdout.splitlines(), expected, strict=True):
        label, *digest = theirs.split()
        norm, projection = map(float, digest)
        tolerance = norm * (1e-5 if label[0] in "sc" else 1e-13)
        found = [float(word) for word in ours.split()[1:]]
        assert found == pytest.approx([norm, projection], rel=0, abs=tolerance), label


@pytest.mark.parametrize(
    ("package", "served"), [("torch", {"gemv"}), ("cupy", {"gemv", "ger", "sbmv"})]
)
def test_python_package(package, served):
    if not importlib.util.find_spec(package):
        leave_without(package, f"{package} is not installed")
    done = preloaded(sys.executable, PROGRAMS / f"{package}_program.py")
    assert logged_routines(done.stderr) == served
