"""A back end that cannot work says why, and the others still do."""

import json

import pytest
from dropins import build_fake_driver
from programs import CLI, leave_without, output_of, run


def why_absent(backend, env):
    reason = json.loads(output_of(CLI, "devices", "--format", "json", env=env))["absent"][backend]
    product = CLI, "bench", "-f", "spmv", "-n", 9, "-v", 1, "--warm", "--device"
    refused = run(*product, backend, env=env)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1) and reason in refused.stderr
    assert "spmv" in output_of(*product, "cpu", env=env)
    return reason


@pytest.mark.parametrize(
    ("backend", "library"), [("cuda", "libcuda.so.1"), ("opencl", "libOpenCL.so.1")]
)
def test_a_driver_that_does_not_load(backend, library, tmp_path):
    (tmp_path / library).touch()
    assert why_absent(backend, {"LD_LIBRARY_PATH": tmp_path}).startswith(f"cannot load {library}")


def test_a_driver_with_no_nvrtc(tmp_path):
    build_fake_driver(tmp_path / "libcuda.so.1")
    for major in 12, 13:
        (tmp_path / f"libnvrtc.so.{major}").touch()
    env = {"LD_LIBRARY_PATH": tmp_path, "CUDA_HOME": tmp_path, "HEADRACE_NVRTC_PATH": ""}
    assert "the driver needs NVRTC" in why_absent("cuda", env)


def test_no_opencl_platform(tmp_path):
    assert why_absent("opencl", {"OCL_ICD_VENDORS": tmp_path}) == "no OpenCL platform is installed"


def test_an_opencl_platform_with_no_device():
    reason = why_absent("opencl", {"OCL_ICD_VENDORS": "rusticl.icd", "RUSTICL_ENABLE": ""})
    if reason == "no OpenCL platform is installed":
        leave_without("rusticl", "Mesa's OpenCL driver is not installed")
    assert reason == "no OpenCL platform has a device (1 installed)"
