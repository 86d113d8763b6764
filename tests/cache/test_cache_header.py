"""headrace/cache.hpp alone, in each compiler."""

import platform
import re
import shutil

import pytest
from programs import CLI, SOURCE, leave_without, output_of, run

COPIES = SOURCE / "tests/cache/copies.cu"
POLICIES = ["default", "streaming", "bypass-l1", "write-through", "keep"]


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    alone = tmp_path_factory.mktemp("include")
    (alone / "headrace").mkdir()
    shutil.copy(SOURCE / "include/headrace/cache.hpp", alone / "headrace")
    return lambda policy: ["-std=c++17", "-O2", f"-I{alone}", f"-DHEADRACE_CACHE_POLICY={policy}"]


@pytest.fixture
def clang():
    if not shutil.which("clang-19"):
        leave_without("llvm", "Clang 19 is not installed")
    return ["clang-19", "-Wall", "-Wextra", "-Werror", "-S", "-o", "-"]


@pytest.fixture
def nvcc():
    if not shutil.which("nvcc"):
        leave_without("nvcc", "nvcc is not installed")
    return ["nvcc", "-Werror", "all-warnings"]


@pytest.mark.parametrize(
    ("policy", "loads", "stores"),
    [
        ("streaming", "cs", "cs"),
        ("bypass_l1", "cg", "cg"),
        ("write-through", "", "wt"),
        ("keep", "L1::evict_last", "L1::evict_last"),
    ],
)
def test_cuda(nvcc, flags, tmp_path, policy, loads, stores):
    output_of(*nvcc, *flags(policy), "-ptx", COPIES, "-o", tmp_path / "ptx")
    ptx = (tmp_path / "ptx").read_text()
    for operation, hint in ("ld", loads), ("st", stores):
        hints = re.findall(rf"{operation}\.global(?:\.(cs|cg|wt|L1::evict_last))?", ptx)
        assert set(hints) == {hint}
    assert f"st.global.{stores}.v4.b32" in ptx
    assert ".local" not in ptx


@pytest.mark.parametrize(
    ("target", "policy", "loads", "stores"),
    [
        ("gfx90a", "default", "", ""),
        ("gfx90a", "streaming", "glc slc", "glc slc"),
        ("gfx90a", "bypass-l1", "glc", ""),
        ("gfx942", "streaming", "nt", "nt"),
        ("gfx942", "bypass-l1", "sc1", ""),
        ("gfx942", "write-through", "", "sc0 sc1"),
        ("gfx1201", "streaming", "th:TH_LOAD_NT", "th:TH_STORE_NT"),
        ("gfx1201", "write-through", "", "scope:SCOPE_SYS"),
    ],
)
def test_hip(clang, flags, target, policy, loads, stores):
    hip = ["-xhip", "--cuda-device-only", "-nogpulib", "-nogpuinc", f"--offload-arch={target}"]
    assembly = output_of(*clang, *hip, *flags(policy), COPIES)
    for operation, expected in ("load", loads), ("store", stores):
        lines = re.findall(rf"global_{operation}.*", assembly)
        bits = r"\b(?:glc|slc|dlc|sc0|sc1|nt|th:\w+|scope:\w+)\b"
        assert {" ".join(re.findall(bits, line)) for line in lines} == {expected}


@pytest.mark.parametrize("policy", ["default", "streaming"])
def test_sycl_device_code(clang, flags, policy):
    sycl = ["-xc++", "--target=spir64", "-Xclang", "-fsycl-is-device", "-emit-llvm"]
    code = output_of(*clang, *sycl, *flags(policy), COPIES)
    assert bool(re.search(r"load <4 x i32>.*!nontemporal", code)) == (policy == "streaming")
    assert bool(re.search(r"store <4 x i32>.*!nontemporal", code)) == (policy == "streaming")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86 instructions")
@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("default", set()),
        ("streaming", {"prefetchnta", "movnti"}),
        ("bypass-l1", {"prefetcht1"}),
        ("write-through", {"movnti"}),
        ("keep", set()),
    ],
)
def test_host(flags, policy, expected):
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
    assembly = output_of("g++", *strict, "-xc++", "-S", "-o", "-", *flags(policy), COPIES)
    assert set(re.findall(r"prefetch\w+|movnti", assembly)) == expected


def test_an_unknown_policy_stops_the_build(flags):
    done = run("g++", "-xc++", "-fsyntax-only", *flags("bypass"), COPIES)
    assert "HEADRACE_CACHE_POLICY must be default, streaming" in done.stderr


def test_the_example_compiles_beside_the_librarys_headers(nvcc, tmp_path):
    library = ["-std=c++20", f"-I{SOURCE}/include", "-include", "headrace/headrace.hpp"]
    example = [SOURCE / "examples/l1_matters.cu", "-DHEADRACE_CACHE_POLICY=bypass-l1"]
    output_of(*nvcc, *library, *example, "-c", "-keep", cwd=tmp_path)
    assert "ld.global.cg.v4.b32" in (tmp_path / "l1_matters.ptx").read_text()


@pytest.mark.parametrize("policy", POLICIES)
def test_copies_on_a_gpu(nvcc, flags, tmp_path, policy):
    if '"cuda:0"' not in output_of(CLI, "devices", "--format", "json"):
        leave_without("cuda", "there is no CUDA device")
    output_of(*nvcc, *flags(policy), "-arch=native", COPIES, "-o", tmp_path / "copies")
    output_of(tmp_path / "copies")
