import csv
import io
import json
import re
import xml.etree.ElementTree as xml
from html.parser import HTMLParser

import pytest
from programs import CLI, SOURCE, output_of, run

BANNER = """Query device success: there are 1 devices
Device ID 0 : Card B ------------------------
with 17.2 GB memory, clock rate 1500MHz @ computing capability 9.0
maxGridDimX 2147483647, sharedMemPerBlock 65.5 KB, maxThreadsPerBlock 1024, warpSize 64
-------------------------------------------

"""
HEADER = "function,a_type,uplo,N,alpha,incx,beta,incy,hipblas-Gflops,hipblas-GB/s,hipblas-us,\n"
SMALL = "hpmv,f32_c,L,1000,'(1:0)',1,'(1:0)',1,197.728, 98.9383, 40.5,\n"
LARGE = "hpmv,f32_c,L,2000,'(1:0)',1,'(1:0)',1,200.1, 100.088, 160,\n"
LOG = BANNER + HEADER + SMALL + HEADER + LARGE
# The packed matrix, x, and y both ways: 8 * (n * (n + 1) / 2 + 3 * n) bytes.
LOG_ROWS = [
    ["hpmv f32_c", "uplo=L n=1000", "3.841 MiB", "40.5", "99.5"],
    ["hpmv f32_c", "uplo=L n=2000", "15.31 MiB", "160", "100"],
]


def own_rows(**changes):
    rows = [
        {"function": "hpmv", "precision": "f32_c", "device": "cuda:0", "uplo": "L", "n": n}
        | {"alpha": 1, "beta": 1, "bytes": 4 * n * (n + 7), "us": us, "roof_us": 0.9 * us}
        | {"peer": "cuBLAS", "peer_us": 7 * us, "device_name": "Card A"}
        | changes
        for n, us in [(1000, 4.05), (2000, 8)]
    ]
    kept = [{name: value for name, value in row.items() if value is not None} for row in rows]
    return "".join(json.dumps(row) + "\n" for row in kept)


