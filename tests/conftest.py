"""With `every-test` in HEADRACE_TEST_REQUIRE, a test or a module may be skipped only by
leave_without(). support/skips.cpp has the same rule."""

import pytest
from programs import is_required


def fail_if_skipped(report):
    if not report.skipped or hasattr(report, "wasxfail") or not is_required("every-test"):
        return
    reason = report.longrepr[2]
    if "[needs " not in reason:
        report.outcome = "failed"
        report.longrepr = (
            f"{reason}\nevery-test is required: run this test, or name its need with leave_without"
        )


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())
