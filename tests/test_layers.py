"""The check of #include that `./dev lint` runs."""

import sys

import pytest
from programs import SOURCE, run

HEADERS = ["src/core/a.hpp", "src/ops/a.hpp", "src/gpu/a.hpp", "src/tuning/a.hpp", "tests/a.hpp"]


@pytest.mark.parametrize(
    ("source", "included", "fault"),
    [
        ("src/array/b.cpp", '"core/a.hpp"', None),
        ("src/ops/fill/b.cpp", '"ops/a.hpp"', None),
        ("src/core/b.cpp", "<vector>", None),
        ("cli/tune/b.cpp", '"tuning/a.hpp"', None),
        ("src/core/b.cpp", '"ops/a.hpp"', "src/core/b.cpp:1: src/core includes src/ops/a.hpp"),
        ("src/core/b.cpp", "<ops/a.hpp>", "src/core includes src/ops/a.hpp"),
        ("src/core/b.cpp", '"../ops/a.hpp"', "src/core includes src/ops/a.hpp"),
        ("src/cpu/b.cpp", '"gpu/a.hpp"', "src/cpu includes src/gpu/a.hpp"),
        ("src/gpu/driver/b.cpp", '"gpu/a.hpp"', "src/gpu/driver includes src/gpu/a.hpp"),
        ("cli/b.cpp", '"tuning/a.hpp"', "cli includes src/tuning/a.hpp"),
        ("dropin/b.cpp", '"core/a.hpp"', "dropin includes src/core/a.hpp"),
        ("python/native/b.cpp", '"core/a.hpp"', "python/native includes src/core/a.hpp"),
        ("src/ops/b.cpp", '"tests/a.hpp"', "src/ops includes tests/a.hpp"),
        ("src/ops/b.cpp", '"ops/gone.hpp"', "ops/gone.hpp is not a file of the project"),
        ("src/new/b.cpp", "<vector>", "src/new/b.cpp: is in no layer"),
    ],
)
def test_includes_must_point_down(tmp_path, source, included, fault):
    for name, text in (dict.fromkeys(HEADERS, "") | {source: f"#include {included}\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    done = run(sys.executable, SOURCE / ".ci/check_layers.py", tmp_path)
    if fault:
        assert done.returncode == 1
        assert fault in done.stderr
    else:
        assert (done.returncode, done.stderr) == (0, "")
