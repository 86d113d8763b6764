import gc
import pickle
import weakref

import headrace as hr
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal


def test_constructors_on_a_device(device):
    eye = hr.eye(3, 4, k=1, dtype=hr.float32, order="F", device=device.id)
    assert (eye.shape, eye.strides, eye.dtype, eye.device) == ((3, 4), (4, 12), hr.float32, device)
    assert_array_equal(eye.numpy(), np.eye(3, 4, k=1, dtype=np.float32), strict=True)
    assert_array_equal(hr.linspace(0, 1, 5, device=device), [0, 0.25, 0.5, 0.75, 1])
    assert_array_equal(hr.arange(0, 1, 0.25, device=device), [0, 0.25, 0.5, 0.75])
    assert_array_equal(hr.diag(eye, k=1), [1, 1, 1])
    assert_array_equal(np.from_dlpack(eye, device="cpu"), eye.numpy())


def test_to_device_copies_only_from_another_device(device):
    host = np.arange(12, dtype=np.float32).reshape(3, 4)[::-1, ::2]
    moved = hr.asarray(host).to_device(device)
    assert moved.device == device
    assert_array_equal(moved.to_device("cpu").numpy(), host, strict=True)
    moved.to_device(device)[0, 0] = -1
    assert moved[0, 0].item() == -1
    assert host[0, 0] == (-1 if device.backend == "cpu" else 8)


def test_constructors_set_a_given_array():
    out = np.zeros((3, 3))
    hr.arange(3, out=out[0])
    hr.linspace(4, 6, 3, out=out[1, ::-1])
    hr.eye(1, 3, k=2, out=out[2:])
    hr.triu(out, out=out)
    assert_array_equal(out, [[0, 1, 2], [0, 5, 4], [0, 0, 1]])
    assert_array_equal(hr.diag(out[0], k=-1), np.diag(out[0], -1))
    assert not hr.eye(2, k=2**70, device="cpu").numpy().any()
    with pytest.raises(ValueError, match=r"out has shape \(3, 3\)"):
        hr.eye(2, out=out)


@given(arrays.basic_indices((3, 4, 5), allow_newaxis=True))
def test_indexing_is_numpys(key):
    x = np.arange(60).reshape(3, 4, 5)
    own = hr.asarray(x, copy=True)
    assert_array_equal(own[key], x[key], strict=True)
    own[key] = x[key] = -1
    assert_array_equal(own, x)


def test_assignment_may_overlap_and_cross_devices(device):
    x = hr.arange(5, dtype=hr.float32, device=device)
    x[1:] = x[:-1]
    x[:1] = np.float32([9])
    assert x.numpy().tolist() == [9, 0, 1, 2, 3]
    assert (float(x[0]), int(x[-1]), bool(x[1]), len(x)) == (9, 3, False, 5)
    assert repr(x[:2]) == f"Array([9., 0.], dtype=float32, device='{device}')"


def test_views():
    x = hr.arange(6, device="cpu").reshape((2, -1))
    assert_array_equal(x.transpose((-1, 0)), np.arange(6).reshape(2, 3).T)
    assert [row.numpy().tolist() for row in x] == [[0, 1, 2], [3, 4, 5]]
    for call, error, text in [
        (lambda: x[2], IndexError, "index 2 leaves axis 0"),
        (lambda: x[0, 0, 0], IndexError, "too many"),
        (lambda: x[0.5], IndexError, "not float"),
        (lambda: x.reshape((4, -1)), ValueError, "does not hold 6"),
        (lambda: x.mT.reshape(6, copy=False), ValueError, "copy is False"),
        (lambda: x.transpose((0, 0)), ValueError, "not an order"),
        (x.item, ValueError, "6 elements"),
    ]:
        with pytest.raises(error, match=text):
            call()


def test_types_that_numpy_lacks():
    x = np.float32([1.5, -2, 3, 7])
    for dtype in hr.bfloat16, hr.float8_e4m3fn, hr.float8_e5m2, hr.tensorfloat32:
        assert_array_equal(hr.astype(x, dtype).numpy(), x, strict=True)
    pairs = hr.astype(x, hr.int4x2)
    assert pairs.numpy().tolist() == [0xE1, 0x73]
    assert hr.astype(pairs, np.int8).numpy().tolist() == [1, -2, 3, 7]


def test_memory_lives_as_long_as_any_user():
    source = np.arange(4.0)
    alive = weakref.ref(source)
    exported = np.from_dlpack(hr.dense(source.reshape(2, 2)).elements[1])
    del source
    gc.collect()
    assert alive() is not None and exported.tolist() == [2, 3]
    del exported
    assert alive() is None


def test_read_only_arrays_are_inputs_and_stay_read_only():
    x = np.ones(3)
    x.flags.writeable = False
    assert hr.sum(x).item() == 3
    assert hr.asarray(x).readonly
    assert not hr.asarray(x.copy()).readonly
    assert not hr.asarray(x).numpy().flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        hr.asarray(x).__dlpack__()
    for write in (
        lambda: hr.scal(2, x),
        lambda: hr.Map("y = 2;")(y=x),
        lambda: hr.random.Generator().normal(out=x),
    ):
        with pytest.raises(ValueError, match="is read-only"):
            write()
    assert x.tolist() == [1, 1, 1]


def test_errors_are_pythons_with_the_librarys_words(device):
    for call, error, text in [
        (lambda: hr.Map("y = x +;"), ValueError, r"(?s)Map: .*\^"),
        (lambda: hr.Map("y = é;"), ValueError, "Map: "),
        (lambda: hr.Device("tpu"), ValueError, "'tpu' is not known"),
        (lambda: hr.Device("cuda:99"), RuntimeError, "'cuda:99'"),
        (lambda: hr.empty(2**50, device=device), MemoryError, "allocate: shape"),
        (lambda: hr.empty((2**40, 2**40), device=device), ValueError, "overflow"),
        (lambda: hr.empty((2, -1), device=device), ValueError, "negative"),
        (lambda: hr.empty((1,) * 9, device=device), ValueError, "9"),
        (lambda: hr.full(1, 300, dtype=hr.int8, device=device), ValueError, "300"),
        (lambda: hr.full(1, 2**64, device=device), OverflowError, "64 bits"),
        (lambda: hr.eye(2, dtype=hr.int4x2, device=device), NotImplementedError, "two numbers"),
        (lambda: hr.nrm2([1.0]), TypeError, "not list: use asarray"),
        (lambda: hr.Map("y = x;")(x="1"), TypeError, "not str"),
    ]:
        with pytest.raises(error, match=text):
            call()


def test_devices(device):
    assert device in hr.devices() and device == device.id and hash(device) == hash(device.id)
    assert pickle.loads(pickle.dumps(device)) == device
    assert device.supports(hr.float32) and device.memory_bytes > 0
    assert device.tuning_status()[1] == []
    assert hr.Device("cpu").cache_effect("streaming")[1].startswith("non-temporal")
    if device != "cpu":
        with pytest.raises(ValueError, match=f"y is on cpu, but the queue is on {device}|x is on"):
            hr.dotc(hr.ones(2, device=device), np.ones(2))


def test_all_that_is_public_has_a_docstring():
    public = [getattr(hr, name) for name in hr.__all__] + [hr.random.Generator]
    assert [
        item for item in public if callable(item) and not (item.__doc__ or type(item) is hr.DType)
    ] == []
    on_demand = {"dask", "dropin"}  # `import *` must not import these
    assert {name for name in dir(hr) if not name.startswith("_")} - on_demand == set(hr.__all__)
