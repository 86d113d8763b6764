"""bench/every_function.py, whose rows are also checked against NumPy and C++ here."""

import importlib
import sys

import headrace as hr
import pytest
from programs import BUILD, SOURCE, output_of


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(SOURCE / "bench")
    return importlib.import_module("every_function")


def test_every_row_runs_and_agrees_with_numpy():
    script, program = SOURCE / "bench/every_function.py", BUILD / "bin/bench_functions"
    printed = output_of(sys.executable, script, "--sizes", 1000, "--program", program)
    assert "cpp: 0 rows" not in printed


def test_every_public_function_has_a_row(bench):
    assert bench.names_without_a_row() == [], "add them to bench/every_function.txt and .cpp"


def test_a_new_function_is_missed(bench, monkeypatch):
    monkeypatch.setattr(hr, "brand_new", lambda: 0, raising=False)
    monkeypatch.setattr(hr, "__all__", [*hr.__all__, "brand_new"])
    assert "headrace.brand_new" in bench.names_without_a_row()


@pytest.mark.parametrize(
    ("own", "condition"), [("x * 1.01", ""), ("x[1:]", ""), ("x / 0 * 0", ""), ("x", "all(r > 1)")]
)
def test_a_wrong_result_is_refused(bench, own, condition):
    row = bench.Row(own, "x", "x", condition, True)
    with pytest.raises(ArithmeticError):
        timings = [bench.measure(library, "cpu", 1000, row) for library in ("headrace", "numpy")]
        bench.figures_of(row, *timings, None)
