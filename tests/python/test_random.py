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


def test_default_rng_draws_a_generators_values(device):
    rng, g = hr.random.default_rng(7, device=device), hr.random.Generator(7, device=device)
    for drawn, expected in [
        (rng.random((2, 3), hr.float32), g.uniform((2, 3), dtype=hr.float32)),
        (rng.uniform(-1, 2, 5), g.uniform(5, low=-1, high=2)),
        (rng.normal(3, 2, 5), g.normal(5, mean=3, stddev=2)),
        (rng.normal([3, 4], 2), g.normal(2) * 2 + [3, 4]),
        (rng.integers(1, 6, 9, hr.int8, True), g.integers(9, low=1, high=7, dtype=hr.int8)),
        (rng.choice(hr.arange(0, 50, 10, device=device), 4), 10 * g.integers(4, high=5)),
    ]:
        assert drawn.device == device
        assert_array_equal(drawn, expected, strict=True)
    assert (rng.integers(10), rng.random()) == (g.integers(high=10).item(), g.uniform().item())
    twin = pickle.loads(pickle.dumps(rng))
    assert isinstance(twin, hr.random.Generator) and hr.random.default_rng(twin) is twin
    assert_array_equal(twin.gamma(2.0, size=3), rng.gamma(2.0, size=3))
    deck = hr.arange(20, device=device)
    rng.shuffle(deck)
    assert sorted(deck.tolist()) == list(range(20)) != deck.tolist()


def test_default_rng_refuses_what_numpy_does():
    rng = hr.random.default_rng([1, 2**70], device="cpu")
    for call, text in [
        (lambda: rng.normal(0, -1), "scale is negative"),
        (lambda: rng.exponential([1, -1]), "scale is negative"),
        (lambda: rng.normal([[0], [1]], 1, size=3), "do not broadcast to size = 3"),
        (lambda: rng.integers(0), "integers: "),
        (lambda: hr.random.default_rng(-1), "seed = -1"),
    ]:
        with pytest.raises(ValueError, match=text):
            call()


def test_a_pickle_of_version_1_opens():
    stored = (
        b"c__builtin__\ngetattr\n(cheadrace.random\nGenerator\nVrestore\ntR(V"
        b'{"format":"headrace-generator","version":1,"engine":"philox4x32-10","seed":3,'
        b'"stream":0,"position":5}\nNtR.'
    )
    assert pickle.loads(stored) == hr.random.Generator(3, position=5)
