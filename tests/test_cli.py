import csv
import json
import os
import pty
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from programs import CLI, leave_without, output_of, run

QUICK = ["--device", "cpu", "--warm", "-i", "2"]


def bench(flags, **options):
    return output_of(CLI, "bench", *QUICK, *flags.split(), **options)


def rows_of(flags, **options):
    return [json.loads(line) for line in bench(f"{flags} --format json", **options).splitlines()]


@pytest.fixture(scope="module")
def devices():
    return json.loads(output_of(CLI, "devices", "--format", "json"))


@pytest.fixture
def opencl(devices):
    if "opencl" in devices["absent"]:
        leave_without("opencl", devices["absent"]["opencl"])
    return "opencl:0"


def test_every_back_end_is_listed_or_explained(devices):
    present = {device["backend"] for device in devices["devices"]}
    assert present ^ set(devices["absent"]) == {"cpu", "cuda", "hip", "opencl"}
    assert all(device["memory_bytes"] > 0 for device in devices["devices"])
    table = output_of(CLI, "devices")
    assert all(reason in table for reason in devices["absent"].values())


def test_measure_adds_bandwidth(tmp_path):
    env = {"OCL_ICD_VENDORS": tmp_path}
    found = json.loads(output_of(CLI, "devices", "--measure", "--format", "json", env=env))
    assert all(found["devices"][-1][f"{kind}_gb_per_s"] > 0 for kind in ("read", "fill", "copy"))
    assert "no OpenCL platform" in found["absent"]["opencl"]


def test_ranges_and_precisions_multiply():
    rows = rows_of("-f hpmv -r c,F64_C -n 0,10:30:10 --uplo l -v 1")
    assert [(row["precision"], row["n"]) for row in rows] == [
        (precision, n) for precision in ("f32_c", "f64_c") for n in (0, 10, 20, 30)
    ]
    last = rows[-1]
    assert last["bytes"] == 16 * (465 + 30 + 30)
    assert last["gb_per_s"] == pytest.approx(last["bytes"] / last["us"] / 1e3)
    assert last["roof_fraction"] == pytest.approx(last["roof_us"] / last["us"])
    assert 0 < last["error"] < 1e-15


@pytest.mark.parametrize("data", ["hpl", "rand_int", "trig_float"])
def test_system_blas_agrees_on_awkward_arguments(data):
    flags = "-n 77 --incx -2 --incy 3 --offset 1 --alpha 2 --alphai -1 --beta 0.5 --betai 1"
    for routine in ("-f hpmv -r c,z", "-f spmv -r s,d --uplo L"):
        for row in rows_of(f"{routine} {flags} --initialization {data} --peer -v 1"):
            assert row["peer_us"] > 0
            assert row["peer_error"] < row["tolerance"]


def test_clblast_agrees(opencl):
    (row,) = rows_of(f"-f hpmv -r c -n 77 --offset 3 --alphai 2 --peer -v 1 --device {opencl}")
    assert row["peer"] == "CLBlast"
    assert row["peer_error"] < row["tolerance"]


def test_wrong_result_gives_a_failing_status():
    # This alpha overflows f32, but not the reference.
    done = run(CLI, "bench", *QUICK, "-f", "spmv", "--alpha", "1e39", "-v", "1")
    assert done.returncode == 1
    assert "wrong result" in done.stderr


def test_csv_has_the_fields_of_json():
    table = list(csv.DictReader(bench("-f spmv -n 5,6 --format csv").splitlines()))
    assert [row["n"] for row in table] == ["5", "6"]
    assert list(table[0]) == list(rows_of("-f spmv -n 5")[0])


def test_hipblas_layout():
    text = bench(
        "-f hpmv -r f32_c --a_type f32_c --uplo L -n 64 --lda 64 --transposeA N --batch_count 1"
        " --atomics_not_allowed --log_function_name --log_datatype --format hipblas"
    )
    assert text.startswith("Query device success: there are ")
    header, values = text.splitlines()[-2:]
    assert header == (
        "function,a_type,b_type,c_type,d_type,compute_type,uplo,N,alpha,incx,beta,incy,"
        "hipblas-Gflops,hipblas-GB/s,hipblas-us,"
    )
    arguments = "hpmv," + "f32_c," * 5 + "L,64,'(1:0)',1,'(0:0)',1,"
    gflops, _, us = re.fullmatch(re.escape(arguments) + r"(\S+), (\S+), (\S+),", values).groups()
    assert float(gflops) * float(us) * 1e3 == pytest.approx(8 * 64 * 65, rel=1e-4)


def test_progress_shows_on_a_terminal_only():
    command = [CLI, "bench", *QUICK, "-f", "spmv"]
    assert run(*command).stderr == ""
    reader, terminal = pty.openpty()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"[1/1] spmv" in os.read(reader, 1000)


def test_cold_processes_share_one_kernel_cache(opencl, tmp_path):
    def process(_):
        env = {"HEADRACE_KERNEL_CACHE": tmp_path}
        return rows_of(f"-f spmv -n 50 -v 1 --device {opencl}", env=env)[0]["error"]

    with ThreadPoolExecutor(8) as pool:
        errors = set(pool.map(process, range(8)))
    assert errors == {process(0)}
    assert all(entry.suffix == "" for entry in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-f hpmv -r c --bogus", "--bogus"),
        ("-f gemm", "'gemm'"),
        ("-f hpmv", "complex precision"),
        ("-f spmv -r q", "'q'"),
        ("-f spmv -n -5", "'-5'"),
        ("-f spmv -n 12x", "'12x'"),
        ("-f spmv -n 9:3:1", "'9:3:1'"),
        ("-f spmv -n 1:5:0", "'1:5:0'"),
        ("-f spmv -n 1:99999999", "over 100000 sizes"),
        ("-f spmv -n 99999999999999999999", "not a size"),
        ("-f spmv -n 8,9000000", "does not fit in memory"),
        ("-f spmv --incx 0", "--incx"),
        ("-f spmv --uplo X", "--uplo"),
        ("-f spmv --alpha nan", "--alpha"),
        ("-f spmv --a_type f64_r", "--a_type"),
        ("-f spmv -i 0", "--iters"),
        ("-f spmv --device 99", "no GPU 99"),
        ("-f spmv --device cuda:99", "'cuda:99'"),
        ("-f spmv -r c --peer", "cblas_cspmv"),
    ],
)
def test_bad_input_gets_one_line(flags, cause):
    done = run(CLI, "bench", *QUICK, *flags.split())
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    assert cause in line
