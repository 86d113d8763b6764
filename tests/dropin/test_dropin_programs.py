"""The drop-ins inside programs that bring their own libraries."""

import re
import shutil
import sys

import pytest
from dropins import PROGRAMS, library, logged_routines, python_of
from programs import output_of, run

DROPINS = ["blas", "cublas", "hipblas"]

# Each makes its drop-in load Headrace, before the program has loaded anything.
FIRST_CALLS = {
    "blas": "shim.cblas_dscal(0, ctypes.c_double(), None, 1)",
    "cublas": "shim.cublasSscal_v2(None, 0, None, None, 1)",
    "hipblas": "shim.hipblasSscal(None, 0, None, None, 1)",
}


def preloaded(dropin, *command, **env):
    defaults = {"HEADRACE_DEVICE": "", "HEADRACE_SERVE": "", "HEADRACE_LOG": ""}
    done = run(*command, env=defaults | {"LD_PRELOAD": dropin} | env)
    assert done.returncode == 0, done.stderr[-2000:]
    return done


def script(*lines):
    return "-c", "\n".join(["import ctypes", "shim = ctypes.CDLL(None)", *lines])


def shared_library(path, *flags, **options):
    output_of("cc", "-shared", "-fPIC", "-w", "-o", path, *flags, **options)
    return path


@pytest.fixture(params=[("wheels", "pypi"), ("python-tests", "conda")], ids=["pypi", "conda"])
def scipy_log(request):
    def log(part, dropin=None, **env):
        command = python_of(*request.param), PROGRAMS / "scipy_program.py", part
        return preloaded(dropin or library("blas"), *command, **env).stderr

    return log


def test_numpy_is_served(scipy_log):
    log = scipy_log("numpy_calls", HEADRACE_SERVE="all", HEADRACE_LOG="bench")
    assert logged_routines(log) == {"gemv", "dot", "dotc"}
    assert "passed on" not in log


def test_scipy_is_served(scipy_log):
    log = scipy_log("scipy_calls", HEADRACE_SERVE="all", HEADRACE_LOG="bench")
    assert logged_routines(log) >= {"spmv", "hpmv", "trsv", "nrm2", "dotc", "iamax"}
    assert "passed on" not in log


def test_only_calls_that_gain_are_served_by_default(scipy_log):
    log = scipy_log("by_size", HEADRACE_LOG="bench")
    assert logged_routines(log) == {"spmv"}
    assert set(re.findall(r"# (\w+) passed on", log)) >= {"hpmv", "dot", "tbsv"}


@pytest.mark.parametrize("part", ["numpy_calls", "scipy_calls"])
def test_values_are_right_by_default(scipy_log, part):
    assert scipy_log(part) == ""


def test_calls_are_passed_on_if_headrace_cannot_be_loaded(scipy_log, tmp_path):
    alone = shutil.copy(library("blas"), tmp_path)
    (warning,) = scipy_log("scipy_calls", alone).splitlines()
    assert "no call will be served" in warning and "libheadrace_blas_server" in warning


@pytest.mark.parametrize("name", DROPINS)
def test_preloading_brings_only_the_c_library(name):
    needed = re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "--dynamic", library(name)))
    assert [soname for soname in needed if not soname.startswith("ld-")] == ["libc.so.6"]


@pytest.mark.parametrize("name", DROPINS)
def test_conda_keeps_its_own_libraries(name):
    python = python_of("python-tests", "conda")
    lines = FIRST_CALLS[name], "import scipy.optimize", "print(open('/proc/self/maps').read())"
    maps = preloaded(library(name), python, *script(*lines)).stdout
    assert "libheadrace.so" in maps
    runtimes = set(re.findall(r"/\S*/lib(?:stdc\+\+|gcc_s|g?omp)\.so", maps))
    assert len(runtimes) == 3
    assert all(path.startswith(str(python.resolve().parent.parent)) for path in runtimes)


def over_other_blas(folder, flag, *lines):
    behind = shared_library(folder / "libother.so", flag, PROGRAMS / "other_blas.c")
    start = f"ctypes.CDLL('{behind}')", "from ctypes import byref, c_double, c_int, c_int64"
    done = preloaded(library("blas"), sys.executable, *script(*start, *lines))
    return [float(word) for word in done.stdout.split()]


def test_a_blas_with_64_bit_integers_under_the_plain_names_keeps_its_calls(tmp_path):
    assert (
        over_other_blas(
            tmp_path,
            "-DILP64",
            "x, n = (c_double * 100000)(), c_int64(2**32 + 100000)",
            "shim.dnrm2_.restype = shim.cblas_dnrm2.restype = c_double",
            "for _ in range(2): print(shim.dnrm2_(byref(n), x, byref(c_int64(1))))",
            "for _ in range(2): print(shim.cblas_dnrm2(c_int64(1), x, c_int64(-1)))",
        )
        == [2**32 + 100000] * 2 + [-1] * 2
    )


def test_a_blas_with_a_hidden_argument_for_complex_results_keeps_its_calls(tmp_path):
    call = "shim.zdotu_(result, byref(c_int(7)), None, None, None, byref(c_int(3)))"
    lines = "result = (c_double * 2)()", f"for _ in range(2): {call}; print(*result)"
    assert over_other_blas(tmp_path, "-DHIDDEN_RESULT", *lines) == [7, 3] * 2


def test_each_caller_keeps_its_own_version_of_cublas(tmp_path):
    users = []
    for version in 12, 13:
        text = f"int cublasSscal_v2() {{ return {version}; }} int cublasDestroy_v2() {{}}"
        text += "int cublasGetStream_v2() { __builtin_trap(); } int cublasGetPointerMode_v2() {}"
        vendor = shared_library(tmp_path / f"libcublas.so.{version}", "-xc", "-", input=text)
        text = "int use() { return cublasSscal_v2(use, 1, 0, 0, 1); }"
        user = tmp_path / f"libuser{version}.so"
        users.append(str(shared_library(user, "-xc", "-", "-xnone", vendor, input=text)))
    lines = f"users = [ctypes.CDLL(path) for path in {users}]", "print([u.use() for u in users])"
    assert preloaded(library("cublas"), sys.executable, *script(*lines)).stdout == "[12, 13]\n"
