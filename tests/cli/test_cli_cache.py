import json

import pytest
from programs import CLI, output_of, run

POLICIES = ["default", "streaming", "bypass-l1", "write-through", "keep"]
QUICK = ["bench", "--device", "cpu", "--warm", "-i", "2", "-v", "1"]
ROWS = {
    "blas": ["-f", "tpsv", "-n", "200"],
    "tensor": ["-f", "map", "--expr", "y = x + 1", "--in", "x=f32:9000", "--out", "y=f32:9000"],
    "random": ["--suite", "random", "--lines", "odd", "--match", "tril f32", "--array_mib", "0.1"],
}


def rows_of(*flags, **options):
    output = output_of(CLI, *QUICK, *flags, "--format", "json", **options)
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("kind", ROWS)
def test_all_sets_each_policy_beside_the_default(kind):
    rows = rows_of(*ROWS[kind], "--cache", "all")
    assert [row["cache"] for row in rows] == POLICIES
    for row in rows:
        ratio, limit = row["cache_speedup"], 1 + row["cache_noise"]
        assert limit >= 1.01
        verdict = "faster" if ratio > limit else "slower" if ratio < 1 / limit else "same"
        assert row["cache_verdict"] == verdict
    table = output_of(CLI, *QUICK, *ROWS[kind], "--cache", "all").splitlines()
    assert table[1].endswith("over default  noise")
    assert all(f" {policy} " in line for policy, line in zip(POLICIES, table[2:], strict=True))


def test_the_flag_overrides_the_environment():
    env = {"HEADRACE_CACHE_POLICY": "keep"}
    assert rows_of(*ROWS["blas"])[0]["cache"] == "default"
    assert rows_of(*ROWS["blas"], env=env)[0]["cache"] == "keep"
    (row,) = rows_of(*ROWS["blas"], "--cache", "bypass_l1", env=env)
    assert row["cache"] == "bypass-l1" and "cache_verdict" not in row


@pytest.mark.parametrize(
    ("flags", "env", "cause"),
    [
        (["--cache", "fast"], {}, 'cache policy "fast" is not'),
        (["--cache", "all", "--format", "hipblas"], {}, "--cache all needs columns"),
        ([], {"HEADRACE_CACHE_POLICY": "all"}, 'HEADRACE_CACHE_POLICY: cache policy "all"'),
    ],
)
def test_a_bad_policy_is_refused(flags, env, cause):
    done = run(CLI, *QUICK, *ROWS["blas"], *flags, env=env)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


def test_devices_say_what_each_policy_becomes():
    devices = json.loads(output_of(CLI, "devices", "--format", "json"))["devices"]
    assert all(list(device["cache_policies"]) == POLICIES for device in devices)
    assert devices[-1]["cache_policies"]["bypass-l1"] == {
        "loads": "prefetch to L2 in maps",
        "stores": None,
    }
    idle = sum(
        not any(effect.values()) for one in devices for effect in one["cache_policies"].values()
    )
    assert output_of(CLI, "devices").count("does nothing on this device") == idle
