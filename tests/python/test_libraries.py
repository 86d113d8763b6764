"""Other libraries' own code, unmodified, on Headrace's arrays."""

import os
import sys
from pathlib import Path

from programs import SOURCE, output_of, run


def test_scipy_and_scikit_learn_agree_with_numpys_arrays_and_stay_on_the_device(device):
    env = {
        "SCIPY_ARRAY_API": 1,
        "HEADRACE_DEVICE": device.id,
        "PYTHONPATH": os.pathsep.join([str(SOURCE / "bench"), *sys.path]),
    }
    cases = Path(__file__).with_name("library_cases.py")
    assert output_of(sys.executable, cases, device.id, env=env) == ""


def test_the_benchmark_checks_and_times_each_call():
    flags = "--device cpu --rows 256 --calls stats.describe GaussianMixture"
    done = run(sys.executable, SOURCE / "bench/library_targets.py", *flags.split())
    assert done.stderr == ""
    assert done.stdout.count("\n| `") == 2
