"""What Netlib's programs do not try of libheadrace_blas.so."""

import pytest
from dropins import library
from programs import BUILD, CLI, leave_without, output_of, run

PROGRAM = BUILD / "bin/blas_program"


def numbers(part, device="cpu"):
    if device == "opencl" and "opencl:0" not in output_of(CLI, "devices", "--format", "json"):
        leave_without("opencl", "there is no OpenCL device")
    return [int(word) for word in output_of(PROGRAM, part, env={"HEADRACE_DEVICE": device}).split()]


def log():
    return run(PROGRAM, "various", env={"HEADRACE_LOG": "bench", "HEADRACE_DEVICE": ""}).stderr


def test_log_gives_each_call_in_column_major():
    scalars = "--alpha 0.7 --alphai -2 --lda 6 --incx -1 --beta 0 --incy 2"
    assert log().splitlines() == [
        f"headrace bench -f gbmv -r f32_c --transposeA T -m 5 -n 4 --kl 1 --ku 2 {scalars}",
        f"headrace bench -f gbmv -r f32_c --transposeA N -m 4 -n 5 --kl 2 --ku 1 {scalars}",
        "headrace bench -f hpr -r f32_c --uplo L -n 3 --alpha 0.1 --incx 1",
        "headrace bench -f tbmv -r f64_r --uplo L --transposeA N --diag U -m 7 -n 7 -k 2"
        " --lda 3 --incx 1",
        "headrace bench -f axpy -r f64_r -n 7 --alpha 0.5 --incx -2 --incy 1",
    ]


def test_log_lines_replay():
    for line in log().splitlines():
        output_of(CLI, *line.split()[1:], "--warm", "-v", 1, env={"HEADRACE_DEVICE": "cpu"})


def test_bad_arguments_with_no_handler_are_printed_and_write_nothing():
    done = run(PROGRAM, "bad_arguments")
    assert done.stdout.split() == ["5", "6"]
    assert done.stderr.splitlines() == [
        " ** On entry to DGEMV  parameter number  6 had an illegal value",
        " ** On entry to cblas_dgemv parameter number  3 had an illegal value",
    ]


def test_missing_device_stops_the_program():
    done = run(PROGRAM, "liberties", env={"HEADRACE_DEVICE": "abacus"})
    assert done.returncode != 0
    assert "HEADRACE_DEVICE: device 'abacus' is not known" in done.stderr


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_overlapping_and_unread_operands(device):
    assert numbers("liberties", device) == [3, 7, 6, 14]


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_threads_with_interleaved_outputs(device):
    assert numbers("threads", device) == [200 * 40 * alpha for alpha in (1, 2, 3, 4)] * 40


def test_level_1_conventions():
    every_third = 2 * sum(range(1, 901, 3))
    assert numbers("vectors") == [1, 0, 1800, 900, 899, 30, 2, 8, 5, every_third]


def test_calls_from_an_exit_handler():
    assert numbers("at_exit") == [3, 7, 6, 14] * 2


def test_warm_calls_on_the_cpu_do_not_allocate():
    first, second = numbers("warm_calls")
    assert first > 0
    assert second == 0


def test_ilp64_names_take_sizes_and_strides_past_32_bits():
    assert numbers("long_operands") == [2**31 + 5, 13, 13, 12]


@pytest.mark.parametrize("behind", [None, "libblas.so.3"])
def test_children_forked_during_a_call_can_call(behind):
    env = {"LD_PRELOAD": f"{library('blas')} {behind}"} if behind else {}
    for _ in range(5):
        done = run(PROGRAM, "forks", env=env | {"HEADRACE_DEVICE": "", "OMP_NUM_THREADS": 2})
        if "cannot be preloaded" in done.stderr:
            leave_without("netlib", done.stderr)
        assert done.stdout == "30", done.stderr
