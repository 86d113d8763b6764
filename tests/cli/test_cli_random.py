import csv
import io
import json
import os
import pty
import shlex
import subprocess
import sys

import pytest
from programs import CLI, SOURCE, leave_without, output_of, run

QUICK = ["--suite", "random", "--device", "cpu", "--warm", "-i", "1", "-j", "0"]
# Idle threads spin, which makes small fills slow on a busy machine.
PATIENT = {"OMP_WAIT_POLICY": "passive"}
MIB = 1 << 20


def stream_command(flags):
    return [CLI, "random", *shlex.split(flags)]


def raw(flags):
    return subprocess.check_output(stream_command(f"--raw {flags}"))


def hex_words(flags):
    return output_of(*stream_command(flags)).splitlines()


def bench(flags):
    return output_of(CLI, "bench", *QUICK, *shlex.split(flags), env=PATIENT)


def rows_of(flags):
    rows = [json.loads(line) for line in bench(f"{flags} -v 1 --format json").splitlines()]
    assert all(row["checked"] > 0 and row["wrong"] == 0 for row in rows)
    by_name = {row["name"]: row for row in rows}
    assert len(by_name) == len(rows)
    return by_name


def fnv1a(data):
    value = 0xCBF29CE484222325
    for byte in data:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{value:#018x}"


@pytest.fixture(scope="module")
def opencl():
    absent = json.loads(output_of(CLI, "devices", "--format", "json"))["absent"]
    if "opencl" in absent:
        leave_without("opencl", absent["opencl"])
    return "opencl:0"


@pytest.fixture
def numpy():
    return pytest.importorskip("numpy")


def test_the_default_engine_starts_with_its_known_answer():
    words = ["6627e8d5", "e169c58d", "bc57ac4c", "9b00dbd8"]
    assert hex_words("--engine Philox4x32-10 --seed 0 --count 16") == words
    assert raw("--count 16") == b"".join(bytes.fromhex(word)[::-1] for word in words)
    assert hex_words("--count 7") == ["6627e8d5", "69c58d"]


@pytest.mark.parametrize(("seed", "stream"), [(0, 0), (2**64 - 1, 2**63 + 5)])
def test_philox4x64_is_numpys(numpy, seed, stream):
    key = numpy.array([seed, stream], dtype="uint64")
    words = numpy.random.Philox(key=key).random_raw(300_000)
    flags = f"--engine philox4x64-10 --seed {seed} --stream {stream:#x}"
    assert raw(f"{flags} --count {words.nbytes}") == words.astype("<u8").tobytes()
    assert hex_words(f"{flags} --count 800") == [f"{word:016x}" for word in words[:100]]


def test_any_count_is_a_start_of_one_stream():
    whole = raw(f"--seed 10 --count {2 * MIB + 3}")
    assert len(whole) == 2 * MIB + 3
    for count in (0, 1, 6, MIB, MIB + 1):
        assert raw(f"--seed 010 --count {count}") == whole[:count]


def test_another_device_has_the_same_stream(opencl):
    flags = f"--engine threefry4x32-20 --seed 5 --stream 6 --count {MIB + 9}"
    assert raw(f"{flags} --device {opencl}") == raw(flags)


@pytest.mark.parametrize("flags", ["--raw", ""])
def test_a_closed_pipe_ends_the_stream_quietly(flags):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(stream_command(flags), **pipes) as process:
        assert len(process.stdout.read(3 * MIB)) == 3 * MIB
        process.stdout.close()
        assert (process.wait(20), process.stderr.read()) == (0, b"")


def test_a_pipe_that_does_not_block_gets_every_byte():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with subprocess.Popen(stream_command(f"--raw --count {MIB}"), stdout=writer):
        os.close(writer)
        with open(reader, "rb") as pipe:
            assert pipe.read() == raw(f"--count {MIB}")


def test_a_full_disk_and_a_terminal_are_errors():
    def error_from(output):
        command = stream_command("--raw --count 8")
        done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        return done.stderr

    with open("/dev/full", "wb") as full:
        assert "No space" in error_from(full)
    reader, terminal = pty.openpty()
    with open(reader), open(terminal):
        assert "terminal" in error_from(terminal)


@pytest.mark.parametrize(
    ("flags", "part"),
    [
        ("--seed -1", "--seed"),
        (f"--seed {2**64}", "--seed"),
        ("--seed 0x", "--seed"),
        ("--seed 0x-1", "--seed"),
        ("--seed ''", "--seed"),
        ("--stream 1.5", "--stream"),
        ("--count -4", "--count"),
        ("--count 1k", "--count"),
        ("--engine mt19937", "threefry4x32-20"),
        ("--device abacus", "abacus"),
    ],
)
def test_bad_stream_flags_are_named(flags, part):
    done = run(*stream_command(f"--count 4 {flags}"))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert part in done.stderr


def test_the_suite_is_right_on_the_cpu():
    rows = rows_of("--array_mib 0.125 --offset 2")
    lines = {row["line"] for row in rows.values()}
    assert lines == {"engines", "distributions", "constructors", "odd"}
    # 65536 values fit u16, but not i16.
    assert {"full i4x2", "arange u16", "arange e4m3", "normal c64", "triu c64"} <= set(rows)
    assert not {"eye i4x2", "arange i16", "integers other bool"} & set(rows)
    assert rows["tril u8"]["bytes"] == 256 * 256 + 256 * 257 // 2
    assert (rows["eye f32"]["offset"], rows["eye f32 odd size"]["offset"]) == (2, 3)


def test_a_checksum_covers_the_first_mib():
    row = rows_of("--array_mib 1.5 --match 'raw u32 philox4x32-7'")["raw u32 philox4x32-7"]
    assert row["checksum"] == fnv1a(raw(f"--engine philox4x32-7 --seed 1 --count {MIB}"))


def test_opencl_has_the_cpus_checksums(opencl):
    names = "normal f32 odd position,uniform f32 transposed,tril u8 odd size,linspace f16"
    flags = f"--array_mib 0.5 --match '{names}'"
    ours = {name: row["checksum"] for name, row in rows_of(flags).items()}
    theirs = rows_of(f"{flags} --device {opencl}")
    assert len(set(ours.values())) == 4
    assert {name: row["checksum"] for name, row in theirs.items()} == ours


def test_a_fill_can_be_found_wrong(tmp_path):
    devices = json.loads(output_of(CLI, "devices", "--format", "json"))["devices"]
    pocl = [one["id"] for one in devices if "pocl" in (one["driver"] + one["name"]).lower()]
    if not pocl:
        leave_without("opencl", "only PoCL takes build options from the environment")
    spoilt = {
        "POCL_EXTRA_BUILD_FLAGS": "-cl-single-precision-constant",
        "HEADRACE_KERNEL_CACHE": tmp_path,
    }
    flags = ["--match", "normal f64", "--array_mib", 0.1, "--device", pocl[0], "-v", 1]
    done = run(CLI, "bench", *QUICK, *flags, env=spoilt)
    assert (done.returncode, "wrong result" in done.stderr) == (1, True)


def test_formats_have_the_same_rows():
    flags = "--array_mib 0.01 --lines odd --match eye -v 1"
    rows = rows_of(flags)
    assert list(rows) == ["eye u8 odd size", "eye f32 odd size"]
    cells = list(csv.DictReader(io.StringIO(bench(f"{flags} --format csv"))))
    assert [list(row) for row in cells] == [list(row) for row in rows.values()]
    assert [" ".join(line.split()[1:5]) for line in bench(flags).splitlines()[2:]] == list(rows)


@pytest.mark.parametrize(
    ("flags", "part"),
    [
        ("--peer", "cuda device"),
        ("--lines map", "constructors"),
        ("--match nothing", "no row"),
        ("--min_mb 1e9", "no row"),
        ("-r s", "-r"),
        ("--offset -1", "--offset"),
        ("--format hipblas", "hipblas"),
        ("--array_mib 1e6", "not fit"),
    ],
)
def test_bad_suite_flags_are_named(flags, part):
    done = run(CLI, "bench", *QUICK, *flags.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert part in done.stderr


def test_targets_are_set_beside_their_figures(numpy, tmp_path):
    script, kept = SOURCE / "bench/random_targets.py", tmp_path / "rows"
    flags = ["--cpu", "--parts", "peers", "--array_mib", 0.25, "--flags=-i 1"]
    done = run(sys.executable, script, "--cli", CLI, "--rows", kept, *flags)
    assert "| Share of the roof | NumPy |" in done.stdout, done.stderr
    assert "times NumPy | at least 3 | not measured" not in done.stdout

    cpu = json.loads(kept.read_text().splitlines()[0]) | {"us": 10}
    cuda = cpu | {"device": "cuda:0", "threads": None, "curand_xorwow_us": 5, "roof_fraction": 0.9}
    opencl = cuda | {"device": "opencl:1", "us": 11, "checksum": "0x0"}
    torch = {"device": "cuda:0", "name": cpu["name"], "by": "PyTorch", "us": 20}
    kept.write_text("".join(f"{json.dumps(row)}\n" for row in (cpu, cuda, opencl, torch)))
    done = run(sys.executable, script, "--score", kept)
    assert done.returncode == 1
    for line in (
        "uniform f32, share of the roof | at least 0.85 | 0.9 |",
        "uniform f32, times cuRAND XORWOW | at least 1 | 0.5, MISSED |",
        "uniform f32, times PyTorch | at least 1 | 2 |",
        "rows with a target, time over cuda's | at most 1.15 | 1.1 |",
        "cpu, cuda:0, opencl:1, checksums of each | at most 1 | 2, MISSED |",
    ):
        assert line in done.stdout
