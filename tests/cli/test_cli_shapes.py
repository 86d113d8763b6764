import csv
import io
import json
import statistics

import pytest
from programs import CLI, output_of, run

LINES = ["map", "permute", "fold", "scan", "row", "sort", "product", "fill", "pool", "level2"]
SUITE = [CLI, "bench", "--suite", "shapes", "--device", "cpu", "--warm", "-i", "1", "-j", "0"]
SMALL = [*SUITE, "--array_mib", "0.05"]


def rows_of(*flags):
    return [json.loads(line) for line in output_of(*SMALL, "--format", "json", *flags).splitlines()]


def test_every_line_is_drawn_and_checked():
    rows = rows_of("--seed", "3", "--count", "300")
    assert [row["line"] for row in rows] == LINES * 30
    assert all(row["error"] <= row["tolerance"] for row in rows)
    assert {"softmax", "layer_norm", "sort", "argsort", "matmul"} <= {r["function"] for r in rows}
    assert any(row["error"] > 0 for row in rows if row["line"] == "row")


def test_a_row_depends_on_the_seed_and_its_number_alone():
    names = [row["name"] for row in rows_of("--seed", "5", "--count", "20")]
    assert [row["name"] for row in rows_of("--seed", "5", "--match", "#0017")] == [names[17]]
    assert [row["name"] for row in rows_of("--seed", "5", "--count", "20", "--lines", "fold")] == [
        names[2],
        names[12],
    ]
    assert not set(names) & {row["name"] for row in rows_of("--seed", "6", "--count", "20")}


def test_the_summary_has_the_figures_of_the_rows(tmp_path):
    result = run(*SMALL, "--count", "40", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    summary = {line.split()[0]: line for line in result.stderr.splitlines() if line[:1].strip()}
    for line in [*LINES, "all"]:
        own = sorted(
            (float(r["roof_fraction"]), r["name"]) for r in rows if line in (r["line"], "all")
        )
        shares = [share for share, _ in own]
        figures = [statistics.median(shares), shares[len(own) // 10], shares[0]]
        assert summary[line].split(maxsplit=5)[1:] == [
            str(len(own)),
            *(f"{figure:.2f}" for figure in figures),
            own[0][1],
        ]

    (tmp_path / "rows.csv").write_text(result.stdout)
    output_of(CLI, "report", tmp_path / "rows.csv", "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "40 checked, 0 wrong" in page
    assert all(f"Shapes suite: {line}" in page for line in LINES)


def test_the_smallest_arrays_can_be_drawn():
    assert "all        100" in output_of(*SUITE, "--array_mib", "0.01", "--count", "100")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--peer"], "are not for the shapes suite"),
        (["--lines", "band"], "is not one of map, permute"),
        (["--count", "0"], "--count"),
        (["--suite", "tensor", "--seed", "1"], "are for --suite shapes"),
    ],
)
def test_bad_flags_are_named(flags, message):
    result = run(*SMALL, *flags)
    assert result.returncode == 1
    assert message in result.stderr
