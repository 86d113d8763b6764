import json

import pytest
from programs import CLI, leave_without, output_of, run

QUICK = ["--device", "cpu", "--warm"]
ONE_THREAD = {"OMP_NUM_THREADS": 1}

COMMON = """\
Datatypes:
  - { double: f64_r }
Types:
  - &s { a_type: f32_r, b_type: f32_r, compute_type: f32_r }
  - &z { a_type: f64_c, b_type: f64_c, compute_type: f64_c }
  - &i8 { a_type: i8_r, c_type: i32_r }
Dictionary lists to expand: [shapes, precision, function: precision]
Defaults: { M: -1, N: -1, K: -1, KL: -1, KU: -1, uplo: '*', transA: '*', batch_count: -1, iters: 3 }
"""

SUITE = """\
---
include: parts/common.yaml

Definitions:
  - &shapes [{ N: 8, lda: 9 }, { N: 16, lda: 17 }]
Tests:
- function: hemv
  precision: [*s, *z]
  uplo: [U, L]
  shapes: *shapes
...
"""

PROFILE = """\
- { rocblas_function: "rocblas_chpmv", uplo: 'L', N: 20, incx: 1, incy: -2, call_count: 12 }
- { rocblas_function: "rocblas_sgemm", transA: 'N', transB: 'T', M: 4, N: 4, K: 4 }
- { rocblas_function: "rocblas_dtrsv", uplo: 'U', transA: 'T', diag: 'U', M: 7, lda: 8 }
"""

LOG = """\
./rocblas-bench -f hpmv -r f32_c --uplo L -n 20 --alpha 1 --incx 1 --beta 1 --incy -2
step 1: loss 0.25
./rocblas-bench -f gemm -r f32_r --transposeB T -m 4 -n 4 -k 4 --ldb 4
[rank 0] /opt/bin/hipblas-bench -f trsv -r d -m 7 --lda 8 --device 5 --format csv
headrace bench -f hpmv -r c --uplo L -n 20 --beta 1 --incy -2
./rocblas-bench -f scal --a_type f64_c --b_type f64_r -n 9 --alpha 2 --atomics_not_allowed
./rocblas-bench -f scal --a_type f64_c --b_type f64_r -n 9 --alpha 2 --atomics_not_allowed
"""
SCANNED = [str(1024 * k) for k in range(1, 9)]


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/common.yaml").write_text(COMMON)

    def on(flag, text, *flags):
        (tmp_path / "in").write_bytes(text if isinstance(text, bytes) else text.encode())
        command = [CLI, "bench", flag, "in", *QUICK, "--format", "json", *flags]
        return run(*command, cwd=tmp_path, env=ONE_THREAD, timeout=20)

    return on


def columns(done, names):
    assert done.returncode == 0, done.stderr
    rows = map(json.loads, done.stdout.splitlines())
    return [" ".join(str(row[name]) for name in names.split()) for row in rows]


def suite_of(*tests):
    return "include: parts/common.yaml\nTests:\n" + "".join(f"- {{ {test} }}\n" for test in tests)


def test_a_suite_is_a_cross_product(bench):
    done = bench("--yaml", SUITE, "-v", 1)
    assert columns(done, "precision n lda uplo") == [
        f"f64_c {size} {uplo}" for size in ("8 9", "16 17") for uplo in "UL"
    ]
    assert '"tolerance"' in done.stdout
    assert "skipped hemv f32_r: Headrace lacks this precision (4 call(s), first at in:7)" in (
        done.stderr
    )


