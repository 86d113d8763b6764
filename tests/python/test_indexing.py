"""Indexing, selection and scatter, against NumPy."""

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from programs import SOURCE

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
INDEX_TYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
LARGE = 70_001  # a GPU selects with kernels, and fuses formulas into them, above 2^16


@pytest.fixture(autouse=True)
def nothing_runs_in_numpy(request, monkeypatch):
    """Its answers would be right, and so would hide a refusal."""
    if "by_numpy" not in request.node.name:
        monkeypatch.setattr(hr._host, "run", lambda *args, **_: pytest.fail(f"{args[0]} ran"))


def is_emulated(device):
    return device.backend != "cpu" and not device.is_gpu


def some(device, items, count=2):
    """An emulated device compiles slowly."""
    return items[:: len(items) // count + 1] if is_emulated(device) else items


def on(device, host):
    return hr.asarray(host, device=device, copy=True) if isinstance(host, np.ndarray) else host


def extremes(dice, shape, dtype):
    """Small whole numbers, among the type's special values."""
    dtype = np.dtype(dtype)
    values = dice.integers(-3, 4, shape).astype(dtype)
    if dtype.kind in "iu":
        special = [np.iinfo(dtype).min, np.iinfo(dtype).max]
    elif dtype.kind == "b":
        special = [False]
    else:
        special = [np.nan, -0.0, np.inf, -np.inf, np.finfo(dtype).max, np.finfo(dtype).tiny]
    return np.where(dice.random(shape) < 0.1, dice.choice(np.array(special, dtype), shape), values)


def assert_same(found, wanted):
    found = found.numpy()
    assert_array_equal(found, wanted, strict=True)
    if found.dtype.kind == "f":
        numbers = ~np.isnan(wanted)
        assert_array_equal(np.signbit(found[numbers]), np.signbit(wanted[numbers]))


def random_key(dice, shape):
    """An index with at least one array, whose arrays broadcast together."""
    count = int(dice.choice([0, 1, 3, 40], p=[0.05, 0.15, 0.4, 0.4]))
    key, axis, has_mask = [], 0, False
    while axis < len(shape):
        extent = shape[axis]
        kind = dice.choice(["slice", "integer", "array", "array", "mask", "new", "rest"])
        if kind == "rest" and not any(entry is ... for entry in key):
            key.append(...)
            axis += int(dice.integers(len(shape) - axis + 1))
            continue
        if kind == "new" and sum(entry is None for entry in key) < 2:
            key.append(None)
            continue
        if kind == "mask" and not has_mask:
            axes = shape[axis : axis + int(dice.integers(1, 3))]
            if count <= np.prod(axes):
                key.append(dice.permutation(np.prod(axes)).reshape(axes) < count)
                axis, has_mask = axis + len(axes), True
                continue
        if kind == "slice":
            key.append(slice(int(dice.integers(2)) or None, None, int(dice.choice([1, 1, 2, -1]))))
        elif kind == "integer":
            key.append(int(dice.integers(-extent, extent)))
        else:
            dtype = np.dtype(dice.choice(INDEX_TYPES))
            size = [(count,), (count,), (2, 1), (1,), ()][dice.integers(5)]
            key.append(dice.integers(-extent * (dtype.kind == "i"), extent, size).astype(dtype))
        axis += 1
    has_array = any(isinstance(entry, np.ndarray) and entry.ndim for entry in key)
    return tuple(key) if has_array else random_key(dice, shape)


def random_cases(device, seed, types, emulated=3):
    """A view of a device's array and of NumPy's, their bases, and an index for each."""
    dice = np.random.default_rng(seed)
    for _ in range(emulated if is_emulated(device) else 40 if device.is_gpu else 400):
        shape = tuple(dice.choice([1, 2, 5, 8, 36], dice.integers(1, 5)).tolist())[:3]
        host = extremes(dice, shape, dice.choice(types))
        base = on(device, host)
        axes = dice.permutation(len(shape)).tolist()
        steps = tuple(slice(None, None, int(dice.choice([1, 1, -1, 2]))) for _ in shape)
        view, host_view = base[steps].transpose(axes), host[steps].transpose(axes)
        key = random_key(dice, host_view.shape)
        own = tuple(on(device, entry) if dice.random() < 0.8 else entry for entry in key)
        yield dice, (base, view, own), (host, host_view, key)


def broadcastable(dice, shape):
    kept = shape[dice.integers(len(shape) + 1) :] if dice.random() < 0.3 else shape
    return tuple(1 if dice.random() < 0.15 else extent for extent in kept)


def test_any_index_reads_as_in_numpy(device):
    for _, (_, view, own), (_, host_view, key) in random_cases(device, 1, TYPES, 30):
        assert_same(view[own], host_view[key])


def test_any_index_assigns_as_in_numpy(device):
    for dice, (base, view, own), (host, host_view, key) in random_cases(device, 2, TYPES):
        value = extremes(dice, broadcastable(dice, host_view[key].shape), host.dtype)
        view[own] = on(device, value)
        # NumPy's own order is that of memory, so the last value wins only if that is dense.
        places = np.arange(host_view.size).reshape(host_view.shape)[key]
        host_view.flat[places.ravel()] = np.broadcast_to(value, places.shape).ravel()
        assert_same(base, host)


@pytest.mark.parametrize(
    ("name", "types"),
    [
        ("add", TYPES),
        ("subtract", TYPES[1:]),
        ("multiply", TYPES),
        ("minimum", TYPES[:-2]),
        ("maximum", TYPES[:-2]),
        ("bitwise_and", TYPES[:9]),
        ("bitwise_or", TYPES[:9]),
        ("bitwise_xor", TYPES[:9]),
        ("logical_or", ["?"]),
    ],
)
def test_any_index_combines_as_in_numpy(device, name, types):
    for dice, (base, view, own), (host, host_view, key) in random_cases(
        device, name.encode()[-1], types, 1
    ):
        shape = broadcastable(dice, host_view[key].shape)
        value = extremes(dice, shape, host.dtype)
        if host.dtype.kind in "fc" and name not in ("minimum", "maximum"):
            # These give exact results in any order.
            value = dice.choice([-1, 1], shape).astype(host.dtype)
            host[...] = dice.integers(1, 9, host.shape)
            base[...] = host
        getattr(np, name).at(view, own, on(device, value))
        with np.errstate(all="ignore"):
            spread = np.broadcast_to(value, host_view[key].shape).copy()
            getattr(np, name).at(host_view, key, spread)
        assert_array_equal(base.numpy(), host, strict=True)


@pytest.mark.parametrize("width", [1, 12])
def test_a_skewed_scatter_is_right_and_repeatable(device, width):
    dice = np.random.default_rng(3)
    indices = (dice.random(LARGE) ** 8 * 500).astype("i4")
    values = dice.random((LARGE, width), "f4")
    wanted = np.zeros((500, width))
    np.add.at(wanted, indices // 2 * 2, 2 * values.astype("f8"))
    runs = []
    for _ in range(2):
        x = hr.zeros((500, width), dtype="f4", device=device)
        hr.add.at(x, on(device, indices) // 2 * 2, 2 * on(device, values))
        runs.append(x.numpy())
    assert_allclose(runs[0], wanted, 1e-4)
    assert_array_equal(*runs)


def test_the_last_of_repeated_indices_wins(device):
    x = hr.zeros(3, dtype="i4", device=device)
    places = hr.arange(LARGE, dtype="i4", device=device)
    x[places % 2] = places
    assert x.tolist() == [LARGE - 1, LARGE - 2, 0]


@pytest.mark.parametrize("dtype", [hr.bfloat16, hr.float8_e4m3fn])
def test_types_that_numpy_lacks_are_scattered(device, dtype):
    x = hr.zeros(3, dtype=dtype, device=device)
    indices = hr.asarray([2, 0, 2], device=device)
    x[indices] = hr.asarray([1, 2, 3], dtype=dtype, device=device)
    hr.add.at(x, indices, 1.5)
    assert x.astype("f4").tolist() == [3.5, 0, 6]


def test_a_scatter_reads_its_operands_before_it_writes(device):
    x = on(device, np.array([1, 2, 3, 4]))
    x[hr.arange(4, device=device)] = 2 * x
    x += x[::-1]
    assert x.tolist() == [10] * 4
    x = on(device, np.array([1, 2, 3, 0]))
    earlier = x + 10
    x[x] = x[::-1]
    assert (x.tolist(), earlier.tolist()) == ([1, 0, 3, 2], [11, 12, 13, 10])


def test_a_scatter_writes_shared_memory_that_its_value_overlaps():
    host = np.arange(6.0)
    hr.asarray(host)[[1, 2, 3]] = hr.asarray(host[:3])
    assert host.tolist() == [0, 0, 1, 2, 4, 5]


@pytest.mark.parametrize("bad", [4, -5, 2**40, -(2**63)])
def test_an_index_out_of_range_writes_nothing_there(device, bad):
    base = hr.zeros(12, dtype="i8", device=device)
    with pytest.raises(IndexError):
        base[4:8][hr.asarray([1, bad], device=device)] = hr.asarray([7, 8], device=device)
        base.numpy()
    assert base.tolist() == [0] * 5 + [0 if device.backend == "cpu" else 7] + [0] * 6


def test_the_largest_unsigned_index_is_out_of_range(device):
    x = hr.arange(4, device=device)
    with pytest.raises(IndexError):
        x[on(device, np.array([2**64 - 1], "u8"))].numpy()


def test_bad_indices_and_values_are_refused(device):
    x = hr.zeros((3, 4), device=device)
    for call, error, text in [
        (lambda: x.__setitem__(([0, 1], [0, 1, 2]), 1), IndexError, "shapes"),
        (lambda: x.__setitem__([0, 1], [1, 2, 3]), ValueError, "broadcast"),
        (lambda: x.__setitem__(x == 0, [1, 2, 3]), ValueError, "chooses 12"),
        (lambda: x.__setitem__([0.5], 1), IndexError, "must be integers"),
        (lambda: x.__setitem__([3], 1), IndexError, "index 3 leaves axis 0"),
        (lambda: hr.broadcast_to(x, (2, 3, 4)).__setitem__([0], 1), ValueError, "read-only"),
        (lambda: hr.put(x, [12], 1), IndexError, "index 12"),
        (lambda: hr.compress([0, 0, 0, 1], x, 0), IndexError, "past the 3"),
        (lambda: hr.choose([2], [x[0], x[1]]), ValueError, "2 choices"),
        (lambda: hr.take_along_axis(x, x > 0, 0), IndexError, "must be integers"),
    ]:
        with pytest.raises(error, match=text):
            call()
    assert not x.any()


def test_what_has_no_kernel_is_scattered_by_numpy(device):
    x = on(device, np.array([8, 9], "i1"))
    hr.floor_divide.at(x, [0, 0], 2)
    np.minimum.at(x, [1], on(device, np.array([256])))
    assert x.tolist() == [2, 9]


def test_a_number_that_the_array_cannot_hold_wraps_in_at(device):
    x = on(device, np.full(3, 5, np.uint8))
    hr.add.at(x, [0, 0], -1)
    hr.add.at(x, 1, 300)
    assert x.tolist() == [3, 49, 5]


def test_the_method_put_takes_numpys_keywords(device):
    x = on(device, np.zeros(3, np.uint8))
    x.put(indices=[4], values=[7], mode="wrap")
    assert x.tolist() == [0, 7, 0]


def test_an_assigned_list_takes_the_type_of_the_array(device):
    x = on(device, np.zeros(2, np.uint8))
    for write in (
        lambda values: x.__setitem__(slice(None), values),
        lambda values: x.__setitem__([0, 1], values),
        lambda values: hr.put(x, [0, 1], values),
        lambda values: hr.put_along_axis(x, [0, 1], values, 0),
    ):
        with pytest.raises(OverflowError, match="300"):
            write([1, 300])
    assert x.tolist() == [0, 0]
    wide = on(device, np.zeros(2, np.int64))
    wide[:] = (2**60 + 1, 1.5)
    assert wide.tolist() == [2**60 + 1, 1]
    wide[:] = [wide[1], x[0]]
    assert wide.tolist() == [1, 0]


def test_repeat_and_argwhere_take_no_axes_and_counts_that_are_floats(device):
    for number in 0, 3:
        x = on(device, np.array(number))
        assert_same(hr.argwhere(x), np.argwhere(number))
        assert hr.repeat(x, 2, 0).tolist() == [number] * 2
    assert hr.repeat(on(device, np.arange(2)), [2.0, 1.0]).tolist() == [0, 0, 1]
    with pytest.raises(TypeError, match="no type like object"):
        x[None][[2**70]]


def test_an_empty_mask_matches_any_extent(device):
    x = hr.ones((2, 3, 4), device=device)
    assert x[hr.zeros((0, 3), dtype=bool, device=device)].shape == (0, 4)
    mask = hr.zeros((2, 0, 4), dtype=bool, device=device)
    assert x[mask].shape == (0,)
    x[mask] = 5
    assert (x == 1).all()


def test_an_array_of_the_hosts_goes_to_its_indices(device):
    x, indices = hr.asarray([5, 6], device="cpu"), hr.asarray([1, 1], device=device)
    for found in (x[indices], hr.take(x, indices), hr.take_along_axis(x.numpy(), indices)):
        assert (found.device, found.tolist()) == (device, [6, 6])


def test_take_counts_bools_as_integers(device):
    assert hr.take(on(device, np.array([5, 6])), [True, False, True]).tolist() == [6, 5, 6]


@pytest.mark.parametrize("size", [0, 1, 63, 8192, 8193, 2**16 + 8192, LARGE])
def test_a_mask_selects_every_type(device, size):
    dice = np.random.default_rng(size)
    for dtype in some(device, TYPES):
        host = extremes(dice, size, dtype)
        x = on(device, host)
        for share in (0, 0.001, 0.5, 1):
            mask = dice.random(size) < share
            assert_same(x[on(device, mask)], host[mask])
        assert_same(hr.flatnonzero(x), np.flatnonzero(host))


def test_a_selection_takes_formulas_and_views(device):
    host = np.random.default_rng(4).integers(-9, 10, (41, 7, 602)).astype("f4")
    x = on(device, host)
    views = [
        lambda a: a.reshape(-1)[1:],
        lambda a: a.T,
        lambda a: a[:, ::-1, 2:],
        lambda a: a[..., ::2],
    ]
    for view in some(device, views):
        assert_same((view(x) * 2)[view(x) ** 2 < 20], (view(host) * 2)[view(host) ** 2 < 20])
    for found, wanted in zip(hr.nonzero(x > 3), np.nonzero(host > 3), strict=True):
        assert_same(found, wanted)
    assert_same(hr.roll(x, 5, 2)[x > 3], np.roll(host, 5, 2)[host > 3])


@pytest.mark.parametrize("least", [-5, 8.5])
def test_a_fold_of_a_selection(device, least):
    host = np.random.default_rng(5).integers(-9, 10, (3, LARGE)).astype("f4")
    x = on(device, host)
    assert x[x > least].sum() == host[host > least].sum()
    assert x[x > least].min() == host[host > least].min()


def test_a_selection_keeps_the_values_of_its_time(device):
    x = hr.arange(LARGE, dtype="i4", device=device)
    mask = x >= 2
    chosen = x[mask]
    x[...], mask[...] = 0, False
    assert_same(chosen, np.arange(2, LARGE, dtype="i4"))


def test_a_mask_assigns_a_value_to_each_place(device):
    host = np.arange(LARGE, dtype="i4")
    x = on(device, host)
    x[x % 3 == 0] = -x[x % 3 == 0]
    assert_same(x, np.where(host % 3 == 0, -host, host))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_mask_of_few_slices_writes_only_those(axis):
    host = np.arange(48**3).reshape(48, 48, 48)
    x = hr.array(host, device="cpu")
    key = (slice(None),) * axis + (np.arange(48) % 40 == 1,)
    for value in 7, np.arange(48) if axis < 2 else np.arange(48)[:, None]:
        x[key] = host[key] = value
        assert hr._core.explain([x]) == "no work is pending\n"
        assert_same(x, host)


def test_compress_extract_and_choose(device):
    host = np.arange(24).reshape(2, 3, 4)
    for call in [
        lambda a: np.compress([0, 2, 1], a, 1),
        lambda a: np.compress([True, False, True, False], a, -2),
        lambda a: a.compress(a.ravel()[:5] % 2),
        lambda a: np.extract(a % 5 == 0, a.T),
        lambda a: np.argwhere(a % 7 == 3),
        lambda a: np.choose(a % 3, [a, -a[0], 100]),
        lambda a: np.choose(a[0] - 3, a, mode="wrap"),
        lambda a: (a - 3).choose([1.5, 2.5, 3.5], mode="clip"),
        lambda a: np.choose(a * 0, [7]),
    ]:
        assert_same(call(on(device, host)), call(host))


def test_put_and_put_along_axis(device):
    for call in [
        lambda a: np.put(a, [3, -1, 3, 7, 0], [50, 60]),
        lambda a: np.put(a.T, [[3], [-1]], [50, 60, 70]),
        lambda a: a[:, ::2].put([-30, 9], 5, "wrap"),
        lambda a: a.put([-30, 99], [1, 2], mode="clip"),
        lambda a: a.put([1], []),
        lambda a: np.put_along_axis(a, np.array([[1], [-1], [0]]), 99, 1),
        lambda a: np.put_along_axis(a, np.array([[2, 0, 1, 1]]), -a[0], 0),
        lambda a: np.put_along_axis(a, np.array([5, 2]), [-1, -2], None),
    ]:
        host = np.arange(12).reshape(3, 4)
        x = on(device, host)
        call(x), call(host)
        assert_same(x, host)


def test_the_manuals_example():
    page = (SOURCE / "docs/indexing.md").read_text()
    exec(page.split("```python\n")[1].split("```")[0], {})
