"""Each package, installed outside the checkout, works with the checkout out of reach."""

import os
import re
import shutil

from programs import BUILD, SOURCE, leave_without, output_of, run

HPMV = "(1,1)\n(1,2)\n"
HPMV_AND_SOLVE = """
import headrace as hr, numpy as np
a = hr.hermitian(hr.packed(np.array([2, 1 + 1j, 3]), 2))
print(a @ np.array([1, 1j]), hr.linalg.solve(hr.eye(2), hr.array([2.0, 3.0])))
"""
PRODUCT_IN_NUMPY = """
import numpy as np
print((np.ones((300, 300)) @ np.ones(300)).sum(), "blas_server" in open("/proc/self/maps").read())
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
    declared = set(
        re.findall(
            r"HEADRACE_API (?:[^(;{:]*(?:::[^(;{:]*)*\s)?([A-Za-z]\w+)(?:\(| \{| :)", headers
        )
    )
    listing = output_of("nm", "-DC", "--defined-only", BUILD / "lib/libheadrace.so")
    symbols = [line.split(maxsplit=2)[2] for line in listing.splitlines()]
    symbols.remove("HEADRACE_0.1")
    name = (
        r"(?:[a-z ]+ for )?headrace::(?:opencl::|runtime::|detail::|linalg::)?(\w+).*@@HEADRACE_0.1"
    )
    assert {re.sub(name, r"\1", symbol) for symbol in symbols} == declared


def python_of_build():
    cache = (BUILD / "CMakeCache.txt").read_text()
    return re.search(r"^Python_EXECUTABLE:\w+=(.*)", cache, re.MULTILINE)[1]


def install(folder, package):
    """Into a new environment, with only what the package depends on."""
    maker = python_of_build()
    output_of(maker, "-m", "venv", "--without-pip", folder)
    python = folder / "bin/python"
    output_of(maker, "-m", "pip", "--python", python, "install", "--no-compile", package)
    return python


def package_of(python):
    (package,) = python.parent.parent.glob("lib/python3.??/site-packages/headrace")
    return package


def check_python_package(python):
    example = re.search(r"```python\n(.*?)```", (SOURCE / "README.md").read_text(), re.DOTALL)[1]
    assert re.search(r"\d", away(python, "-c", example))
    assert away(python, "-c", HPMV_AND_SOLVE) == "[1.+1.j 1.+2.j] [2. 3.]\n"
    check_command(python.with_name("headrace"))
    package = package_of(python)
    assert (package / "py.typed").exists() and "class Map" in (package / "_core.pyi").read_text()

    for name in "hipblas", "cublas", "blas":
        dropin = away(python, "-m", "headrace.dropin", name).strip()
        assert not re.search(r"RPATH|RUNPATH|libstdc", output_of("readelf", "-d", dropin))
        (server,) = package.glob(f"lib/libheadrace_{name}_server.so.*")
        assert "not found" not in away("ldd", server)
    preloaded = {"LD_PRELOAD": dropin, "HEADRACE_SERVE": "all"}
    assert away(python, "-c", PRODUCT_IN_NUMPY, env=preloaded) == "90000.0 True\n"


def check_wheel(wheel, folder):
    assert "manylinux_2_" in wheel.name
    python = install(folder, wheel)
    check_python_package(python)
    package = package_of(python)
    listing = away("ldd", *package.glob("_core.*.so"), package / "bin/headrace")
    found = dict(re.findall(r"lib([\w+]+)\S* => (\S+)", listing))
    bundled = {name for name, path in found.items() if path.startswith(str(package))}
    assert bundled >= {"headrace", "hwy", "fmt", "gomp"}
    assert found.keys() - bundled <= {"c", "m", "dl", "rt", "pthread", "gcc_s", "stdc++"}
    licences = " ".join(path.name for path in package.parent.glob("headrace-*/licenses/*"))
    for name in "hwy", "fmt", "gomp", "nanobind", "cli11", "json", "yaml", "xxhash":
        assert name in licences


def leave_unless_full():
    if "HEADRACE_TEST_FULL" not in os.environ:
        leave_without("full", "it compiles everything again")


def test_pip_installs_the_wheel(tmp_path):
    check_wheel(made("*.whl", "wheel"), tmp_path)


def test_dev_makes_a_wheel_for_old_systems(tmp_path):
    leave_unless_full()
    wheel = SOURCE / output_of(SOURCE / "dev", "wheel", python_of_build()).strip()
    assert int(re.search(r"manylinux_2_(\d+)", wheel.name)[1]) <= 28
    check_wheel(wheel, tmp_path)


def test_pip_installs_from_a_git_url(tmp_path):
    leave_unless_full()
    check_python_package(install(tmp_path, f"git+file://{SOURCE}"))