@pytest.mark.parametrize(
    ("test", "names", "rows"),
    [
        ("function: asum, N: [1..6..2, 8..9]", "n", ["1", "3", "5", "8", "9"]),
        (
            "function: [{dot: *z, asum: [*s]}], N: 4",
            "function precision",
            ["asum f32_r", "dot f64_c"],
        ),
        ("<<: [{N: 2, incx: 3}, {N: 4, incx: 5}, *z], function: dot, N: 6", "n incx", ["6 3"]),
        ("function: asum, N: 1, shapes: {N: [2, 3]}", "n", ["2", "3"]),
        ("function: asum, N: 1, a_type: double", "precision", ["f64_r"]),
        ("function: gbmv, M: 5, N: 6, kl: 1, ku: 2", "m n kl ku", ["5 6 1 2"]),
        ("function: tbmv, M: 5, K: 2", "n k", ["5 2"]),
        ("function: tbmv, N: 5, K: 2", "n k", ["5 2"]),
        ("function: asum, N: 4, uplo: [U, L], ldb: [1, 2]", "n", ["4"]),
        (
            "function: asum_strided_batched, N: 4, batch_count: 2, stride_scale: 2.5",
            "stride_x",
            ["10"],
        ),
        ("function: asum, shapes: {scan: [1024..8192..1024], N: -999}", "n", SCANNED),
        (
            "function: symv, scan: [3, 5], N: [[-999]], lda: 9, incy: -999",
            "n lda incy",
            ["3 9 3", "5 9 5"],
        ),
        ("function: ASUM, scan: [-999], N: 4", "n", ["4"]),
        ("function: spr_strided_batched, N: 4, batch_count: 1, stride_a: 0", "stride_a", ["10"]),
    ],
)
def test_a_suite_s_forms(bench, test, names, rows):
    assert columns(bench("--yaml", suite_of(test)), names) == rows


def test_an_empty_range_gives_no_rows_and_a_warning(bench):
    done = bench("--yaml", suite_of("function: asum, N: [8..1..16, 3]"))
    assert columns(done, "n") == ["3"]
    assert "in:3: the range 8..1..16 is empty" in done.stderr


def test_a_bare_include_is_found_above(tmp_path):
    for name, text in {
        "include/common.yaml": COMMON,
        "gtest/blas1/dot.yaml": "include: common.yaml\nTests: [{function: dot, N: 2, <<: *z}]",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    done = run(CLI, "bench", "--yaml", tmp_path / name, *QUICK, "--format=json")
    assert columns(done, "precision") == ["f64_c"]


def test_typed_names(bench):
    names = {
        "rocblas_scopy": "copy f32_r",
        "rocblas_scasum": "asum f32_c",
        "rocblas_zdscal": "scal f64_c",
        "rocblas_zdotc_64": "dotc f64_c",
        "rocblas_idamax": "iamax f64_r",
        "rocblas_hshgemv_batched": "gemv_batched f16_r",
        "hipblasCgeruStridedBatched": "geru_strided_batched f32_c",
        "mine": "nrm2 f64_c",
    }
    text = suite_of(f"rocblas_function: [{', '.join(names)}], M: 2, N: 2, batch_count: 2")
    text += "Functions: { mine: { function: nrm2, <<: *z } }"
    assert columns(bench("--yaml", text), "function precision") == list(names.values())


def test_a_profile_log(bench):
    done = bench("--yaml", PROFILE)
    assert columns(done, "function precision uplo n incy") == [
        "hpmv f32_c L 20 -2",
        "trsv f64_r U 7 1",
    ]
    assert "skipped sgemm" in done.stderr


def test_a_log_of_commands(bench):
    done = bench("--replay", LOG)
    assert columns(done, "function precision n incy device") == [
        "hpmv f32_c 20 -2 cpu",
        "trsv f64_r 7 1 cpu",
        "scal f64_c 9 1 cpu",
    ]
    for note in ("skipped gemm", "first at in:3", "passed over 1 line(s)", "2 repeat(s)"):
        assert note in done.stderr


def test_a_log_on_stdin_and_min_mb():
    log = "headrace bench -f asum -n 10,1000\n"
    done = run(CLI, "bench", "--replay", "-", *QUICK, "--format=json", "--min_mb=.001", input=log)
    assert columns(done, "n") == ["1000"]


def test_a_file_s_iterations_apply_unless_given(bench):
    text = suite_of("function: asum, N: 1", "function: asum, N: 2, iters: 5")

    def counts(*flags):
        lines = bench("--yaml", text, "--format", "table", *flags).stdout.splitlines()
        return [line.split("mean of ")[1].split()[0] for line in lines if "mean of" in line]

    assert counts() == ["3", "5"]
    assert counts("-i", 10) == ["10"]


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        ("function: gemm", "no such BLAS routine"),
        ("function: dot, N: 2, precision: *i8", "lacks this precision"),
        ("function: gemv, M: 2, N: 2, a_type: f16_r, c_type: f32_r", "mix of types"),
        ("function: axpy_batched, N: 2", "array of pointers"),
        ("function: dot", "negative or not given"),
        ("function: symv, N: 4, lda: 3", "lda is too small"),
        ("function: dot, N: 2, incy: 0", "increment is 0"),
        ("function: axpy, N: 2, alpha: .NaN", "not finite"),
        ("function: spr_strided_batched, N: 4, batch_count: 2, stride_a: 0", "overlap"),
    ],
)
def test_skipping_every_call_fails(bench, test, reason):
    done = bench("--yaml", suite_of(test))
    assert (done.returncode, done.stdout) == (1, "")
    assert reason in done.stderr
    assert "nothing to run" in done.stderr


