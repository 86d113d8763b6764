import pickle

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_array_equal


def test_a_seed_gives_the_same_bits_on_every_device(device):
    def draws(on):
        g = hr.random.Generator(42, device=on)
        return g.uniform((1000,), low=-1, high=1, bits=4, dtype=hr.float16), g.normal(
            (1000,), dtype=hr.float32
        )

    uniform, normal = draws(device)
    assert uniform.device == device
    assert set(uniform.numpy() * 16) == set(range(-16, 16))
    assert abs(normal.numpy().std() - 1) < 0.1
    for actual, expected in zip((uniform, normal), draws("cpu"), strict=True):
        assert_array_equal(actual, expected, strict=True)


def test_raw_bits_are_numpys_philox():
    g = hr.random.Generator(5, engine="philox4x64-10", device="cpu")
    assert_array_equal(g.raw(8, dtype=hr.uint64), np.random.Philox(key=5).random_raw(8))


def test_state_is_saved_and_advanced():
    g = hr.random.Generator(2**64 - 1, stream=3, device="cpu")
    copy = pickle.loads(pickle.dumps(g))
    whole = g.integers(100, low=-3, high=3, endpoint=True).numpy()
    assert set(whole) == set(range(-3, 4)) and g.position == 100
    copy.advance(60)
    tail = np.empty(40, np.int64)
    hr.random.Generator.restore(copy.save()).integers(low=-3, high=4, out=tail)
    assert_array_equal(tail, whole[60:])
    assert 0.05 < g.bernoulli(1000, probability=0.1).numpy().mean() < 0.15
    a = g.uniform_matrix(hr.triangular(hr.dense(np.zeros((3, 3)), lower=True)), low=1, high=2)
    assert_array_equal(a.elements.numpy() >= 1, np.tri(3))


def test_bad_arguments():
    with pytest.raises(ValueError, match="seed = -1"):
        hr.random.Generator(-1)
    with pytest.raises(ValueError, match="mersenne"):
        hr.random.Generator(engine="mersenne")
    with pytest.raises(ValueError, match="uniform: "):
        hr.random.Generator(device="cpu").uniform(1, low=1, high=0)
