"""Sorts, order statistics, sets and searches, against NumPy."""

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

REALS = ["float16", "float32", "float64"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
TYPES = ["bool", *INTEGERS, *REALS, "complex64", "complex128"]
METHODS = [
    "linear",
    "lower",
    "higher",
    "nearest",
    "midpoint",
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "median_unbiased",
    "normal_unbiased",
]


@pytest.fixture(autouse=True)
def never_on_the_host(request, monkeypatch):
    """NumPy would give the right answers, and so hide a call that was refused."""
    if "device" in request.fixturenames:
        monkeypatch.setattr(hr._host, "run", lambda *_, **__: pytest.fail("it ran on the host"))


def assert_same(found, wanted):
    assert_array_equal(found.numpy(), wanted, strict=True)


def is_emulated(device):
    return device.backend == "opencl" and not device.is_gpu


def of_types(device, types, few):
    """An emulated device takes seconds to compile each type's programs."""
    return few if is_emulated(device) else types


def with_extremes(rng, dtype, shape):
    """Random bits, among which are the type's extremes, NaNs and zeros, each many times."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind == "c":
        parts = rng.choice([np.nan, -np.inf, -1, -0.0, 0, 1, 2], (*shape, 2))
        return parts.astype(np.finfo(dtype).dtype).view(dtype)[..., 0]
    x = rng.integers(0, 256, (*shape, dtype.itemsize), np.uint8).view(dtype)[..., 0]
    if dtype.kind == "f":
        info = np.finfo(dtype)
        special = [np.nan, -np.nan, np.inf, -np.inf, 0, -0.0, info.max, info.min, info.tiny]
        x = np.where(np.isnan(x), np.nan, x).astype(dtype)
    else:
        special = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1]
    return np.where(rng.random(shape) < 0.2, rng.choice(np.array(special, dtype), shape), x)


def stable_order(x, axis=-1, descending=False):
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return np.argsort(~x if x.dtype.kind in "biu" else -x, axis, kind="stable")


def check_sorts(x, device, axis=-1, descending=False):
    on_device = hr.array(x, device=device)
    order = stable_order(x, axis, descending)
    wanted = np.take_along_axis(x, order, axis)
    assert_same(hr.argsort(on_device, axis, descending=descending), order)
    assert_same(hr.sort(on_device, axis, descending=descending), wanted)


def distributions(rng, n):
    yield rng.random(n, np.float32)
    yield rng.standard_normal(n, np.float32)
    yield np.arange(n, dtype=np.float32)
    yield np.arange(n, 0, -1).astype(np.float32) // 100
    yield np.ones(n, np.float32)
    yield rng.integers(0, 5, n).astype(np.float32)
    yield rng.integers(0, n // 50, n).astype(np.float32)
    yield rng.zipf(1.3, n).astype(np.float32)
    # Tight clusters crowd a bucket's bins.
    yield (rng.integers(0, n // 300, n) + rng.integers(0, 8, n) * 1e-4 + 1).astype(np.float32)


def test_nans_and_zeros_in_a_sort(device):
    x = hr.array(np.array([-np.nan, 0, -0.0, -np.inf, 1], np.float32), device=device)
    assert np.signbit(hr.sort(x[1:], stable=True).numpy()).tolist() == [True, False, True, False]
    assert hr.sort(x[::-1][:2], stable=True).tolist() == [-np.inf, 1]
    assert hr.argsort(x, stable=True).tolist() == [3, 1, 2, 4, 0]
    assert hr.argsort(x, descending=True).tolist() == [4, 1, 2, 3, 0]
    assert np.signbit(hr.sort(x, stable=True).numpy()).tolist() == [True, False, True, False, True]
    assert np.signbit(hr.sort(x).numpy()).tolist() == [True, True, False, False, True]


def test_nans_in_sets_and_searches(device):
    def array(*values):
        return hr.array(np.array(values, np.float32), device=device)

    assert hr.unique_counts(array(1, 1, np.nan, np.nan)).counts.tolist() == [2, 1, 1]
    assert np.unique(array(1, 1, np.nan, np.nan), return_counts=True)[1].tolist() == [2, 2]
    table = array(0, 1, np.nan, np.nan)
    assert hr.searchsorted(table, array(0, np.inf, np.nan)).tolist() == [0, 2, 2]
    assert hr.isin(array(-0.0, np.nan, 2), table).tolist() == [True, False, False]


def test_sorts_of_every_type(device):
    rng = np.random.default_rng(1)
    for dtype in of_types(device, TYPES, ["int8", "float32"]):
        for shape in (0,), (3, 0), (0, 3), (1,), (700, 3), (5, 17), (3, 1000), (4096,), (2, 9001):
            for descending in False, True:
                check_sorts(with_extremes(rng, dtype, shape), device, -1, descending)


def test_a_sort_of_long_keys(device):
    x = np.random.default_rng(14).standard_normal(9000)
    assert_same(hr.sort(hr.array(x, device=device)), np.sort(x))


def test_sorts_along_any_axis(device):
    x = with_extremes(np.random.default_rng(2), "float32", (5, 6, 7))
    for axis in range(3):
        check_sorts(x, device, axis)
    on_device = hr.array(x, device=device)
    assert_same(hr.sort(on_device, None), np.sort(x, None))
    assert_same(np.sort(on_device[::-1, :, ::2], 1), np.sort(x[::-1, :, ::2], 1))
    on_device[1].sort(0)
    x[1].sort(0)
    assert_same(on_device, x)


def test_sorts_of_any_distribution(device):
    rng = np.random.default_rng(3)
    for n in [20_000, 300_001, 1_500_000] if device.is_gpu else [40_000]:
        for x in distributions(rng, n):
            check_sorts(x, device)
            assert_same(hr.median(hr.array(x, device=device)), np.median(x))


def test_a_line_of_two_passes(device):
    x = np.random.default_rng(4).integers(0, 200_000, 700_000).astype(np.float32)
    check_sorts(x, device)
    on_device = hr.array(x, device=device)
    assert_same(hr.top_k(on_device, 5000).indices, stable_order(x, -1, True)[:5000])
    assert_allclose(hr.quantile(on_device, [0, 0.3, 1]).numpy(), np.quantile(x, [0, 0.3, 1]))


def test_buckets_that_outgrow_a_tile(device):
    """At this length a GPU's buckets are the fullest, and its sample the smallest."""
    x = np.random.default_rng(15).random(655_000, np.float32)
    check_sorts(x, device)
    on_device = hr.array(x, device=device)
    wanted = np.quantile(x, shares := np.linspace(0, 1, 210).reshape(-1, 15), method="lower")
    for q, values in zip(shares, wanted, strict=True):
        assert_same(hr.quantile(on_device, q, method="lower"), values)


def test_pending_keys_are_computed_as_they_are_loaded(device):
    x = np.random.default_rng(5).standard_normal((10, 10_000), np.float32)
    on_device = hr.array(x, device=device)
    assert_same(hr.sort(abs(on_device - on_device[0])), np.sort(abs(x - x[0])))
    table = np.sort(x[0])
    assert_same(hr.searchsorted(table, on_device * 2), np.searchsorted(table, x * 2))
    if is_emulated(device):
        return
    assert_same(hr.argsort(-on_device[:, ::-1]), stable_order(-x[:, ::-1]))
    assert_same(hr.sort(on_device.reshape(-1, 50) + 1), np.sort(x.reshape(-1, 50) + 1))
    assert_same(hr.median(abs(on_device - 1)), np.median(abs(x - 1)))
    assert_same(hr.top_k(on_device * 3, 4).values, -np.sort(x * -3)[:, :4])


def test_narrow_reals(device):
    bits = np.random.default_rng(6).permutation(np.arange(256, dtype=np.uint8))
    x = (bits.astype(np.float32) - 128) ** 3 / 5000
    x[7] = np.nan
    types = [hr.bfloat16, hr.float8_e4m3fn, hr.float8_e5m2, hr.tensorfloat32]
    for dtype in of_types(device, types, types[1:2]):
        narrow = hr.array(x, device=device).astype(dtype)
        wide = narrow.astype(hr.float32).numpy()
        assert_same(hr.sort(narrow).astype(hr.float32), np.sort(wide))
        assert_same(hr.argsort(narrow, descending=True), stable_order(wide, -1, True))


def test_top_k(device):
    rng = np.random.default_rng(7)
    for dtype in of_types(device, ["bool", "int16", "float32", "uint64", "complex64"], ["float32"]):
        for shape, k in ((4, 30), 0), ((4, 30), 30), ((3, 20_000), 10), ((20_000,), 9000):
            x = with_extremes(rng, dtype, shape)
            for mode in "largest", "smallest":
                values, indices = hr.top_k(hr.array(x, device=device), k, mode=mode)
                order = stable_order(x, -1, mode == "largest")[..., :k]
                assert_same(indices, order)
                assert values.numpy().tobytes() == np.take_along_axis(x, order, -1).tobytes()


def test_top_k_of_a_large_array(device):
    rng = np.random.default_rng(13)
    lines = 2**23 // 5003 + 1 if device.is_gpu else 20
    for dtype in "float32", "int8":
        x = with_extremes(rng, dtype, (lines, 5003))
        x[1] = np.sort(x[1])
        x[2, :4900] = np.nan if dtype == "float32" else 0
        x[2, 4900:] = -np.inf if dtype == "float32" else 0
        x[3] = rng.permutation(5003)
        for mode in "largest", "smallest":
            values, indices = hr.top_k(hr.array(x, device=device), 20, mode=mode)
            order = stable_order(x[:20], -1, mode == "largest")[:, :20]
            assert_same(indices[:20], order)
            assert values[:20].numpy().tobytes() == np.take_along_axis(x[:20], order, -1).tobytes()


def test_partition(device):
    x = np.random.default_rng(8).permutation(200).reshape(2, 100).astype(np.float32)
    on_device = hr.array(x, device=device)
    chosen = np.take_along_axis(x, on_device.argpartition([10, -1]).numpy(), -1)
    for parted in np.partition(on_device, [10, -1]).numpy(), chosen:
        assert_array_equal(parted[:, [10, -1]], np.sort(x)[:, [10, -1]])
        assert_array_equal(np.sort(parted[:, :10]), np.sort(x)[:, :10])


@pytest.mark.parametrize("ranks", [[0], [17_000], [-1, 3, 20_000], list(range(0, 40_000, 5000))])
def test_partitions_of_long_lines(device, ranks):
    if is_emulated(device):
        ranks = ranks[:1]
    rng = np.random.default_rng(16)
    lines = 35 if device.is_gpu else 1
    others = [] if device.is_gpu else distributions(rng, 40_000)
    for x in *others, with_extremes(rng, "float32", (3, 40_000)):
        x = np.tile(x.astype(np.float64) if device.is_gpu else x, (lines, 1))
        on_device, wanted = hr.array(x, device=device), np.sort(x)
        order = hr.argpartition(on_device, ranks).numpy()
        assert_array_equal(np.sort(order), np.broadcast_to(np.arange(40_000), x.shape))
        for parted in hr.partition(on_device, ranks).numpy(), np.take_along_axis(x, order, -1):
            assert_array_equal(parted[:, ranks], wanted[:, ranks])
            pieces = np.split(parted, sorted(rank % 40_000 for rank in ranks), -1)
            assert_array_equal(np.hstack([np.sort(piece) for piece in pieces]), wanted)


def test_short_keys_of_long_lines(device):
    """On a GPU these take a radix sort, with few tiles and with many."""
    rng = np.random.default_rng(17)
    for dtype in of_types(device, ["bool", "int8", "uint16", "float16"], ["float16"]):
        for shape in (3, 8193), (90_001,), *[(9_000_001,)] * device.is_gpu:
            check_sorts(with_extremes(rng, dtype, shape), device, descending=len(shape) > 1)


def test_scatters_sort_only_the_bits_that_their_keys_have(device):
    """The longest carries its values through the sort."""
    rng = np.random.default_rng(19)
    for count, targets in (5000, 300), (70_001, 100_000):
        keys, values = rng.integers(0, targets, count), rng.integers(-9, 9, count + 1, np.int32)
        wanted, totals = np.ones(targets, np.int32), hr.ones(targets, hr.int32, device=device)
        np.add.at(wanted, keys, values[1:])
        hr.add.at(totals, hr.array(keys, device=device), hr.array(values, device=device)[1:])
        assert_same(totals, wanted)


def test_members_of_a_short_range(device):
    x = np.random.default_rng(18).integers(-50, 50, 5000)
    x[:2] = np.iinfo(np.int64).min, np.iinfo(np.int64).max
    for members in np.arange(-7, 30, 3, dtype=np.int8), np.iinfo(np.int64).max - np.arange(6):
        assert_same(hr.isin(hr.array(x, device=device), members), np.isin(x, members))


def test_medians(device):
    rng = np.random.default_rng(9)
    for dtype in of_types(device, [*INTEGERS[::3], *REALS, "bool", "complex64"], ["float32"]):
        x = rng.integers(0, 100, (4, 5, 300)).astype(dtype)
        if x.dtype.kind == "f":
            x[1, 2, 3] = np.nan
        for axis in None, 0, 1, (0, 2), ():
            for keepdims in False, True:
                found = np.median(hr.array(x, device=device), axis, keepdims=keepdims)
                assert_same(found, np.median(x, axis, keepdims=keepdims))
    assert hr.isnan(hr.median(hr.zeros(0, device=device)))


@pytest.mark.parametrize("method", METHODS)
def test_quantiles(device, method):
    rng = np.random.default_rng(10)
    for dtype in of_types(device, ["float32", "float64", "int32"], ["float32"]):
        for length in 1, 8, 5000:
            x = (rng.random((3, length)) * 1000).astype(dtype)
            if x.dtype.kind == "f":
                x[1, 0] = np.nan
            on_device = hr.array(x, device=device)
            for q in 0.3, 1, np.float64(0.5), [0.25, 0.5, 0.0625], np.linspace(0, 1, 33):
                wanted = np.quantile(x, q, -1, method=method)
                found = np.quantile(on_device, q, -1, method=method).numpy()
                assert_allclose(found, wanted, 1e-6, strict=True)
            wanted = np.percentile(x[0], [[5], [50]], method=method, keepdims=True)
            found = hr.percentile(on_device[0], [[5], [50]], method=method, keepdims=True)
            assert_allclose(found.numpy(), wanted, 1e-6, strict=True)


def test_unique(device):
    rng = np.random.default_rng(11)
    for dtype in of_types(device, TYPES, ["float32"]):
        for shape in (), (0,), (40, 150):
            x = with_extremes(rng, dtype, shape)
            on_device = hr.array(x, device=device)
            for equal_nan in False, True:
                if equal_nan and x.dtype.kind == "c":
                    continue
                wanted = np.unique(x, True, True, True, equal_nan=equal_nan)
                found = np.unique(on_device, True, True, True, equal_nan=equal_nan)
                for mine, numpys in zip(found, wanted, strict=True):
                    assert_same(mine, numpys)
            assert_same(hr.unique_values(on_device), np.unique(x, equal_nan=False))
            assert_same(hr.unique_counts(on_device).counts, np.unique_counts(x).counts)


def test_searches(device):
    rng = np.random.default_rng(12)
    many = 600_000 if device.is_gpu else 50_000
    for dtype in of_types(device, TYPES, ["float32", "uint64"]):
        for count, shape in (
            (0, (3,)),
            (1, ()),
            (9, (0,)),
            (5000, (7, 9)),
            (100, (many,)),
            (
                40_001,
                (many,),
            ),
        ):
            if np.dtype(dtype).kind == "c" and shape == (many,):
                continue
            table = np.sort(with_extremes(rng, dtype, (count,)))
            x = with_extremes(rng, dtype, shape)
            if count > 0:
                x = np.where(rng.random(shape) < 0.5, x, rng.choice(table, shape))
            on_device = hr.array(table, device=device)
            for side in "left", "right":
                assert_same(on_device.searchsorted(x, side), np.searchsorted(table, x, side))
            assert_same(hr.isin(x, on_device[::-1]), np.isin(x, table))


def test_searches_in_views_and_small_sets(device):
    table = hr.array(np.arange(100, dtype=np.float32), device=device)
    x = np.array([-1, 3, 4, 99], np.float32)
    assert hr.searchsorted(table[1::2], x).tolist() == [0, 1, 2, 49]
    assert hr.searchsorted((-table)[::-1], -x).tolist() == [100, 96, 95, 0]
    assert hr.isin(x, table[3:5]).tolist() == [False, True, True, False]
    assert hr.isin(x, table).tolist() == [False, True, True, True]


def test_searches_compare_values_of_other_types(device):
    table = hr.array(np.array([3, 200, 1], np.uint8), device=device)
    sorter = hr.argsort(table)
    found = [hr.searchsorted(table, v, sorter=sorter).item() for v in (-1, 3, 3.5, 256)]
    assert found == [0, 1, 2, 3]
    large = hr.array(np.array([2**63 - 1, 2**63 - 2, 2**64 - 1], np.uint64), device=device)
    assert hr.isin(large, np.array([2**63 - 1, -1])).tolist() == [True, False, False]
    assert hr.isin(table, [200], invert=True).tolist() == [True, False, True]


def test_what_has_no_kernel_is_left_to_numpy():
    assert hr.sort(["b", "a"]).tolist() == ["a", "b"]
    assert hr.unique(hr.array([[1, 2], [1, 2]], device="cpu"), axis=0).tolist() == [[1, 2]]
    assert hr.sort(np.ma.array([2, 1, 9], mask=[0, 1, 0])).tolist() == [2, 9, None]
    assert hr.argsort(np.array(["2020", "2019"], "M8[Y]")).tolist() == [1, 0]
    assert hr.median(np.ones((1,) * 9)) == 1
    assert hr.sort([2, 1], kind=b"stable").tolist() == [1, 2]
    assert hr.sort(a=[2, 1]).tolist() == [1, 2]
    assert hr.quantile([1, 2, 3], 0.5, method="inverted_cdf", weights=[9, 1, 1]) == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: hr.sort(x, 2), "axis"),
        (lambda x: hr.sort(x, kind="bogus"), "bogus"),
        (lambda x: hr.top_k(x, 4), "k = 4"),
        (lambda x: hr.partition(x, -4), "rank -4"),
        (lambda x: hr.quantile(x, 1.5), "from 0 to 1"),
        (lambda x: hr.quantile(x, 0.5, method="best"), "best"),
        (lambda x: hr.searchsorted(x, 1), "one axis"),
        (lambda x: hr.searchsorted(x[0], 1, sorter=[0]), "sorter"),
    ],
)
def test_bad_arguments_are_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(hr.zeros((2, 3), device="cpu"))