@pytest.mark.parametrize(
    ("key", "flag", "value", "reason"),
    [
        ("lda", "--lda", 1073741825, "lda is past 2^28"),
        ("N", "-n", 2147483649, "a size is past 2^28"),
        ("KL", "--kl", 2**63 - 1, "a size is past 2^28"),
        ("incx", "--incx", -(2**32), "an increment is past 2^28"),
        ("batch_count", "--batch_count", 2**31, "batch_count is past 2^28"),
        (
            "stride_a",
            "--stride_a",
            2**62,
            "a stride is so large that the batch does not fit in memory",
        ),
    ],
)
def test_a_row_past_a_limit_is_skipped(bench, key, flag, value, reason):
    test = "function: gbmv_strided_batched, M: 3, N: 4, KL: 1, KU: 1, batch_count: 2"
    line = "rocblas-bench -f gbmv_strided_batched -m 3 -n 4 --kl 1 --ku 1 --batch_count 2"
    for done in (
        bench("--yaml", suite_of(f"<<: {{{test}}}, {key}: {value}", test)),
        bench("--replay", f"{line} {flag} {value}\n{line}"),
    ):
        assert columns(done, "m n") == ["3 4"]
        assert f"skipped gbmv_strided_batched f32_r: {reason} (1 call(s)" in done.stderr


@pytest.mark.parametrize(
    ("flag", "text"),
    [("--yaml", SUITE), ("--yaml", PROFILE), ("--replay", LOG)],
    ids=["suite", "profile", "log"],
)
def test_untidy_files_give_the_same_rows(bench, flag, text):
    untidy = "\ufeff" + text.replace("\n", " \t\r\n\t\r\n").replace(": ", ":\t").replace(
        " -n ", "\t-n\t"
    )
    names = "function precision n uplo lda incy"
    assert columns(bench(flag, untidy), names) == columns(bench(flag, text), names)


