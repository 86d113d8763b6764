import json
import os
import signal
import subprocess
import time

import pytest
from programs import CLI, leave_without, output_of, run


def check(folder, *flags, **options):
    path = folder / "check.json"
    done = run(CLI, "check", "-o", path, *flags, **options)
    record = json.loads(path.read_text())
    return done, record, {case["name"]: case for case in record["cases"]}


def driver_that(folder, action):
    """The environment of an OpenCL loader that does this as it is opened."""
    source = f"""#include <cstdio>
                 #include <cstdlib>
                 #include <unistd.h>
                 __attribute__((constructor)) static void start() {{ {action} }}"""
    output_of(
        "g++", "-shared", "-fPIC", "-xc++", "-", "-o", folder / "libOpenCL.so.1", input=source
    )
    return {"LD_LIBRARY_PATH": folder}


def test_every_case_passes_on_the_cpu(tmp_path):
    done, record, cases = check(tmp_path, "--device", "cpu")
    assert done.returncode == 0, done.stdout + done.stderr
    assert (record["format"], record["format_version"]) == ("headrace-check", 1)
    assert record["status"] == "finished" and record["device"]["id"] == "cpu"
    assert {case["outcome"] for case in cases.values()} == {"passed"}
    assert len(cases) > 30 and all(case["rows"] > 0 for case in list(cases.values())[1:])


def test_a_case_that_the_device_cannot_run_is_skipped(tmp_path):
    if '"opencl:0"' not in output_of(CLI, "devices", "--format", "json"):
        leave_without("opencl", "there is no OpenCL device")
    done, _, cases = check(tmp_path, "--device", "opencl", "--match", "pointer,reduce-columns")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [case["outcome"] for case in cases.values()] == ["passed", "passed", "skipped"]


def test_a_frozen_driver_is_named_and_not_waited_for(tmp_path):
    env = driver_that(tmp_path, "for (;;) pause();")
    done, record, cases = check(tmp_path, "--device", "opencl:0", "--case_seconds", "0.2", env=env)
    assert done.returncode == 1 and "3 in a row froze" in done.stderr
    assert record["status"] == "stopped"
    assert [case["outcome"] for case in cases.values()][:4] == ["frozen"] * 3 + ["not_run"]


def test_a_crash_keeps_its_last_words_but_no_home_folder(tmp_path):
    env = driver_that(tmp_path, 'fprintf(stderr, "no %s/x", getenv("HOME")); abort();')
    env["HOME"] = tmp_path / "someone"
    done, _, cases = check(tmp_path, "--device", "opencl:0", "--match", "pool", env=env)
    assert done.returncode == 1 and "failed in devices, pool-tiled" in done.stderr
    assert cases["pool-tiled"]["outcome"] == "crashed"
    assert cases["pool-tiled"]["message"] == "no ~/x"


def test_an_interrupted_check_leaves_its_file(tmp_path):
    env = os.environ | driver_that(tmp_path, "for (;;) pause();")
    path = tmp_path / "check.json"
    with subprocess.Popen([CLI, "check", "-o", path], env=env, stdout=subprocess.PIPE) as process:
        while not path.exists() and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert json.loads(path.read_text())["status"] == "interrupted"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--match fft", '"fft" is in none of'),
        ("--device gpu", '"gpu" is not known'),
        ("--case_seconds 0", "--case_seconds"),
        ("-o absent/check.json", "cannot write absent/check.json"),
    ],
)
def test_bad_flags_are_refused_before_any_work(tmp_path, flags, cause):
    done = run(CLI, "check", *flags.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
    assert list(tmp_path.iterdir()) == []
