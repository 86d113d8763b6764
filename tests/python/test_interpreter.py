"""A GPU interprets small work on arrays. Each run is a process, whose compilations are counted."""

import json
import sys

import headrace as hr
import interpreted_cases
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from programs import CLI, leave_without, output_of

FORMS_OF_INTERPRETER = 2

on_gpus = pytest.mark.parametrize("device", ["cuda", "hip", "opencl"], indirect=True)


def results_of(group, device, scope, folder, **env):
    """The results, and how many kernels they needed."""
    cache, path = folder / f"{scope} kernels", folder / f"{scope}.npz"
    env |= {"HEADRACE_INTERPRET": scope, "HEADRACE_KERNEL_CACHE": cache}
    output_of(sys.executable, interpreted_cases.__file__, group, device, path, env=env)
    with np.load(path) as results:
        return dict(results), len(list(cache.iterdir()))


def bits_of(array):
    """No promise is made of which NaN a result is."""
    if array.dtype.kind not in "fc":
        return array
    parts = np.ascontiguousarray(array).view(array.real.dtype)
    return np.where(np.isnan(parts), np.nan, parts).astype(parts.dtype).view(f"u{parts.itemsize}")


@on_gpus
def test_a_map_has_the_bits_of_its_compiled_kernel(device, tmp_path):
    interpreted, few = results_of("maps", device.id, "all", tmp_path)
    compiled, many = results_of("maps", device.id, "none", tmp_path)
    assert few == FORMS_OF_INTERPRETER < many
    assert interpreted.keys() == compiled.keys()
    for name, wanted in compiled.items():
        assert_array_equal(bits_of(interpreted[name]), bits_of(wanted), name, strict=True)


def assert_layouts_agree(device, folder, **env):
    found, kernels = results_of("layouts", device, "all", folder, **env)
    assert kernels == 1
    for name, wanted in interpreted_cases.layouts(np, np.array):
        assert_allclose(found[name], wanted, 1e-6 if name == "variance" else 0, err_msg=name)
        assert (found[name].shape, found[name].dtype) == (wanted.shape, wanted.dtype)


@on_gpus
def test_strides_addresses_and_folds_agree_with_numpy(device, tmp_path):
    assert_layouts_agree(device.id, tmp_path)


def require_driver(need, name, env):
    devices = json.loads(output_of(CLI, "devices", "--format", "json", env=env))["devices"]
    if name not in devices[0]["name"]:
        leave_without(need, f"the OpenCL driver of {name} is not installed")


def test_a_device_with_no_fp64_interprets(tmp_path):
    env = {"OCL_ICD_VENDORS": "rusticl.icd", "RUSTICL_ENABLE": "llvmpipe"}
    require_driver("rusticl", "llvmpipe", env)
    assert_layouts_agree("opencl", tmp_path, **env)


def test_oclgrind_finds_no_race_in_the_interpreter(tmp_path):
    env = {"OCL_ICD_VENDORS": "/usr/lib/oclgrind/liboclgrind-rt-icd.so"}
    require_driver("oclgrind", "Oclgrind", env)
    log = tmp_path / "log"
    assert_layouts_agree("opencl", tmp_path, OCLGRIND_DATA_RACES=1, OCLGRIND_LOG=log, **env)
    assert log.read_text() == ""


@on_gpus
def test_small_formulas_share_one_kernel_by_default(device, tmp_path):
    found, kernels = results_of("formulas", device.id, "", tmp_path)
    assert kernels == 1
    for name, wanted in interpreted_cases.formulas(hr.Device("cpu")):
        assert_allclose(found[name], wanted, 1e-5, err_msg=name)


@on_gpus
def test_an_unknown_scope_is_refused(device, monkeypatch):
    x = hr.asarray(np.ones(3, "f4"), device=device, copy=True)
    monkeypatch.setenv("HEADRACE_INTERPRET", "yes")
    with pytest.raises(ValueError, match="not one of none, small and all"), hr.Queue(device):
        hr.evaluate(x + 1)