GOOD_LINE = "./rocblas-bench -f asum -n 4\n"
ALIAS_BOMB = "a0: &a0 [1, 1]\n" + "".join(
    f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(60)
)
BAD_FILES = [
    ("--yaml", "\ninclude: in", "in:2: the includes form a cycle"),
    ("--yaml", "include: absent.yaml", "in:1: cannot include absent.yaml"),
    ("--yaml", "include: parts/common.yaml\n" * 300, "in:257: over 256 includes"),
    ("--yaml", ALIAS_BOMB, "aliases stand for over 1000000 values"),
    ("--yaml", "Tests: &a [*a]", "in:1: *a names no anchor"),
    ("--yaml", "[" * 100000, "in:1: values nest over 64 deep"),
    (
        "--yaml",
        suite_of("function: ger, M: 1..99999, N: 1..99999"),
        "in:3: the tests have over 100000",
    ),
    ("--yaml", suite_of("function: dot, N: 1..9999999999, uplo: []"), "over 2000000 steps"),
    ("--yaml", suite_of("function: dot, N: 1..9..0"), "in:3: '1..9..0' is not a range"),
    ("--yaml", suite_of("function: dot,\n  N: many"), "in:4: N: 'many' is not a whole number"),
    ("--yaml", suite_of("function: spr, N: 2, uplo: X"), "in:3: --uplo: 'X'"),
    ("--yaml", suite_of("function: dot, shapes: 4"), "in:3: shapes is not a map"),
    ("--yaml", suite_of("N: 4"), "in:3: the test has no function"),
    ("--yaml", "Tests:\n\t- function: dot", "in:2: YAML takes no tab"),
    ("--yaml", b"Tests:\n# caf\xe9\n", "in:2: not UTF-8"),
    ("--yaml", "", "in: there are no Tests"),
    ("--yaml", GOOD_LINE, "--replay"),
    ("--replay", PROFILE, "--yaml"),
    ("--replay", LOG.encode("utf-16"), "in:1: the file is in UTF-16"),
    ("--replay", GOOD_LINE + "rocblas-bench -f asum -n 4x", "in:2: -n: '4x'"),
    ("--replay", GOOD_LINE + "rocblas-bench -f asum -r q", "in:2: precision 'q'"),
    ("--replay", GOOD_LINE + "rocblas-bench -f asum --incz 2", "--incz"),
    ("--replay", GOOD_LINE + "rocblas-bench -f symv -n 4 --lda 3", "in:2: --lda: 3 is too small"),
    ("--replay", GOOD_LINE + "rocblas-bench -f asum -n $(touch${IFS}x)", "in:2: -n: '$(touch"),
    ("--replay", GOOD_LINE + "headrace bench --replay in", "in:2: a log cannot hold"),
]


@pytest.mark.parametrize(("flag", "text", "message"), BAD_FILES, ids=[bad[2] for bad in BAD_FILES])
def test_a_bad_file_stops_before_any_row(bench, flag, text, message):
    done = bench(flag, text)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--yaml in -n 4", "cannot go with --yaml"),
        ("--yaml in --a_type f32_r", "cannot go with --yaml"),
        ("--replay absent.log", "cannot read absent.log"),
        ("-f dot --parallel_devices 2", "2 are wanted, and the back end of cpu has 1"),
        ("--suite random --parallel_devices 1", "only BLAS"),
    ],
)
def test_bad_flags(flags, message):
    done = run(CLI, "bench", *QUICK, *flags.split())
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def test_parallel_devices_each_run_every_row():
    env = {"POCL_DEVICES": "pthread pthread"}
    devices = json.loads(output_of(CLI, "devices", "--format", "json", env=env))["devices"]
    if sum(device["backend"] == "opencl" for device in devices) < 2:
        leave_without("opencl", "there are not two OpenCL devices")
    flags = "-f copy -n 8,9 --device opencl:0 --parallel_devices 2 --warm -i 1 -v 1 --format json"
    rows = columns(run(CLI, "bench", *flags.split(), env=env), "device n")
    assert sorted(rows) == ["opencl:0 8", "opencl:0 9", "opencl:1 8", "opencl:1 9"]


@pytest.mark.parametrize(("form", "start"), [("table", "cpu  "), ("hipblas", "cpu,f32_r,")])
def test_parallel_rows_begin_with_their_device(form, start):
    output = output_of(CLI, "bench", *QUICK, "-f", "asum", "--parallel_devices=1", "--format", form)
    heading, row = output.splitlines()[-2:]
    assert heading.startswith("device")
    assert row.startswith(start)
