import operator

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_array_equal

OPERATORS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
ARRAYS = [
    np.array([False, True, True]),
    np.uint8([0, 1, 255]),
    np.int64([-1, 16777217, 2**63 - 1]),
    np.uint64([2**64 - 1, 16777217, 2**63]),
    np.float16([0.1, 1, np.nan]),
    np.float32([0.1, 16777216, -np.inf]),
    np.float64([0.1, 16777217, 255]),
]
NUMBERS = [True, 1, -1, 256, 2**63, 2**70, 0.1, 16777217.0, np.float32(0.1), np.int64(256)]


@pytest.mark.parametrize("compare", OPERATORS)
def test_arrays_compare_as_numpys_do(compare):
    for a in ARRAYS:
        for b in [*ARRAYS, *NUMBERS, [0, 1, 255]]:
            if a.dtype == bool and isinstance(b, int) and b >= 2**63:
                continue  # NumPy refuses it
            with np.errstate(over="ignore"):
                expected = compare(a, b)
            assert_array_equal(compare(hr.asarray(a), b), expected, f"{a!r}, {b!r}", strict=True)


def test_results_compare_by_value(device):
    x = hr.arange(3.0, dtype=hr.float32, device=device)
    assert (bool(hr.sum(x) == 3), bool(hr.sum(x) != 3), bool(operator.lt(2, hr.sum(x)))) == (
        1,
        0,
        1,
    )
    assert 2.0 in x and 2.5 not in x and "2" not in x
    assert (x == np.float32([0, 2, 2])).numpy().tolist() == [True, False, True]
    assert (x == None) is False  # noqa: E711
    with pytest.raises(ValueError, match="3 elements"):
        bool(x == 1)
    with pytest.raises(TypeError, match="unhashable"):
        hash(x)


def test_types_equal_other_libraries_names_for_them():
    dtype = hr.ones(1, device="cpu").dtype
    for name in np.float64, np.dtype("f8"), "float64", float, hr.float64:
        assert (dtype == name, dtype != name) == (True, False)
    assert np.dtype("f8") == dtype
    for name in np.float32, hr.float32, None, "nonsense", 1:
        assert (dtype == name, dtype != name) == (False, True)
    assert {hr.float64: 1}[dtype] == 1


def test_other_objects_compare_by_what_they_are():
    queue = hr.Queue("cpu")
    with queue:
        assert hr.Queue.current() == queue != hr.Queue("cpu")
    assert hr.Device("cpu") == "cpu:0" and hr.Device("cpu") != "cuda"
    assert hr.random.Generator(1) == hr.random.Generator(1) != hr.random.Generator(1, position=1)
    with pytest.raises(TypeError, match="matrices do not compare"):
        assert hr.dense(np.eye(2)) == hr.dense(np.eye(2))
