"""NumPy's own functions on our arrays, the Array API's protocols, and what runs on the host."""

import collections
import pickle

import headrace as hr
import numpy as np
import pytest
import scipy.sparse
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

HOST = np.float32([[3, 1, 2], [0.5, 7, -1]])


@pytest.fixture
def x(device):
    return hr.array(HOST, device=device)


@pytest.fixture
def no_host(monkeypatch):
    monkeypatch.setattr(hr._host, "run", lambda *a, **k: pytest.fail(f"{a[0]} ran on the host"))


def test_numpys_functions_stay_on_the_device(x, no_host):
    for call in [
        np.exp,
        np.absolute,
        lambda a: np.sum(a, axis=0, keepdims=True),
        lambda a: np.concatenate([a, HOST], 1),
        lambda a: np.where(a > 1, a, 0),
        lambda a: np.linalg.norm(a, axis=1),
        lambda a: np.maximum.reduce(a),
        lambda a: np.add.accumulate(a, 1),
        lambda a: np.subtract.outer(a[0], HOST[1]),
        lambda a: HOST * a - np.float32(2) / a,
        lambda a: np.float32(1) < a,
        lambda a: HOST.T @ a,
        np.zeros_like,
    ]:
        found = call(x)
        assert type(found) is hr.Array and found.device == x.device
        assert_allclose(found.numpy(), call(HOST), rtol=1e-6, strict=True)


def test_a_numpy_array_is_updated_in_place(x):
    same = total = HOST.copy()
    total += x
    assert total is same and np.multiply(total, 2, out=x) is x
    assert_array_equal(x, 4 * HOST)


def test_a_function_that_we_lack_runs_on_the_host(x):
    for call in [
        np.sort,
        np.i0,
        scipy.special.erf,
        lambda a: np.add(a, 1, casting="unsafe"),
        lambda a: np.max(a * 1j, axis=0),
        lambda a: np.block([[a], [a]]),
        lambda a: np.linalg.multi_dot(collections.deque([a, a.T])) + a[0, 0],
    ]:
        found = call(x)
        assert type(found) is hr.Array and found.device == x.device
        assert_allclose(found.numpy(), call(HOST), rtol=1e-6, strict=True)
    with pytest.raises(AttributeError, match="no_such_function"):
        hr.no_such_function(x)


def test_writes_on_the_host_are_kept_or_refused(x):
    host = HOST.copy()
    for a in x, host:
        np.copyto(a[0, 1:], a[0, :2])
        np.fill_diagonal(a.T, 9)
        np.add.at(a, ([1, 1], [0, 0]), 1)
        np.heaviside(a[0, :2], 0, a[1, 1:])
        a[[0, 1], [2, 0]] *= 2
        a[0].sort()
    assert_array_equal(x, host)
    if x.device == "cpu":
        np.rollaxis(x, 1)[2, 0] = 5
        assert x[0, 2] == 5 and np.shares_memory(x, x[1])
        return
    with pytest.raises(ValueError, match="read-only"):
        np.rollaxis(x, 1)[2, 0] = 5
    with pytest.raises(NotImplementedError, match="cannot see the memory"):
        np.shares_memory(x, x)


def test_a_write_is_kept_in_a_type_that_numpy_lacks():
    x = hr.asarray([3, 1, 2], hr.bfloat16, device="cpu")
    x.sort()
    assert x.tolist() == [1, 2, 3]


def test_a_part_of_a_complex_array_takes_no_write_that_would_be_lost():
    z = hr.asarray([1j], device="cpu")
    for part in z.real, z.imag, hr.real(z), hr.imag(z):
        with pytest.raises(ValueError, match="read-only"):
            part[0] = 1


def test_vectors_are_convolved_as_in_numpy(device):
    signal = np.float32([1, -2, 4, 8, 0, 3])
    for taps in signal[:1], signal[:4], signal[:3].astype("i2"), np.arange(9, dtype="f4"):
        for mode in "full", "same", "valid":
            found = hr.convolve(hr.array(signal, device=device), taps, mode)
            assert_array_equal(found.numpy(), np.convolve(signal, taps, mode), strict=True)
    with pytest.raises(ValueError, match="vectors take only a mode"):
        hr.convolve(signal, signal, stride=2)


def test_the_array_apis_namespace(x):
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2025.12") is hr
    with pytest.raises(ValueError, match="api_version"):
        x.__array_namespace__(api_version="2020.10")
    info = hr.__array_namespace_info__()
    assert info.capabilities()["max dimensions"] == 8 and x.device in info.devices()
    with hr.Queue(x.device):
        assert info.default_device() == x.device
        assert info.default_dtypes()["real floating"] is hr.zeros(1).dtype
    assert list(info.dtypes(kind=("bool", "complex floating"), device="cpu")) == [
        "bool",
        "complex64",
        "complex128",
    ]


def test_limits_and_kinds_of_the_types_that_numpy_lacks():
    for dtype in hr.bfloat16, hr.tensorfloat32, hr.float8_e4m3fn, hr.float8_e5m2:
        info = hr.finfo(dtype)
        exact = [info.max, info.min, 1 + info.eps, info.tiny * (1 + info.eps)]
        assert hr.asarray(exact, dtype, device="cpu").tolist() == exact
        between = [1 + info.eps / 2, info.tiny * (1 + info.eps / 2), info.max * (1 + info.eps)]
        assert not hr.equal(hr.asarray(between, dtype, device="cpu").numpy(), between).any()
        assert hr.isdtype(dtype, "real floating") and hr.issubdtype(dtype, hr.floating)
        assert hr.can_cast(dtype, hr.float32) and not hr.can_cast(hr.float32, dtype)


def test_functions_are_pickled_by_name():
    assert pickle.loads(pickle.dumps(hr.add)) is hr.add
    assert pickle.loads(pickle.dumps(hr.median))([1, 2, 6]) == 2


def test_an_object_with_its_own_meaning_for_a_function_keeps_it():
    class Column:
        """Like pandas's, it has __array__ too."""

        def __array__(self, dtype=None, copy=None):
            return np.array([1, np.nan])

        def __array_ufunc__(self, ufunc, method, *inputs, **options):
            return ufunc.__name__

        def mean(self, **options):
            return 1

        def cumsum(self, **options):
            return "cumsum"

    x = Column()
    assert [hr.log(x), hr.maximum(2, x), hr.mean(x), hr.cumsum(x)] == [
        "log",
        "maximum",
        1,
        "cumsum",
    ]
    assert_array_equal(hr.asarray(x, device="cpu"), [1, np.nan])


def test_scipys_sparse_matrices_multiply_an_array():
    assert (scipy.sparse.csr_array(HOST) @ hr.array(HOST[0], device="cpu")).tolist() == [14, 6.5]
