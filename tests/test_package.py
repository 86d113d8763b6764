"""Each package, installed outside the checkout, runs hpmv with the checkout out of reach."""

import os
import re
import shutil

from programs import BUILD, SOURCE, leave_without, output_of, run

HPMV = "(1,1)\n(1,2)\n"
HPMV_IN_PYTHON = """
import headrace as hr, numpy as np
a = hr.hermitian(hr.packed(np.array([2, 1 + 1j, 3]), 2))
print((a @ np.array([1, 1j])).numpy())
"""


def away(*command, **options):
    """Runs where the checkout and the build are empty folders."""
    hide = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
    if run("unshare", "-rm", "true").returncode != 0:
        leave_without("namespaces", "this user cannot make a mount namespace")
    env = {"HEADRACE_DEVICE": "cpu", "PYTHONPATH": ""}
    hidden = "unshare", "-rm", "sh", "-c", hide, "sh", BUILD, SOURCE
    return output_of(*hidden, *command, cwd="/", env=env | options.pop("env", {}), **options)


def made(pattern, need):
    found = list(BUILD.glob(f"dist/{pattern}"))
    if not found:
        leave_without(need, f"./dev has made no {pattern}")
    return found[0]


def check_command(command):
    assert away(command, "--version").count(".") == 2
    assert "hpmv" in away(
        command, "bench", "-f", "hpmv", "-r", "c", "-n", "50", "-v", "1", "-i", "1", "--warm"
    )


def test_cmake_finds_an_install(tmp_path):
    prefix, source, build = tmp_path / "prefix", tmp_path / "examples", tmp_path / "build"
    output_of("cmake", "--install", BUILD, "--prefix", prefix)
    shutil.copytree(SOURCE / "examples", source)
    away(
        "cmake",
        "-GNinja",
        "-S",
        source,
        "-B",
        build,
        f"-DCMAKE_PREFIX_PATH={prefix}",
        "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON",
    )
    away("cmake", "--build", build, "--target", "example_hpmv")
    assert away(build / "example_hpmv") == HPMV
    check_command(prefix / "bin/headrace")
    for name in "blas", "cublas", "hipblas":
        (dropin,) = prefix.rglob(f"libheadrace_{name}_server.so.*")
        assert f"libheadrace.so.0.1 => {dropin.parent}" in away("ldd", dropin)


def test_pkg_config_finds_the_deb(tmp_path):
    deb = made("*.deb", "deb")
    assert re.search("libfmt.*libgomp.*libhwy", output_of("dpkg-deb", "--field", deb, "Depends"))
    output_of("dpkg-deb", "--extract", deb, tmp_path)
    source = shutil.copy(SOURCE / "examples/hpmv.cpp", tmp_path)
    (settings,) = tmp_path.rglob("headrace.pc")
    env = {"PKG_CONFIG_PATH": settings.parent, "LD_LIBRARY_PATH": settings.parent.parent}
    flags = away("pkg-config", "--cflags", "--libs", "headrace", env=env).split()
    away("c++", "-std=c++20", source, *flags, "-o", tmp_path / "hpmv")
    assert away(tmp_path / "hpmv", env=env) == HPMV
    check_command(tmp_path / "usr/bin/headrace")


def test_library_exports_only_what_its_headers_declare():
    headers = "".join(path.read_text() for path in (SOURCE / "include/headrace").glob("*.hpp"))
    declared = set(re.findall(r"HEADRACE_API (?:[^(;{]*\s)?([A-Za-z]\w+)(?:\(| \{| :)", headers))
    listing = output_of("nm", "-DC", "--defined-only", BUILD / "lib/libheadrace.so")
    symbols = [line.split(maxsplit=2)[2] for line in listing.splitlines()]
    symbols.remove("HEADRACE_0.1")
    name = r"(?:[a-z ]+ for )?headrace::(?:opencl::|runtime::|detail::)?(\w+).*@@HEADRACE_0.1"
    assert {re.sub(name, r"\1", symbol) for symbol in symbols} == declared


def python_environment(folder):
    """It sees the packages of the Python that the wheel was made for, NumPy among them."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    python = re.search(r"^Python_EXECUTABLE:\w+=(.*)", cache, re.MULTILINE)[1]
    output_of(python, "-m", "venv", "--system-site-packages", "--without-pip", folder)
    return folder / "bin/python"


def check_python_package(python):
    assert away(python, "-c", HPMV_IN_PYTHON) == "[1.+1.j 1.+2.j]\n"
    check_command(python.with_name("headrace"))
    (package,) = python.parent.parent.glob("lib/python3.??/site-packages/headrace")
    assert (package / "py.typed").exists() and "class Map" in (package / "_core.pyi").read_text()
    libraries = away("ldd", *package.glob("_core.*.so"), package / "bin/headrace")
    found = re.findall(r"lib(?:hwy|fmt|headrace)\.\S+ => (\S+)", libraries)
    assert len(found) == 5 and all(path.startswith(str(package)) for path in found)


def test_pip_installs_the_wheel(tmp_path):
    wheel = made("*.whl", "wheel")
    python = python_environment(tmp_path)
    output_of(python, "-m", "pip", "install", "--no-index", wheel)
    check_python_package(python)


def test_pip_installs_from_a_git_url(tmp_path):
    if "HEADRACE_TEST_FULL" not in os.environ:
        leave_without("full", "it compiles everything again")
    output_of("python3", "-m", "venv", tmp_path)
    output_of(tmp_path / "bin/pip", "install", f"git+file://{SOURCE}")
    check_python_package(tmp_path / "bin/python")
