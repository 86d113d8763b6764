import csv
import io
import json
import shlex
import sys

import pytest
from programs import CLI, SOURCE, leave_without, output_of, run

QUICK = ["--device", "cpu", "--warm", "-i", "2", "-j", "0"]
COPY = "-f map --expr y=x"


def bench(flags, *more):
    return output_of(CLI, "bench", *QUICK, *shlex.split(flags), *more)


def rows_of(flags):
    return [json.loads(line) for line in bench(f"{flags} -v 1 --format json").splitlines()]


@pytest.mark.parametrize(
    ("flags", "moved"),
    [
        ("-f map --expr 'y = a*x + b' --in x=f32:50x70:1,0 a=2 b=f16:70 --out y=f64:50x70", 42140),
        ("-f map --expr 'y += s*x' --in x=c32:999 y=c32:999 s=1,-2 --out y --offset 3", 999 * 24),
        ("-f map --expr 'y = index(); z = t' --in t=true --out y=u16:9x999 z=bool:9x999", 26973),
        (f"{COPY} --in x=i8 --out y=i64", 9),
        ("-f map --expr y=x*w --in x=e4m3:999 w=tf32:999 --out y=e5m2:999", 999 * 6),
        (f"{COPY} --in x=f32:0x5 --out y=f32:0x5", 0),
        ("-f reduce --expr 'y = argmax(x)' --in x=bf16:300x1001 --out y=i64", 600608),
        ("-f reduce --expr y=var(x) --in x=f32:900x3x5:2,0,1 --out y=f32:900x5 --axes -2", 72000),
        ("-f reduce --expr y=sum(x)+b --in x=u8:999x7 b=u8:999 --out y=u8:999 --axes 1", 8991),
        ("-f reduce --expr y=max(x) --in x=f64:7x999 --out y=f64:1x999 --axes 0", 63936),
        ("-f scan --expr y=min(x) --in x=f32:9x999 --out y=f32:9x999 --axes 0 --exclusive", 71928),
        ("-f pool --in x=f32:5x3x9x8:0,2,3,1 --window 3x2 --stride 2 --padding 1", 5820),
        ("-f pool --pool global_average --in x=f16:5x3x9x8", 2190),
        ("-f conv --in w=f32:6x2x3x3 bias=f32:6 x=f32:2x4x9x9 --groups 2 --dilation 2", 4248),
    ],
)
def test_a_call_is_checked_and_its_bytes_are_counted(flags, moved):
    [row] = rows_of(flags)
    assert row["bytes"] == moved
    assert row["error"] <= row["tolerance"]
    assert min(row["us"], row["roof_us"], row["first_call_us"], row["host_us"]) > 0


@pytest.mark.parametrize(
    "flags",
    [
        "-f map --expr 'y = floor(4096*exp(x)) + (sqrt(x)*sqrt(x) == x)'"
        " --in x=f32:9999 --out y=f32:9999",
        "-f map --expr 'y = (x + 1e4) - 1e4 + exp(x) - 1 - x' --in x=f32:9999 --out y=f16:9999",
        "-f map --expr 'i16 t = -k*k; t >>= 2; y = t % 7 ? (u8)t ^ 0x55 : !k'"
        " --in k=i8:999 --out y=i64:999",
        "-f map --expr 'y = k/2.5 + pow(z, 2i) + index(-1)'"
        " --in k=i16:9x1 z=c32:99 --out y=c32:9x99",
        "-f reduce --expr 'y = var(x, 1); z = argmin(cos(9*x))'"
        " --in x=f64:3x70001 --out y=f64:3 z=i64:3 --axes 1",
        "-f reduce --expr 'y = fold(x, 0, a, b, hypot(a, b)) + prod(x + 0.5)'"
        " --in x=f32:99 --out y=f32",
        "-f scan --expr 'y = sum(x - 0.5); z = all(x < 0.999)'"
        " --in x=f32:200001 --out y=f32:200001 z=bool:200001",
    ],
)
def test_a_sound_device_passes_whatever_the_text_does_to_rounding(flags):
    [row] = rows_of(flags)
    assert row["error"] <= row["tolerance"]


def is_found_wrong(flags, **options):
    done = run(CLI, "bench", *QUICK, "-v", 1, *flags.split(), **options)
    return done.returncode == 1 and "wrong result" in done.stderr


@pytest.mark.parametrize(("form", "out"), [("reduce", "i32"), ("scan", "i32:9999")])
def test_the_cpus_folds_can_be_found_wrong(form, out):
    # This fold is not associative, so each order of terms has a result of its own.
    assert is_found_wrong(f"-f {form} --expr y=fold(x,0,a,b,3*a+b) --in x=i32:9999 --out y={out}")


def test_the_cpus_maps_can_be_found_wrong(tmp_path):
    # Sines of large arguments come from the C library.
    source, library = tmp_path / "sin.cpp", tmp_path / "sin.so"
    source.write_text(
        'extern "C" double sin(double);\nextern "C" float sinf(float x) { return 1.0001 * sin(x); }'
    )
    output_of("c++", "-shared", "-fPIC", "-fno-builtin", source, "-o", library)
    flags = "-f map --expr y=sin(x*1099511627776.0) --in x=f32:999 --out y=f32:999"
    assert is_found_wrong(flags, env={"LD_PRELOAD": library})
    assert not is_found_wrong(flags)


