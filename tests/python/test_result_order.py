"""A result keeps its input's order in memory, so that computing it transposes nothing."""

import itertools

import headrace as hr
import numpy as np
import pytest

VALUES = np.arange(120.0).reshape(2, 3, 4, 5) % 7
ORDERS = list(itertools.permutations(range(4)))[::5]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("name", ["sum", "max", "var"])
def test_a_fold_is_laid_out_as_numpys(name, order):
    x = hr.array(VALUES, device="cpu").transpose(order)
    for axis, keepdims in itertools.product([0, 2, (1, 3)], [False, True]):
        found = getattr(hr, name)(x, axis=axis, keepdims=keepdims).numpy()
        right = getattr(np, name)(VALUES.transpose(order), axis=axis, keepdims=keepdims)
        np.testing.assert_allclose(found, right)
        assert found.squeeze().strides == right.squeeze().strides


@pytest.mark.parametrize("order", ORDERS)
def test_a_maps_result_follows_the_first_array_of_its_shape(order):
    x = VALUES.transpose(order)
    repeated = np.broadcast_to(x[:1], x.shape)
    found = hr.Map("y = a + b + c;")(a=x[0], b=repeated, c=x).numpy()
    np.testing.assert_array_equal(found, x[0] + repeated + x)
    assert found.strides == x.strides
