"""libheadrace_cublas.so and libheadrace_hipblas.so with no GPU, over a driver that runs nothing."""

import os
import re
import sys
from pathlib import Path

import pytest
from dropins import PROGRAMS, build_fake_driver, exports, level_1, library, routines
from programs import BUILD, leave_without, output_of, run

LIBRARIES = {
    "cublas": ["libcuda.so.1", "libcublas.so.13"],
    "hipblas": ["libamdhip64.so.7", "libhipblas.so.3"],
}


def typed_names():
    for letter in "sdcz":
        for name in routines(letter) + (["symv", "syr", "syr2"] if letter in "cz" else []):
            yield letter.upper() + name


def level_1_names(letters="sdcz"):
    for letter in letters:
        for name in [*level_1(letter), f"{letter}rot"]:
            yield name.capitalize()


def test_cublas_exports():
    names = [*typed_names(), *level_1_names()]
    served = {f"cublas{name}_v2" for name in names}
    served |= {f"cublas{name}_v2_64" for name in names if not name.endswith(("rotg", "rotmg"))}
    assert exports("cublas") == served | {"cublasDestroy_v2"}


def test_hipblas_exports():
    names = [*typed_names(), *(f"{name}_v2" for name in typed_names() if name[0] in "CZ")]
    for form in "", "StridedBatched":
        names += [name + form for name in level_1_names()]
        names += [f"{name}{form}_v2" for name in level_1_names("cz")]
    served = {f"hipblas{name}{width}" for name in names for width in ("", "_64")}
    assert exports("hipblas") == served | {"hipblasDestroy"}


def prototypes(text):
    """Each function's parameters, as a name and how the value is passed."""

    def describe(parameter):
        words = parameter.replace("*", " * ").split()
        is_pointer = "*" in words or words[0] == "cublasHandle_t"
        kind = "pointer" if is_pointer else 64 if words[0] in ("int64_t", "Index") else 32
        return words[-1].lower().replace("ap", "a"), kind

    found = re.findall(r"(cublas[SDCZI]\w+)\(([\w\s,*]+)\)\s*[;{]", text)
    return {name: [describe(word) for word in parameters.split(",")] for name, parameters in found}


def test_signatures_are_those_of_the_cublas_header():
    header = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include/cublas_api.h")
    if not header.exists():
        leave_without("cuda", "the cuBLAS header is not installed")
    theirs = prototypes(header.read_text())
    ours = prototypes("".join(path.read_text() for path in BUILD.glob("dropin/cublas_*.cpp")))
    assert len(ours) == len(exports("cublas"))
    assert ours == {name: theirs[name] for name in ours}


@pytest.fixture(scope="module", params=LIBRARIES)
def play(request, tmp_path_factory):
    """Runs statements in fake_gpu_program.py. Gives the events of each call, and the log."""
    vendor, folder = request.param, tmp_path_factory.mktemp(request.param)
    driver, blas = (folder / name for name in LIBRARIES[vendor])
    build_fake_driver(driver)
    blas.symlink_to(driver)
    search = f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    env = {"LD_PRELOAD": library(vendor), "LD_LIBRARY_PATH": search, "HEADRACE_LOG": "bench"}

    def play(statements, blas=blas, **more):
        script = PROGRAMS / "fake_gpu_program.py"
        done = run(sys.executable, script, vendor, blas, statements, env=env | more)
        assert done.returncode == 0, done.stderr
        if missing := re.search("cannot load lib(nvrtc|hiprtc)", done.stderr):
            leave_without(missing[1], done.stderr)
        calls = re.findall(r"(?s).*?status \d+\n", done.stdout)
        return [set(call.splitlines()) - {"load"} for call in calls], done.stderr

    play.vendor, play.search = vendor, search
    return play


only_hip = pytest.mark.parametrize("play", ["hipblas"], indirect=True)
CAPTURE = "gpu.begin_capture(c_void_p(0x10)); spmv(0x10); spmv(0x10); gpu.end_capture();"


