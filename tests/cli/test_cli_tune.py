import json
import signal
import subprocess
import time

import pytest
from programs import CLI, output_of, run

TUNE = [CLI, "tune", "--device", "cpu"]
ONE_CELL = ["-f", "constant-fill", "-r", "s", "--size", "small"]
UNKNOWN_ENTRY = {
    "family": "of-a-later-release",
    "type": "f32",
    "size": "small",
    "settings": {"knob": 3},
    "cache": "default",
    "speedup": 1.5,
}


def cpu_of(env):
    return json.loads(output_of(CLI, "devices", "--format", "json", env=env))["devices"][-1]


def cells_of(path):
    entries = json.loads(path.read_text())["entries"]
    return [(entry["family"], entry["type"], entry["size"]) for entry in entries]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    env = {"HEADRACE_TUNING": "", "XDG_CONFIG_HOME": "", "HOME": home}
    output = output_of(*TUNE, *ONE_CELL, env=env)
    (path,) = (home / ".config/headrace/tuning").iterdir()
    assert output.endswith(f"Saved in {path}\n")
    return env, path


def test_the_library_reads_what_was_saved(tuned):
    env, path = tuned
    assert cells_of(path) == [("constant-fill", "f32", "small")]
    assert cpu_of(env)["tuning_files"] == [str(path)]
    assert cpu_of(env | {"HEADRACE_TUNING": "none"})["tuning_files"] == []


def test_a_killed_run_keeps_its_cells_and_all_earlier_ones(tuned, tmp_path):
    path = tmp_path / "cpu.json"
    earlier = json.loads(tuned[1].read_text())
    earlier["entries"].append(UNKNOWN_ENTRY)
    path.write_text(json.dumps(earlier))
    flags = ["-f", "constant-fill", "--size", "small", "--budget", "1000", "-o", path]
    with subprocess.Popen([*TUNE, *flags], stdout=subprocess.DEVNULL) as process:
        while len(cells_of(path)) == 2 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    # It goes on with a cell that the file lacks.
    assert ("constant-fill", "f16", "small") in cells_of(path)
    entries = json.loads(path.read_text())["entries"]
    assert all(entry in entries for entry in earlier["entries"])


def test_a_run_that_is_killed_while_it_writes_leaves_the_file_whole(tuned, tmp_path):
    path = tmp_path / "cpu.json"
    before = tuned[1].read_text()
    path.write_text(before)
    killed = run("prlimit", "--fsize=100", "--core=0", *TUNE, *ONE_CELL, "-o", path)
    assert killed.returncode == -signal.SIGXFSZ
    assert path.read_text() == before
    cpu = cpu_of({"HEADRACE_TUNING": tmp_path})
    assert (cpu["tuning_files"], cpu["tuning_ignored"]) == ([str(path)], [])


def test_an_audit_times_only_entries_that_differ_and_changes_nothing(tuned, tmp_path):
    file = json.loads(tuned[1].read_text())
    built_in = {"family": "map", "type": "f32", "size": "small", "settings": {}}
    file["entries"] = [built_in, built_in | {"type": "u8", "cache": "streaming"}]
    path = tmp_path / "cpu.json"
    path.write_text(json.dumps(file))
    done = run(*TUNE, "--audit", env={"HEADRACE_TUNING": path})
    (row,) = [line.split() for line in done.stdout.splitlines() if line.startswith("map")]
    assert (row[:3], row[-1]) == (["map", "u8", "small"], "cache=streaming")
    assert done.returncode == {"faster": 0, "same": 0, "slower": 1}[row[-2]]
    assert json.loads(path.read_text()) == file


def test_a_spent_budget_is_told(tmp_path):
    output = output_of(*TUNE, "--budget", "1e-9", "-o", tmp_path)
    assert "51 cell(s) not begun" in output and "needs a larger --budget" in output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:-9], "not valid JSON"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "format version 2"),
        (lambda text: text.replace('"device": "', '"device": "Other '), 'is for cpu "Other'),
    ],
)
def test_a_file_that_it_cannot_add_to_is_left_alone(tuned, tmp_path, change, cause):
    path = tmp_path / "cpu.json"
    text = change(tuned[1].read_text())
    path.write_text(text)
    done = run(*TUNE, *ONE_CELL, "-o", path)
    assert done.returncode == 1 and cause in done.stderr
    assert path.read_text() == text


def test_bench_and_devices_name_a_damaged_file(tmp_path):
    path = tmp_path / "cut.json"
    path.write_text("{")
    env = {"HEADRACE_TUNING": tmp_path}
    done = run(CLI, "bench", "--device", "cpu", "-f", "spmv", "--warm", "-v", "1", env=env)
    assert done.returncode == 0
    assert f"warning: ignored {path}: it is not valid JSON" in done.stderr
    assert f"ignored       {path}" in output_of(CLI, "devices", env=env)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--budget 0", "--budget"),
        ("--budget nan", "--budget"),
        ("-f fft", "neither a BLAS routine nor one of mirrored-product"),
        ("-f tpsv", "tpsv has nothing to tune"),
        ("-f scan", "nothing that can be tuned on cpu"),
        ("-r i7", '"i7" is not'),
        ("--size huge", '"huge" is not small'),
        ("-o /dev/null", "/dev/null"),
        ("", "name a file with -o"),
    ],
)
def test_bad_flags_are_refused_before_any_work(flags, cause):
    done = run(*TUNE, *flags.split(), env={"HEADRACE_TUNING": "none"})
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
