"""HEADRACE_TEST_REQUIRE turns skips into failures, in both frameworks."""

import shutil
import sys

import pytest
from programs import BUILD, SOURCE, run


@pytest.mark.parametrize(
    ("test", "required", "passes"),
    [
        ("WithNoNeed", "", True),
        ("WithNoNeed", "every-test", False),
        ("WithANeed", "every-test", True),
        ("WithANeed", "abacus", False),
    ],
)
def test_googletest(test, required, passes):
    done = run(
        BUILD / "bin/headrace_tests",
        "--gtest_also_run_disabled_tests",
        f"--gtest_filter=DISABLED_Skips.{test}",
        env={"HEADRACE_TEST_REQUIRE": required, "OCL_ICD_VENDORS": "none"},
    )
    assert (done.returncode == 0) == passes
    # ctest takes a run that prints this as skipped, whatever its status.
    assert ("[  SKIPPED ]" in done.stdout) == passes


@pytest.mark.parametrize(
    ("text", "required", "passes"),
    [
        ("def test(): pytest.skip('why')", "", True),
        ("def test(): pytest.skip('why')", "every-test", False),
        ("@pytest.mark.skipif(True, reason='why')\ndef test(): pass", "every-test", False),
        ("pytest.importorskip('abacus')", "every-test", False),
        ("def test(): programs.leave_without('abacus', 'why')", "every-test", True),
        ("def test(): programs.import_or_leave('abacus')", "abacus", False),
    ],
)
def test_pytest(tmp_path, text, required, passes):
    for name in "conftest.py", "programs.py", "pytest.ini":
        shutil.copy(SOURCE / "tests" / name, tmp_path)
    (tmp_path / "test_it.py").write_text(f"import programs, pytest\n{text}\n")
    done = run(sys.executable, "-m", "pytest", tmp_path, env={"HEADRACE_TEST_REQUIRE": required})
    assert (done.returncode == 0) == passes, done.stdout
    assert ("1 skipped" in done.stdout) == passes
