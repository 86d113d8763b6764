"""`import headrace as np` gives NumPy's answers."""

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from numpy_programs import PROGRAMS
from programs import leave_without


def assert_same(found, expected, place):
    if isinstance(expected, list | tuple):
        assert isinstance(found, list) == isinstance(expected, list), place
        for k, (one, other) in enumerate(zip(found, expected, strict=True)):
            assert_same(one, other, f"{place}[{k}]")
    elif not isinstance(expected, np.ndarray | np.generic):
        assert (type(found), found) == (type(expected), expected), place
    elif expected.dtype.kind in "fc":
        tolerance = 1e4 * np.finfo(expected.dtype).eps if expected.real.itemsize == 8 else 1e-6
        assert_allclose(
            np.asarray(found), expected, tolerance, tolerance, err_msg=place, strict=True
        )
    else:
        assert_array_equal(np.asarray(found), expected, place, strict=True)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_gives_numpys_results(program, device):
    if not device.supports(hr.float64):
        leave_without("f64", f"{device} has no f64")
    with hr.Queue(device):
        for k, (found, expected) in enumerate(zip(program(hr), program(np), strict=True)):
            assert_same(found, expected, f"result {k}")
