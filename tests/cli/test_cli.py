import csv
import json
import os
import pty
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from programs import CLI, SOURCE, leave_without, output_of, run

QUICK = ["--device", "cpu", "--warm", "-i", "2"]

PRODUCTS = ["gemv", "gbmv", "symv", "sbmv", "spmv", "hemv", "hbmv", "hpmv", "trmv", "tbmv", "tpmv"]
SOLVES = ["trsv", "tbsv", "tpsv"]
UPDATES = ["ger", "geru", "gerc", "syr", "spr", "her", "hpr", "syr2", "spr2", "her2", "hpr2"]
ROUTINES = PRODUCTS + SOLVES + UPDATES
SYMMETRIC = [name for name in ROUTINES if name.startswith("s")]

EVERY_OPTION = "--uplo U,L --transposeA N,T,C --diag N,U"
AWKWARD = "--incx -2 --incy 3 --offset 1 --alpha 2 --alphai -1 --beta 0.5 --betai 1"

# Two pools of spinning threads would slow these small problems a thousandfold.
ONE_PEER_THREAD = {"OPENBLAS_NUM_THREADS": 1}


def functions(names, suffix=""):
    return "-f " + ",".join(name + suffix for name in names)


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
    sets = found["devices"][-1]["working_sets"]
    assert [one["bytes"] for one in sets] == [16384 << k for k in range(len(sets))]
    assert sets[-1]["bytes"] > 1 << 26 and all(one["read_gb_per_s"] > 0 for one in sets)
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
    flags = f"-m 41 -n 39 -k 0,5,44 --kl 3 --ku 2,40 --lda 47 {EVERY_OPTION} {AWKWARD}"
    flags += f" --initialization {data} --peer -v 1"
    others = [name for name in ROUTINES if name not in SYMMETRIC]
    rows = rows_of(f"{functions(others)} -r s,d,c,z {flags}", env=ONE_PEER_THREAD)
    rows += rows_of(f"{functions(SYMMETRIC)} -r s,d {flags}", env=ONE_PEER_THREAD)
    assert {row["function"] for row in rows} == set(ROUTINES)
    for row in rows:
        assert row["peer_us"] > 0
        assert max(row["error"], row["peer_error"]) < row["tolerance"], row


@pytest.mark.parametrize("suffix", ["", "_batched", "_strided_batched"])
def test_batches_and_empty_sizes_agree_with_the_reference(suffix):
    flags = "-m 0,1,9 -n 0,1,7 -k 2 --kl 1 --ku 0,8 --batch_count 3 --stride_a 131 --stride_x 29"
    rows = rows_of(f"{functions(ROUTINES, suffix)} -r s,z {flags} {EVERY_OPTION} {AWKWARD} -v 1")
    assert {row["batch_count"] for row in rows} == {3 if suffix else 1}
    assert (rows[0]["stride_a"] == 131) == (suffix == "_strided_batched")
    assert all(row["error"] < row["tolerance"] for row in rows)


LEVEL_1 = "axpy scal copy swap dot dotu dotc dsdot sdsdot nrm2 asum iamax iamin rot rotg rotm rotmg"


def test_level_1_agrees_with_the_reference_and_the_system_blas():
    rows = rows_of(
        f"-f {','.join(LEVEL_1.split())} -r s,z -n 0,70000 --incx 2 --incy -1 --offset 1"
        " --alpha -0.9 --alphai 0.2 -v 1 --peer"
    )
    assert {row["function"] for row in rows} == set(LEVEL_1.split())
    # Not every BLAS has these.
    for row in rows:
        if row["function"] not in ("iamin", "rot", "rotg"):
            assert row["peer"], row
        assert not row["peer"] or row["peer_error"] < 1e-4, row


