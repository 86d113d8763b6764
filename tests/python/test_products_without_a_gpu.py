"""Products on a driver that runs nothing: the vendors' real compilers, and a mock of their BLAS."""

import re
import sys

import pytest
from dropins import build_fake_driver
from programs import SOURCE, leave_without, output_of, run

LIBRARIES = {
    "cuda": ["libcuda.so.1", "libcublas.so.13"],
    "hip": ["libamdhip64.so.7", "libhipblas.so.3"],
}
START = """
import headrace as hr
def array(dtype, *shape):
    return hr.empty(shape, dtype=dtype)
"""


@pytest.fixture(scope="module", params=LIBRARIES)
def play(request, tmp_path_factory):
    backend, folder = request.param, tmp_path_factory.mktemp(request.param)
    driver, blas = (folder / name for name in LIBRARIES[backend])
    build_fake_driver(driver)
    flags = ["-shared", "-fPIC", *["-DFAKE_HIP"] * (backend == "hip")]
    output_of("cc", *flags, SOURCE / "tests/matmul/fake_blas.c", "-o", blas)
    env = {"LD_LIBRARY_PATH": folder, "HEADRACE_DEVICE": backend, "HEADRACE_KERNEL_CACHE": folder}

    def play(statements):
        done = run(sys.executable, "-c", START + statements, env=env)
        if missing := re.search("cannot load lib(nvrtc|hiprtc)", done.stderr):
            leave_without(missing[1], done.stderr)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    play.backend = backend
    return play


def test_every_form_compiles(play):
    events = play("""
array("bfloat16", 3000, 3000) @ array("bfloat16", 3000, 13)
array("complex64", 99999, 3, 3) @ array("complex64", 99999, 3, 3)
array("int64", 100, 100) @ array("int64", 100, 100)
x = array("float64", 99999, 12) - array("float64", 12)
x.T @ x
""")
    # Two split their terms, and so have a second kernel.
    assert sum(event.startswith("launch") for event in events) >= 6
    assert not any(event.startswith("gemm") for event in events)


def test_large_products_go_to_the_library_with_no_copy(play):
    events = play("""
array("float32", 100, 90)[:, :70] @ array("float32", 70, 50)
array("complex128", 70, 100).T @ array("complex128", 3, 50, 70).mT[:, :, :40]
array("bfloat16", 2, 1, 100, 70) @ array("bfloat16", 3, 70, 50)[:, :, :48]
""")
    plain, turned, f32, f64 = (0, 1, 68, 70) if play.backend == "cuda" else (111, 112, 2, 7)
    assert [event for event in events if re.match("gemm|launch|atomics", event)] == [
        "atomics 0",
        f"gemm {plain} {plain}, 50 100 70, 0 0 0, 50 90 50, 0 0 5000, 1, {f32}",
        f"gemm {turned} {turned}, 40 100 70, 5 5 5, 70 100 40, 3500 0 4000, 3, {f64}",
        *[f"gemm {plain} {plain}, 48 100 70, 14 14 14, 50 70 48, 3500 0 4800, 3, {f32}"] * 2,
    ]
