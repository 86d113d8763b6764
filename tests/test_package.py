from programs import BUILD, SOURCE, output_of


def test_installed_package_builds_the_example(tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    output_of("cmake", "--install", BUILD, "--prefix", prefix)
    output_of(
        "cmake", "-GNinja", "-S", SOURCE / "examples", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    output_of("cmake", "--build", build)
    assert output_of(build / "example_hpmv") == "(1,1)\n(1,2)\n"
    assert output_of(prefix / "bin/headrace", "--version").count(".") == 2
    for name in "blas", "cublas", "hipblas":
        (dropin,) = prefix.rglob(f"libheadrace_{name}.so")
        assert f"libheadrace.so.0.1 => {dropin.parent}" in output_of("ldd", dropin)