def resaved(text, **dialect):
    out = io.StringIO()
    rows = [row + [""] * (12 - len(row)) for row in csv.reader(text.splitlines())]
    with_commas = [[re.sub(r"^ ?(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in rows]
    csv.writer(out, **dialect).writerows(with_commas)
    return out.getvalue()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.texts, self.lines, self.in_cell = html, set(), [], [], False
        self.feed(html)
        self.rows = [line for line in self.lines if line]

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.in_cell = tag == "td"
        if tag == "tr":
            self.lines.append([])

    def handle_endtag(self, tag):
        self.in_cell = False

    def handle_data(self, data):
        self.texts.append(data)
        if self.in_cell:
            self.lines[-1].append(data)


@pytest.fixture
def report(tmp_path):
    def make(files, *flags, status=0):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        done = run(CLI, "report", *files, *flags, cwd=tmp_path)
        assert done.returncode == status, done.stderr
        page = tmp_path / "report.html"
        return Page(page.read_text()) if status == 0 and page.exists() else done.stderr

    return make


def test_a_log_gets_true_bytes_and_its_banners_device(report):
    page = report({"log.csv": LOG})
    assert page.rows == LOG_ROWS
    assert {"Card B", "17.2 GB", "1500MHz", "n=1000: 99.5 GB/s"} <= set(page.texts)
    assert not re.search(r"src=|href=\"[^#]|url\(|@import", page.html)


@pytest.mark.parametrize(
    "text",
    [
        LOG.replace("\n", "\r\n"),
        LOG.replace("\n", "\n\n"),
        LOG.replace(",\n", "\n"),
        LOG.replace("hipblas-", "Hipblas "),
        LOG.encode("utf-8-sig"),
        LOG.encode("utf-16"),
        "Results of Tuesday\n" + BANNER + HEADER + SMALL + LARGE,
        BANNER + HEADER + SMALL + "\ufeff" + BANNER + HEADER + LARGE,
        LOG.replace("'(1:0)'", "(1,0)"),
        resaved(LOG, delimiter=";"),
        resaved(LOG, delimiter="\t"),
        resaved(LOG, quoting=csv.QUOTE_ALL),
    ],
    ids=range(12),
)
def test_a_resaved_log_gives_the_same_page(report, text):
    assert report({"log.csv": text}).html == report({"log.csv": LOG}).html


def test_json_may_be_indented_in_a_list(report):
    listed = json.dumps([json.loads(line) for line in own_rows().splitlines()], indent=2)
    assert report({"a.json": listed}).html == report({"a.json": own_rows()}).html


def test_routine_and_type_without_their_columns(report):
    log = "uplo,N,alpha,incx,beta,incy,rocblas-Gflops,rocblas-GB/s,us\nL,1000,1,1,1,1,9,98.9,40.5\n"
    assert report({"chpmv.csv": log}).rows == LOG_ROWS[:1]
    assert report({"a.csv": "./rocblas-bench -f hpmv -r c\n" + log}).rows == LOG_ROWS[:1]
    [row] = report({"cgemv.csv": log}).rows
    assert (row[0], row[-1]) == ("unnamed routine", "98.9 (its own)")


@pytest.mark.parametrize(
    ("function", "elements"), [("trmv", 75), ("tpmv", 75), ("trsv", 75), ("tpsv", 75), ("tbsv", 39)]
)
def test_a_triangles_size_may_be_under_m(report, function, elements):
    log = "function,a_type,uplo,Trans A,diag,M,K,lda,incx,hipblas-GB/s,hipblas-us,\n"
    [row] = report({"log": f"{log}{function},f32_r,U,T,N,10,1,10,1,1, 2,\n"}).rows
    assert ("transA=T diag=N n=10" in row[1], row[2]) == (True, f"{4 * elements} B")


def test_rows_that_differ_in_lda_are_not_repeats(report):
    rows = own_rows(function="hemv", lda=2000) + own_rows(function="hemv", lda=2048)
    labels = [text for text in report({"a.json": rows}).texts if text.startswith("Headrace ·")]
    assert {"Headrace · Card A · lda=2000", "Headrace · Card A · lda=2048"} <= set(labels)


def test_a_chart_has_literal_colours(report, tmp_path):
    report({"a.json": own_rows()}, "--svg", "charts")
    for chart in (tmp_path / "charts/hpmv-f32_c.svg", SOURCE / "docs/hpmv.svg"):
        style = xml.parse(chart).find("{*}style").text
        assert "var(" not in style and ".line.c0{stroke:#1668c7}" in style.split("@media")[0]


@pytest.mark.parametrize("lines", [1, 2], ids=["bars", "lines"])
def test_a_row_above_its_roof_is_marked_and_explained(report, lines):
    def page_of(**changes):
        return report({"a.json": "".join(own_rows(**changes).splitlines(True)[:lines])})

    page = page_of(roof_us=5, warm=True)
    causes = [row[-1] == "warm caches may hold its operands" for row in page.rows]
    assert causes == [True, False][:lines]
    assert page.html.count("<circle") == 2  # the row's, and the legend's
    assert "1 row beat the roof" in page.html and "Above the roof, which is" in page.html
    assert "Above the roof" not in page_of().html


def test_a_routine_that_headrace_lacks_needs_no_rate(report):
    page = report({"log": "function,a_type,M,N,hipblas-GB/s,hipblas-us,\ngemm,f32_r,8,8,-5, 20,\n"})
    assert page.rows == [["gemm f32_r", "m=8 n=8", "20.0"]] and "svg" not in page.tags


def test_files_share_a_chart_and_are_compared_by_time(report, tmp_path):
    report({"a.json": own_rows(), "log.csv": LOG}, "--svg", "charts")
    assert not (tmp_path / "report.html").exists()
    rates, gains = (
        set(xml.parse(tmp_path / f"charts/hpmv-f32_c{end}.svg").getroot().itertext())
        for end in ["", "-speedup"]
    )
    assert {"Headrace · Card A", "cuBLAS · Card A", "Roof · Card A", "n=1000: 995 GB/s"} <= rates
    assert "hipblas log · Card B · log.csv" in rates
    assert {"n=1000: 7.00\u00d7", "n=1000: 10.0\u00d7", "n=2000: 20.0\u00d7"} <= gains


def test_a_label_has_its_file_if_another_has_the_same_work(report):
    page = report({"before": own_rows(), "after": own_rows()})
    assert {"cuBLAS · Card A · before", "cuBLAS · Card A · after"} <= set(page.texts)
    assert page.texts.count("Card A") == 1
    page = report({"before": own_rows(), "after": own_rows(function="hemv")})
    assert {text for text in page.texts if text.startswith("cuBLAS ·")} == {"cuBLAS · Card A"}


def test_rows_without_a_device_name(report):
    old = own_rows(device_name=None)
    assert "Headrace · cuda:0 · a.json" in report({"a.json": old}).texts
    listing = json.dumps({"devices": [{"id": "cuda:0", "name": "Card C", "memory_bytes": 2**33}]})
    assert {"Headrace · Card C", "8 GiB"} <= set(report({"a.json": old, "d": listing}).texts)
    assert "Headrace · Card A" in report({"a.json": own_rows(), "d": listing}).texts


def test_a_wrong_result_is_marked(report):
    page = report({"a.json": own_rows(error=1, tolerance=1e-6)})
    assert [row[-1] for row in page.rows] == ["wrong", "wrong"]


@pytest.mark.parametrize(
    "flags",
    [
        "-f gbmv -r z -m 40 -n 30,50 --kl 2 --ku 3 --transposeA T --beta 2 --log_function_name",
        "-f map --expr y=max(x,0) --in x=f32:64 --out y=f32:64",
        "--suite random --match eye --array_mib 1",
    ],
)
def test_every_format_of_bench_is_read(report, flags):
    def bench(form):
        quick = ["--device", "cpu", "--warm", "-i", "1", "-j", "0", "--format", form]
        return output_of(CLI, "bench", *flags.split(), *quick, env={"OMP_NUM_THREADS": 1})

    def work_and_bytes(page):
        return [(row[0], next(cell for cell in row if cell.endswith("B"))) for row in page.rows]

    rows = bench("json")
    name = json.loads(rows.splitlines()[0])["device_name"]
    expected = work_and_bytes(report({"rows": rows}))
    assert len(expected) == len(rows.splitlines())
    page = report({"rows": bench("csv")})
    assert work_and_bytes(page) == expected and name.strip() in page.texts
    if "gbmv" in flags:
        assert work_and_bytes(report({"rows": bench("hipblas")})) == expected
    message = report({"rows": bench("table")}, status=1)
    assert "rows:1: this is the table format" in message and "json, csv or hipblas" in message


def test_names_stay_text(report, tmp_path):
    name = '../<script>"&\x01'
    rows = own_rows(function=name, precision=name, device_name=name, peer=name)
    log = LOG.encode().replace(b"Card B", b"<img> \xff")
    page = report(
        {"<u>.json": rows, "log": log}, "--title", name, "--svg", "charts", "-o", "report.html"
    )
    assert not page.tags & {"script", "img", "u"}
    assert {'../<script>"&\ufffd', "<img> \ufffd"} <= set(page.texts)
    charts = sorted((tmp_path / "charts").iterdir())
    names = ["hpmv-f32_c.svg", "script-script-speedup.svg", "script-script.svg"]
    assert [chart.name for chart in charts] == names
    for chart in charts:
        assert not any(node.tag.endswith(("script", "img")) for node in xml.parse(chart).iter())


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "bad: the file is empty"),
        (b"PK\x03\x04\0", "bad:1: not text"),
        ("a,b\n1,2\n", "bad:1: no header"),
        (HEADER, "bad: the file has no results"),
        (SMALL + HEADER, "bad:1: a row comes before its header"),
        (LOG.replace("40.5", "fast"), "bad:8: hipblas_us is 'fast'"),
        (LOG.replace("40.5", "0"), "bad:8: hipblas_us is 0, which is out of range"),
        (LOG.replace("40.5", "40,5"), "bad:8: 12 cells under a header of 11"),
        (LOG.replace("2000", "1e30"), "bad:10: n is 1e30"),
        (LOG.replace("L,2000", '"L,2000'), "bad:10: a quote is not closed"),
        (LOG[:-3], "bad:10: the last figure may be cut short"),
        ("function;a_type;N;us\ndot;s;8;1.234\n", "bad:2: us is '1.234', whose mark may be"),
        ("function;a_type;N;us\ndot;s;8.000;1.5\n", "bad:2: n is '8.000', whose mark may be"),
        (own_rows()[:-9], "bad:2: the object that starts here is cut short"),
        (own_rows(gb_per_s=1), "bad:1: gb_per_s is 1, but bytes and us give 995"),
    ],
    ids=range(15),
)
def test_a_bad_file_is_named_and_nothing_is_written(report, tmp_path, text, message):
    assert message in report({"good": LOG, "bad": text}, "--svg", "c", "-o", "p.html", status=1)
    assert {path.name for path in tmp_path.iterdir()} == {"good", "bad"}


def test_a_file_over_the_limit(tmp_path):
    with open(tmp_path / "large", "wb") as file:
        file.truncate((64 << 20) + 1)
    assert "large: over the limit of 64 MiB" in run(CLI, "report", "large", cwd=tmp_path).stderr


@pytest.mark.parametrize("output", ["log.csv", "link", "absent/page.html", "."])
def test_a_refused_output_changes_nothing(report, tmp_path, output):
    (tmp_path / "link").symlink_to("log.csv")
    assert output in report({"log.csv": LOG}, "--svg", "new/charts", "-o", output, status=1)
    assert {path.name for path in tmp_path.iterdir()} == {"log.csv", "link"}
    assert (tmp_path / "log.csv").read_text() == LOG
