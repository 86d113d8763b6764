"""Manipulation, indexing, statistics and products, beside NumPy's."""

import copy
import pickle

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

CALLS = [
    "xp.broadcast_to(x[0], (5, 3, 4))",
    "xp.broadcast_arrays(x, x[0, :, :1])[1]",
    "xp.reshape(x.T, (4, -1))",
    "xp.reshape(x, (4, 6), order='F')",
    "xp.permute_dims(x, (2, 0, 1))",
    "xp.moveaxis(x, (0, -1), (1, 0))",
    "xp.expand_dims(x, (0, -1))",
    "xp.squeeze(x[:1, :, :1])",
    "xp.flip(x, (0, 2))",
    "xp.diagonal(x, 1, 1, 2)",
    "xp.diagonal(x, -1)",
    "xp.unstack(x, axis=1)[2]",
    "xp.concat([x, x[:, :1] * 0.5, x[:, :0]], axis=1)",
    "xp.concat([x.T, x[0]], axis=None)",
    "xp.stack([x, -x], axis=-1)",
    "xp.roll(x, 5)",
    "xp.roll(x, (1, -2), axis=(0, 2))[::-1, 1:, ::2] + 1",
    "xp.roll(x, 1, axis=1).sum(axis=1)",
    "xp.tile(x[0], (2, 1, 3))",
    "xp.repeat(x, 2, axis=1)",
    "xp.repeat(x, [0, 2, 1], axis=1)",
    "xp.repeat(x, 0)",
    "xp.pad(x, ((0, 0), (1, 2), (3, 0)), constant_values=7)",
    "xp.pad(x[0], 5, mode='reflect')",
    "xp.pad(x[0], (1, 9), mode='symmetric')",
    "xp.pad(x, 2, mode='edge')",
    "xp.pad(x[0, :1], 4, mode='wrap')",
    "xp.take(x[::-1], [[2, -1], [0, 0]], axis=1)",
    "xp.take(x, np.uint8([20]))",
    "xp.take_along_axis(x, xp.argmax(x, axis=1, keepdims=True), axis=1)",
    "xp.stack(xp.nonzero(x > 0))",
    "xp.diff(x, 2, axis=2, prepend=0)",
    "xp.diff(x > 0)",
    "x[x > 0]",
    "x[x > 99]",
    "x[:, x[0] > 0]",
    "x[x[:, 0, 0] > -99, 1:]",
    "x[[0, 1], :, [[1], [2]]]",
    "x[0, :, [1, 2]]",
    "x[None, ..., [3]]",
    "x[True]",
    "x[1, 2, 3]",
    "x[[]]",
    "xp.where(x > 0, x, 0.5)",
    "xp.clip(x, x[0], 3)",
    "xp.round(x * 1.26, 1)",
    "x.sum((0, 2), keepdims=True)",
    "xp.sum(x, dtype=xp.int8)",
    "xp.prod(x[:, :2], axis=1)",
    "x.mean(1) + x[:, :0].sum(1)",
    "x.var(0, ddof=1) + x.std()",
    "x.min(-1) - x.max(-1)",
    "x.T.argmin()",
    "xp.any(x > 5, axis=0) ^ xp.all(x, axis=0)",
    "xp.count_nonzero(x, axis=1)",
    "xp.cumulative_sum(x, axis=1, include_initial=True)",
    "xp.cumulative_prod(x[0, 0])",
    "x @ x[0].T",
    "x[0, 0] @ x.mT",
    "x[0, 0] @ x[1, 1]",
    "(x > 0) @ (x[0].T > 0)",
    "xp.vecdot(x * 1j, x[0], axis=-2)",
    "xp.tensordot(x, x.T, ([1, 2], [1, 0]))",
    "xp.tensordot(x[0], x[1], 0)",
    "xp.dot(x[0], x.mT)",
    "xp.dot(x[0, :, 0], x[0])",
    "xp.outer(x[0], x[1, 0])",
    "xp.copy(x.T)",
]