def launched(stream, *events):
    return {f"launch {stream}", "status 0", *events}


def test_each_stream_has_its_own_scratch_until_the_handle_goes(play):
    calls, _ = play("spmv(0); spmv(0x10); spmv(0); spmv(0x10); call('Destroy'); spmv(0x10)")
    assert calls == [
        launched("(nil)", "allocate"),
        launched("0x10", "allocate"),
        launched("(nil)"),
        launched("0x10"),
        {"destroy", "status 0"},
        launched("0x10", "allocate"),
    ]


def test_each_graph_has_its_own_scratch_until_it_goes(play):
    calls, _ = play(f"{CAPTURE} spmv(0x10); {CAPTURE} gpu.destroy_graph(1); {CAPTURE}")
    first, again = launched("0x10", "allocate", "give_to_graph"), launched("0x10")
    uncaptured, recycled = launched("0x10", "allocate"), launched("0x10", "give_to_graph")
    assert calls == [first, again, uncaptured, first, again, recycled, again]


def test_scratch_grows_beside_a_capture_without_breaking_it(play):
    calls, _ = play("spmv(0x20); gpu.begin_capture(c_void_p(0x10)); spmv(0x20, n=9000)")
    assert calls[1] == launched("0x20", "allocate")


@only_hip
def test_scratch_of_a_graph_is_never_used_again_before_rocm_6_2(play):
    for version, events in (60_140_093, {"allocate"}), (60_241_133, {"give_to_graph"}):
        calls, _ = play(f"gpu.set_version({version}); {CAPTURE} gpu.destroy_graph(1); {CAPTURE}")
        assert calls[2] == launched("0x10", *events)


def test_released_memory_is_freed_when_it_is_needed(play):
    calls, _ = play("spmv(); call('Destroy'); gpu.fill_memory(); spmv()")
    assert calls[1:] == [{"destroy", "status 0"}, launched("(nil)", "free", "allocate")]


def test_much_released_memory_is_freed_without_breaking_a_capture(play):
    use = "spmv(); call('Destroy');"
    calls, _ = play(f"gpu.set_memory(12 << 20); {use} gpu.begin_capture(c_void_p(0x10)); {use}")
    assert calls[1::2] == [{"destroy", "status 0"}, {"free", "destroy", "status 0"}]


def test_a_wait_is_refused_before_it_breaks_a_capture(play):
    calls, log = play("gpu.begin_capture(c_void_p(0x10)); dot()")
    assert not calls[0] & {"download 4", "wait"}
    assert "cannot wait for a stream that is capturing" in log


@only_hip
@pytest.mark.parametrize(
    "calls",
    [
        "gpu.fill_memory(); spmv()",
        "spmv(); call('Destroy'); gpu.fill_memory(); spmv()",
        "gpu.lose_device(); spmv()",
    ],
)
def test_no_failure_is_left_for_the_applications_next_check(play, calls):
    assert play(f"{calls}; print('status', gpu.hipGetLastError())")[0][-1] == {"status 0"}


@only_hip
def test_a_grid_of_2_to_the_32_threads_takes_two_launches(play):
    size = "ctypes.c_int64"
    scal = f"call('Sscal_64', {size}(1 << 34), byref(c_float(2)), c_void_p(1 << 40), {size}(1))"
    calls, _ = play(f"gpu.show_grids(); {scal}")
    last = (1 << 24) - 1
    assert calls == [launched("(nil)", f"groups 0 to {last}", f"groups {last} to {last + 1}")]


@only_hip
def test_a_wheels_own_runtime_is_used_with_the_compiler_beside_it(play, tmp_path):
    # As in PyTorch's wheels. The loader's path still leads to another runtime.
    runtime, blas = tmp_path / "libamdhip64.so", tmp_path / "libhipblas.so"
    build_fake_driver(runtime, f"-Wl,-soname,{runtime.name}")
    links = f"-Wl,-soname,{blas.name},-rpath,$ORIGIN,--no-as-needed"
    output_of("c++", "-shared", links, runtime, "-o", blas)
    (tmp_path / "libhiprtc.so").symlink_to(runtime)
    calls, _ = play(
        "spmv(); gpu.fill_memory(); spmv(0x10)", blas, HEADRACE_KERNEL_CACHE=tmp_path / "cache"
    )
    assert calls == [launched("(nil)", "compile", "allocate"), {"status 2"}]