def test_another_device_is_checked():
    absent = json.loads(output_of(CLI, "devices", "--format", "json"))["absent"]
    if "opencl" in absent:
        leave_without("opencl", absent["opencl"])
    [row] = rows_of("--suite tensor --match 'add row f32 odd' --array_mib 1 --device opencl:0")
    assert (row["device"], row["error"]) == ("opencl:0", 0)


def test_a_table_marks_a_row_above_its_roof():
    # The roof reads all of x, and this pooling reads four elements of it.
    row = bench("-f pool --in x=f32:1x1x4096x4096 --window 2 --stride 4096").splitlines()[-1]
    assert row.endswith("above the roof: warm caches may hold its operands")


def test_text_stays_text():
    text = 'y = max(x, 0); // "a", b\r\n/* \\ \N{DEGREE SIGN} */'
    flags = "-f map --in x=f32:4x4:1,0 --out y=f32:4x4"
    row = json.loads(bench(flags, "--expr", text, "--format", "json"))
    assert (row["expr"], row["in"], row["out"]) == (text, "x=f32:4x4:1,0", "y=f32:4x4")
    [cells] = csv.DictReader(io.StringIO(bench(flags, "--expr", text, "--format", "csv")))
    assert list(cells) == list(row)
    assert (cells["expr"], cells["in"]) == (text.replace("\r", ""), row["in"])


def test_the_suite_has_every_line_and_can_be_narrowed():
    rows = rows_of("--suite tensor --array_mib 0.25")
    assert {row["line"] for row in rows} == {"map", "transpose", "reduce", "scan", "window", "odd"}
    assert len({row["name"] for row in rows}) == len(rows)
    table = bench("--suite tensor --array_mib 0.25 --lines window,odd -f conv --match nhwc")
    assert [line.split()[:2] for line in table.splitlines()[2:]] == 3 * [["depthwise", "nhwc"]]


@pytest.mark.parametrize(
    ("flags", "part"),
    [
        ("-f map", "--expr"),
        (f"{COPY} --in x --out y=f32", "--in"),
        (f"{COPY} --in x=f33:4 --out y=f32:4", "f33"),
        (f"{COPY} --in x=f32:4x-1 --out y=f32:4", "-1"),
        (f"{COPY} --in x=f32:4x4:0,0 --out y=f32:4x4", "each axis once"),
        (f"{COPY} --in x=f32:1x1x1x1x1x1x1x1x1 --out y=f32", "8 axes"),
        (f"{COPY} --in x=f32:99999999999x99999999999 --out y=f32", "2^48"),
        (f"{COPY} --in x=1 --out y=f32:9999999x9999999", "does not fit"),
        (f"{COPY} --in x=f32:4 --out y", "--out"),
        (f"{COPY} --in x=f32:4 --out y=f32:4 --peer", "--peer"),
        (f"{COPY} --in x=f32:4 --out y=f32:4 -n 5", "-n"),
        (f"{COPY}+ --in x=f32:4 --out y=f32:4", "^"),
        ("-f scan --expr y=sum(x) --in x=f32:4x4 --out y=f32:4x4 --axes 0,1", "one axis"),
        ("-f reduce --expr y=sum(x) --in x=f32:4 --out y=f32 --axes 3 -v 1", "3"),
        ("-f pool --in x=f32:4x4", "NxCxHxW"),
        ("-f pool --in x=f32:1x1x4x4 --window 1x2x3", "--window"),
        ("-f conv --in x=f32:1x1x4x4", "w="),
        ("--suite tensor --lines large", "large"),
        ("--suite tensor -f gemv", "gemv"),
        ("--suite tensor --match nothing", "no row"),
    ],
)
def test_bad_flags_are_named(flags, part):
    done = run(CLI, "bench", *QUICK, *flags.split())
    assert (done.returncode, done.stdout) == (1, "")
    assert part in done.stderr


def test_targets_are_set_beside_their_figures(tmp_path):
    script, kept = SOURCE / "bench/tensor_targets.py", tmp_path / "rows"
    flags = ["--cpu", "--parts", "suite", "--array_mib", 0.25, "--flags=--warm --lines scan"]
    done = run(sys.executable, script, "--cli", CLI, "--rows", kept, *flags)
    assert "| cumsum rows f32 |" in done.stdout, done.stderr

    row = json.loads(kept.read_text().splitlines()[0]) | {"device": "cuda:0", "roof_fraction": 0.9}
    peer = {"device": "cuda:0", "name": row["name"], "by": "CuPy", "us": row["us"] / 2}
    kept.write_text(f"{json.dumps(row)}\n{json.dumps(peer)}\n")
    done = run(sys.executable, script, "--score", kept)
    assert done.returncode == 1
    assert "cumsum, share of the roof | at least 0.8 | 0.9 |" in done.stdout
    assert "times PyTorch and CuPy | at least 1 | 0.5, MISSED |" in done.stdout
