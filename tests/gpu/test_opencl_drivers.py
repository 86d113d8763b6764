"""The kernels under OpenCL drivers that have to be chosen when a process starts."""

import json
import os
import re
from pathlib import Path

from programs import BUILD, CLI, leave_without, output_of

SUITE = BUILD / "bin/headrace_tests"


def run_suite(pattern, env):
    if not os.environ.get("HEADRACE_TEST_FULL"):
        env = env | {"HEADRACE_TEST_BRIEF": 1}
    output = output_of(SUITE, f"--gtest_filter={pattern}", env=env)
    assert re.search(r"OK \] Matvec\.\w+/opencl_0_wave64", output), output
    return output


def first_device(env):
    return json.loads(output_of(CLI, "devices", "--format", "json", env=env))["devices"][0]


def test_oclgrind_finds_no_race_and_no_stray_access(tmp_path):
    # As a driver: the oclgrind command preloads itself, which a program that uses dlopen escapes.
    log = tmp_path / "log"
    env = {
        "OCL_ICD_VENDORS": "/usr/lib/oclgrind/liboclgrind-rt-icd.so",
        "OCLGRIND_DATA_RACES": 1,
        "OCLGRIND_CHECK_API": 1,
        "OCLGRIND_LOG": log,
    }
    if "Oclgrind" not in first_device(env)["name"]:
        leave_without("oclgrind", "Oclgrind is not installed")
    run_suite("*.Small*/opencl_0:*Edges*/opencl_0*", env)
    # Its findings do not change the exit status.
    assert log.read_text() == ""


def test_shuffles_and_unified_shared_memory(tmp_path):
    vendors = Path(os.environ.get("HEADRACE_TEST_SUB_GROUP_ICD", "none"))
    if not vendors.is_dir():
        leave_without("sub-groups", "no OpenCL driver with sub-groups is installed")
    output = run_suite(
        "Solves.Small*/opencl_0:*Edges*/opencl_0*:BorrowedOpenCl.Pointers*",
        env={"OCL_ICD_VENDORS": vendors, "HEADRACE_KERNEL_CACHE": tmp_path},
    )
    assert "OK ] BorrowedOpenCl.Pointers" in output
    assert any(b"shuffle" in entry.read_bytes() for entry in tmp_path.iterdir())


def test_device_with_no_fp64():
    env = {"OCL_ICD_VENDORS": "rusticl.icd", "RUSTICL_ENABLE": "llvmpipe"}
    first = first_device(env)
    if "llvmpipe" not in first["name"] or "f64" in first["types"]:
        leave_without("rusticl", "Mesa's OpenCL driver, with no fp64, is not installed")
    run_suite("*.Small*/opencl_0:*Edges*/opencl_0*:*BadArguments*/opencl_0", env=env)
