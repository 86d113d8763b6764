import re
import runpy
import shutil

import headrace as hr
import numpy as np
import pytest
from programs import BUILD, SOURCE, leave_without, output_of


def figure(name, *arguments, device):
    output = output_of(BUILD / f"bin/example_{name}", *arguments, env={"HEADRACE_DEVICE": device})
    return float(re.fullmatch(r"largest \w+ (\S+) in \S+ ms\n", output)[1])


def test_lanczos_finds_the_largest_eigenvalue(device):
    dense = np.zeros((100, 100), complex)
    hr.random.Generator(1).uniform_matrix(hr.hermitian(hr.dense(dense, lower=True)), low=-1, high=1)
    expected = np.linalg.eigvalsh(dense)[-1]
    assert figure("lanczos", 100, 70, device=device) == pytest.approx(expected, rel=1e-9)


def test_least_squares_learns_its_weights():
    assert figure("least_squares", 20, 8, 4, device="cpu") > 0.5
    assert figure("least_squares", 20, 8, 80, device="cpu") < 2e-3


def test_softmax_attends_to_earlier_places(device):
    output = output_of(BUILD / "bin/example_softmax", env={"HEADRACE_DEVICE": device})
    weights = np.tril(np.exp([[1, 2, 3], [3, 2, 1], [0, 0, 0]]))
    expected = weights / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.loadtxt(output.splitlines()), expected, atol=1e-6)


def test_same_data():
    assert output_of(BUILD / "bin/example_same_data") == "".join(
        f"{device}: identical\n" for device in hr.devices()
    )


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_conjugate_gradients_agree_with_one_device(ranks):
    program, n = BUILD / "bin/example_conjugate_gradients", 300
    if not (shutil.which("mpirun") and program.exists()):
        leave_without("mpi", "MPI is not installed")
    generator = hr.random.Generator(7, device="cpu")
    lower = generator.positive_definite(
        hr.symmetric(hr.dense(np.zeros((n, n)), lower=True))
    ).elements.numpy()
    expected = np.linalg.solve(lower + np.tril(lower, -1).T, generator.uniform(n).numpy())
    local = [
        "--oversubscribe",
        "--allow-run-as-root",
        "--mca",
        "btl",
        "self,vader",
        "--mca",
        "pml",
        "ob1",
    ]
    output = output_of(
        "mpirun", *local, "-n", ranks, program, n, env={"OMP_NUM_THREADS": 1}, timeout=120
    )
    np.testing.assert_allclose([float(line) for line in output.split()], expected, atol=1e-11)


def test_normalisation_is_pytorchs(capsys):
    pytest.importorskip("torch").manual_seed(1)
    runpy.run_path(str(SOURCE / "examples/normalise.py"), run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) < 1e-5
