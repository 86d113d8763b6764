"""bench/array_targets.py, whose programs are also checked against NumPy here."""

import importlib
import sys

import headrace as hr
import pytest
from programs import SOURCE, run


def test_every_program_runs_and_agrees_with_numpy():
    flags = "--device cpu --scale 200 --processes 1 --peers numpy --lengths 197"
    done = run(sys.executable, SOURCE / "bench/array_targets.py", *flags.split())
    assert done.stderr == ""
    assert "failed" not in done.stdout
    for row in "seismic_wave | 4", "render_volume | 1", "layer_norm, bfloat16, 197":
        assert f"\n| {row} | " in done.stdout


@pytest.mark.parametrize("fault", [lambda x: x * 1.01, lambda x: x * float("nan"), lambda x: x[:1]])
def test_a_wrong_result_is_not_timed(fault, monkeypatch):
    monkeypatch.syspath_prepend(SOURCE / "bench")
    targets = importlib.import_module("array_targets")
    case = targets.Case(
        lambda np, x: (fault(x) if np is hr else x,), (targets.array_programs.Input((5, 3)),)
    )
    with pytest.raises(ArithmeticError, match="relative error"):
        targets.first_run("headrace", "cpu", case)