@pytest.mark.parametrize("call", CALLS)
def test_calls_agree_with_numpy(call):
    for dtype in "i8", "f4":
        host = np.random.default_rng(1).integers(-6, 9, (2, 3, 4)).astype(dtype)
        expected = np.asarray(eval(call, {"xp": np, "x": host, "np": np}))
        for x in hr.asarray(host), hr.asarray(host, copy=True) + 0:
            found = eval(call, {"xp": hr, "x": x, "np": np}).numpy()
            assert_allclose(found, expected, rtol=1e-6, strict=True)


def test_gathers_and_selections_on_a_device(device):
    host = np.random.default_rng(2).normal(size=(50, 41)).astype("f4")
    x = hr.asarray(host, device=device, copy=True)
    assert_array_equal(x[x > 0.5], host[host > 0.5])
    assert_array_equal(
        hr.take(x[::-1] + 1j, [3, -1], axis=1), np.take(host[::-1] + 1j, [3, -1], axis=1)
    )
    assert_array_equal(hr.roll(x, (1, 2), (0, 1)) - x, np.roll(host, (1, 2), (0, 1)) - host)


def test_masks_choose_what_is_assigned():
    for statement in [
        "x[x > 3] = 0",
        "x[x > 3] *= -1",
        "x[x[:, 0, 0] > 0] = x[0, 0]",
        "x[:, x[0] % 2 == 0] = xp.reshape(x[:, :, ::2], (2, 6)) + 1",
        "x[1, :, x[0, 0] > 1] = [[7], [8]]",
        "x[x < 0] = x[x < 0]",
    ]:
        host, own = np.arange(24).reshape(2, 3, 4), hr.arange(24, device="cpu").reshape(2, 3, 4)
        exec(statement, {"xp": np, "x": host})
        exec(statement, {"xp": hr, "x": own})
        assert_array_equal(own, host, statement)
    with pytest.raises(ValueError, match="the mask chooses 20 places, but the value has 2"):
        own[own > 3] = [1, 2]


def test_an_array_behaves_as_a_python_object():
    x = hr.asarray([[1.5, 2], [3, 4]], device="cpu")
    assert (str(x[0]), f"{x[0, 0]:.2f}", round(x[0, 0]), x.nbytes) == ("[1.5 2. ]", "1.50", 2, 32)
    assert [row.tolist() for row in x] == x.tolist() and [10, 11][x.argmin()] == 10
    with pytest.raises(TypeError, match="no length"):
        list(x[0, 0])
    for made in copy.copy(x), copy.deepcopy(x), x.copy(), x.astype(hr.float64):
        made += 1
    assert x[0, 0] == 1.5


@pytest.mark.parametrize("dtype", list(hr.DType))
def test_an_array_of_each_type_is_pickled(dtype):
    x = hr.random.Generator(1, device="cpu").integers((3, 2), high=2, dtype=dtype).T
    restored = pickle.loads(pickle.dumps(x))
    assert (restored.dtype, restored.tolist()) == (dtype, x.tolist())


def test_a_pickle_of_version_1_opens():
    stored = b"cheadrace._stored\nrestore_array\n"
    stored += b"(I1\nVint16\n(I1\nI2\ntVcuda:99\nC\x04\x01\x00\xfe\xfftR."
    x = pickle.loads(stored)
    assert (x.tolist(), x.dtype, x.device) == ([[1, -2]], hr.int16, "cpu")
    with pytest.raises(ValueError, match="version 2"):
        pickle.loads(stored.replace(b"(I1\nV", b"(I2\nV"))


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric", "wrap"])
@pytest.mark.parametrize("widths", [1, [(0, 2), (19, 0), (3, 69)], [(3, 0), (0, 0), (1, 1)]])
def test_a_large_array_is_padded_as_in_numpy(mode, widths):
    x = np.random.default_rng(1).random((3, 20, 70))
    padded = hr.pad(hr.array(x, device="cpu"), widths, mode)
    assert np.array_equal(padded.numpy(), np.pad(x, widths, mode))