def test_a_forked_child_is_refused_the_device_and_leaves_the_driver_alone(play):
    device = {"cublas": "cuda", "hipblas": "hip"}[play.vendor]
    env = {"LD_LIBRARY_PATH": play.search, "OCL_ICD_VENDORS": "none"}
    output = output_of(BUILD / "bin/headrace_tests", f"--gtest_filter=Forked.*/{device}*", env=env)
    if missing := re.search("cannot load lib(nvrtc|hiprtc)", output):
        leave_without(missing[1], output)
    assert "[  PASSED  ] 1 test" in output


def test_scalars_on_the_device_are_not_read_by_the_host(play):
    calls, log = play("handle.pointer_mode = 1; spmv(0x10, scalar=c_void_p(0x40))")
    assert calls == [launched("0x10", "allocate")]
    assert log == "headrace bench -f spmv -r f32_r --uplo L -n 1000 --incx 1 --incy -2\n"


def test_refused_calls_reach_the_vendor_unchanged(play):
    calls, log = play("spmv(uplo=5); spmv(y=0x200000, incy=1); spmv(n=0)")
    lower = 0 if play.vendor == "cublas" else 122
    assert calls == [
        {"vendor 5 1000 0x10000000 0x200000 1 0x300000 -2", "status 77"},
        {f"vendor {lower} 1000 0x10000000 0x200000 1 0x200000 1", "status 77"},
        {"status 0"},
    ]
    assert "# spmv passed on: argument 1 is not valid" in log
    assert "shares elements with x" in log


def test_a_result_for_the_host_waits_and_one_for_the_device_does_not(play):
    calls, log = play("dot(); dot(); handle.pointer_mode = 1; dot(result=c_void_p(0x40))")
    assert calls == [
        launched("0x10", "allocate", "download 4", "wait"),
        launched("0x10", "download 4", "wait"),
        launched("0x10"),
    ]
    assert log == "headrace bench -f dot -r f32_r -n 1000 --incx 1 --incy -2\n" * 3


def test_level_1_leaves_ordered_and_empty_calls_to_the_vendor(play):
    calls, _ = play("axpy(); axpy(incy=0); axpy(y=0x200004); axpy(n=0)")
    assert calls == [
        launched("0x10"),
        {"vendor 1000 0x200000 1 0x300000 0", "status 77"},
        {"vendor 1000 0x200000 1 0x200004 1", "status 77"},
        {"vendor 0 0x200000 1 0x300000 1", "status 77"},
    ]


def test_a_rotation_of_host_numbers_is_made_on_the_host(play):
    numbers = "v = [c_float(k) for k in (4, 3, 0, 0)]; call('Srotg', *map(byref, v))"
    check = "assert [round(k.value, 5) for k in v] == [5, 0.6, 0.8, 0.6]"
    assert play(f"{numbers}; {check}")[0] == [{"status 0"}]


# cuBLAS has no batches in level 1.
@only_hip
def test_strided_batches_are_one_launch(play):
    vectors = "c_void_p(0x200000), 1, ctypes.c_int64(60), c_void_p(0x300000), 1, ctypes.c_int64(70)"
    calls, log = play(f"call('SaxpyStridedBatched', 50, ONE, {vectors}, 9)")
    assert calls == [launched("(nil)")]
    assert log == (
        "headrace bench -f axpy_strided_batched -r f32_r -n 50 --alpha 1 --incx 1 --stride_x 60"
        " --incy 1 --stride_y 70 --batch_count 9\n"
    )


def test_lack_of_memory_becomes_a_status(play):
    calls, _ = play("gpu.fill_memory(); spmv()")
    assert calls == [{"status 3" if play.vendor == "cublas" else "status 2"}]