def test_level_1_batches_agree_with_the_reference():
    names = ",".join(f"{name}_strided_batched" for name in LEVEL_1.split())
    flags = "-n 33 --batch_count 5 --incx -1 --stride_x 40 --alpha 2 -v 1"
    rows = rows_of(f"-f {names} -r s,z {flags}")
    assert all(row["error"] <= row["tolerance"] for row in rows)
    moved = {row["function"].split("_")[0]: row["bytes"] // (5 * 33 * 4) for row in rows[::-1]}
    expected = {"axpy": 3, "scal": 2, "copy": 2, "swap": 4, "dot": 2, "nrm2": 1, "rot": 4}
    assert {name: moved[name] for name in expected} == expected


def test_16_bit_products_agree_with_the_reference():
    products = [name for name in PRODUCTS if not name.startswith("h")]
    flags = f"-r h,bf16_r --compute_type f32_r -m 41 -n 39 -k 5 {EVERY_OPTION} {AWKWARD} -v 1"
    rows = rows_of(f"{functions(products)} {flags}")
    assert {row["precision"] for row in rows} == {"f16_r", "bf16_r"}
    assert rows[0]["bytes"] == 2 * (41 * 39 + 39 + 2 * 41)
    assert all(row["error"] < row["tolerance"] for row in rows)


def test_a_batch_that_the_peer_lacks_has_no_peer_figure():
    single, batch = rows_of("-f spmv,spmv_batched -n 9 --peer")
    assert single["peer_us"] > 0
    assert batch["peer_us"] is None


def test_scal_by_1_has_no_peer_figure():
    assert rows_of("-f scal --peer")[0]["peer_us"] is None


def test_a_slow_peer_is_timed_less_but_still_has_a_figure():
    (row,) = rows_of("-f spmv -n 9 --peer --peer_ms 0")
    assert row["peer_us"] > 0


@pytest.mark.parametrize(
    ("flags", "elements"),
    [
        ("gemv -m 3 -n 5 --lda 9", 15 + 5 + 3),
        ("gemv -m 3 -n 5 --transposeA T --beta 1", 15 + 3 + 2 * 5),
        ("gemv -m 3 -n 5 --alpha 0", 3),
        ("gbmv -m 6 -n 4 --kl 1 --ku 2", 13 + 4 + 6),
        ("sbmv -n 5 -k 1", 9 + 5 + 5),
        ("tbmv -m 5 -n 99 -k 9", 15 + 2 * 5),
        ("tbmv -n 4 -k 1", 7 + 2 * 4),
        ("trsv -n 5 --diag U", 10 + 2 * 5),
        ("ger -m 3 -n 5", 2 * 15 + 3 + 5),
        ("syr -n 5", 2 * 15 + 5),
        ("spr2_strided_batched -n 5 --batch_count 7 --stride_a 99", 7 * (2 * 15 + 5 + 5)),
    ],
)
def test_bytes_count_each_stored_element_once(flags, elements):
    (row,) = rows_of(f"-r d -f {flags}")
    assert row["bytes"] == 8 * elements


def test_calls_in_place_keep_x_in_range():
    # The benchmark warns when x leaves it.
    flags = "-f trmv,trsv,tbmv,tbsv -r s,c -n 9 -k 1 --diag N,U --initialization rand_int -i 5000"
    done = run(CLI, "bench", *QUICK, *flags.split())
    assert (done.returncode, done.stderr) == (0, "")


def test_clblast_agrees(opencl):
    (row,) = rows_of(f"-f hpmv -r c -n 77 --offset 3 --alphai 2 --peer -v 1 --device {opencl}")
    assert row["peer"] == "CLBlast"
    assert row["peer_error"] < row["tolerance"]


def test_a_host_copy_follows_the_matrix_from_row_to_row(opencl):
    # The copy grows, serves a smaller matrix, and is stale after the update.
    flags = "-f gemv,ger,gemv -m 40 -n 30,90,40 -v 1 --verify_sample 16"
    rows = rows_of(f"{flags} --device {opencl}")
    assert [row["function"] for row in rows] == ["gemv"] * 3 + ["ger"] * 3 + ["gemv"] * 3
    assert all(row["error"] < row["tolerance"] for row in rows)


def test_opencl_refuses_pointer_arrays(opencl):
    done = run(CLI, "bench", "-f", "gemv_batched", "--device", opencl)
    assert done.returncode == 1
    assert "use gemv_strided_batched" in done.stderr


def test_suite_shares_matrices_between_right_rows():
    flags = "--suite level2 --lines sweep -n 40,150 -v 1 --verify_sample 32 --peer"
    rows = rows_of(flags, env=ONE_PEER_THREAD)
    assert {row["function"] for row in rows} == set(ROUTINES)
    assert {row["line"] for row in rows} == {"sweep"}
    assert all(max(row["error"], row["peer_error"]) < row["tolerance"] for row in rows)
    trmv = [
        (row["precision"], row["uplo"], row["transA"]) for row in rows if row["function"] == "trmv"
    ]
    assert len(set(trmv)) == 2 * 2 * 2 + 2 * 2 * 3


def test_suite_has_sizes_that_nobody_tuned_for():
    rows = rows_of("--suite level2 --lines odd -f symv,sbmv,nrm2 -r d -v 1 --verify_sample 16")
    assert {row["function"] for row in rows} == {"symv", "sbmv", "nrm2"}
    for row in rows:
        assert all(row["n"] % k for k in range(2, 2000)) and row["bytes"] > 256e6
        assert row["function"] == "nrm2" or row["lda"] % 2 == 1


def test_rows_at_two_offsets_each_get_their_matrix():
    rows = rows_of("--suite level2 --lines odd,large -f gemv -r d -v 1 --verify_sample 16 -i 1")
    assert {row["offset"] for row in rows} == {0, 1}
    assert all(row["error"] <= row["tolerance"] for row in rows)


def test_all_suites_take_their_own_lines_and_peers():
    rows = rows_of("--suite all --lines tbsv,scan,engines --array_mib 0.1 --peer -v 1")
    assert {row["line"] for row in rows} == {"tbsv", "scan", "engines"}
    assert all(("peer_us" in row) == (row["line"] == "tbsv") for row in rows)


def test_suite_sets_tpsv_beside_the_peers_trsv():
    rows = rows_of("--suite level2 -f tpsv -r s -n 2048 --peer", env=ONE_PEER_THREAD)
    trsv = [row["peer_us"] for row in rows if row["function"] == "trsv"]
    assert len(trsv) == 4
    assert [row["peer_trsv_us"] for row in rows if row["function"] == "tpsv"] == trsv


def test_targets_script_keeps_rows_and_scores_them_again(tmp_path):
    script, kept = SOURCE / "bench/level2_targets.py", tmp_path / "rows.json"
    flags = "--flags=-f gemv -r s --lines sweep -n 64 --warm"
    done = run(sys.executable, script, "--cpu", "--cli", CLI, "--rows", kept, flags)
    assert "all 2 rows" in done.stdout
    plain, transposed = (json.loads(line) for line in kept.read_text().splitlines())
    for fraction, status in ((0.9, 0), (0.5, 1)):
        large = {"device": "cuda:0", "line": "large", "peer_us": None}
        rows = [
            plain | large | {"roof_fraction": 0.95},
            transposed | large | {"roof_fraction": fraction},
        ]
        kept.write_text("".join(json.dumps(row) + "\n" for row in rows))
        done = run(sys.executable, script, "--score", kept)
        assert done.returncode == status
        assert f"{fraction} to 0.95" in done.stdout
        assert ("- 0.5: -f gemv -r f32_r --uplo U --transposeA T" in done.stdout) == bool(status)


@pytest.mark.parametrize(
    "flags", ["-f spmv", "-f spr", "-f gemv --verify_sample 4", "-f syr2 --verify_sample 4"]
)
def test_wrong_result_gives_a_failing_status(flags):
    # This alpha overflows f32, but not the reference.
    done = run(CLI, "bench", *QUICK, *flags.split(), "--alpha", "1e39", "-v", "1")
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


@pytest.mark.parametrize(
    ("flags", "columns", "flops", "elements"),
    [
        ("gemv -m 8", "transA,M,N,alpha,lda,incx,beta,incy", 2 * 80 + 16, 80 + 20),
        ("axpy", "N,alpha,incx,incy", 20, 30),
        ("iamax_strided_batched --batch_count 2", "N,incx,stride_x,batch_count", 20, 40),
        ("ger -m 8", "M,N,alpha,incx,incy,lda", 2 * 80, 80 + 18),
        ("trmv", "uplo,transA,diag,N,lda,incx", 100, 55 + 20),
        ("tbsv -k 1", "uplo,transA,diag,N,K,lda,incx", 28, 19 + 10),
        ("tpmv_batched --batch_count 2", "uplo,transA,diag,N,incx,batch_count", 200, 110),
    ],
)
def test_hipblas_columns_and_counts(flags, columns, flops, elements):
    header, values = bench(f"-n 10 --format hipblas -f {flags}").splitlines()[-2:]
    assert header == f"a_type,{columns},hipblas-Gflops,hipblas-GB/s,hipblas-us,"
    gflops, gb_per_s, us = map(float, values.split(",")[-4:-1])
    assert gflops * us * 1e3 == pytest.approx(flops, rel=1e-4)
    assert gb_per_s * us * 1e3 == pytest.approx(4 * elements, rel=1e-4)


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
        ("-n 5", "--function or --suite"),
        ("-f gemv_strided", "'gemv_strided'"),
        ("-f ger -r c", "-r s or d"),
        ("-f trsv -r h", "-r s, d, c or z"),
        ("-f gemv --transposeA N,X", "--transposeA"),
        ("-f trmv --diag unit", "--diag"),
        ("-f gbmv --kl -1", "--kl"),
        ("-f gemv -m 9 --lda 8", "--lda: 8 is too small"),
        ("-f gbmv --kl 2 --ku 3 --lda 5", "needs 6"),
        ("-f spr_strided_batched -n 4 --stride_a 9", "--stride_a"),
        ("-f gemv_strided_batched --incy 2 --stride_y 128", "--stride_y"),
        ("-f gemv_batched --batch_count -1", "--batch_count"),
        ("-f gemv_batched -m 99999999 -n 99999999 --batch_count 99999999", "does not fit"),
        ("-f gemv -m 1:9999 -n 1:9999", "rows"),
        ("--suite level9", "--suite"),
        ("--suite level2 --lines huge", '"huge"'),
        ("--suite level2 --lda 9", "--lda"),
        ("--suite level2 -f hpmv -r s", "no row"),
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


def test_scale_script_sets_each_growth_beside_its_target():
    flags = "--device", "cpu", "--mib", 1, "--cli", CLI
    done = run(sys.executable, SOURCE / "bench/scale_targets.py", *flags)
    assert done.stdout.count("growth of time") == 8, done.stderr
    assert done.returncode == ("MISSED" in done.stdout)
