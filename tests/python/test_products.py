"""Matrix products and einsum. Factors are small integers, so every sum is exact in any order."""

import itertools
import math
import multiprocessing
import random
import re

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

TYPES = ["float32", "float64", "complex64", "complex128", "float16", "bfloat16"]
TYPES += ["int8", "int32", "uint64", "bool"]
LAYOUTS = ["rows", "columns", "inset", "stepped", "reversed"]


def integers(rng, shape, dtype="float32"):
    if dtype == "bool":
        return rng.random(shape) < 0.05
    values = rng.integers(0 if dtype.startswith("u") else -2, 3, shape)
    if dtype.startswith("complex"):
        values = values + 1j * rng.integers(-2, 3, shape)
    return values.astype("float32" if dtype == "bfloat16" else dtype)


def laid_out(values, layout, dtype, device):
    """A view of a larger array, whose other elements would spoil the result."""
    if layout == "rows":
        return hr.array(values, device=device).astype(dtype)
    if layout == "columns":
        return laid_out(values.mT.copy(), "rows", dtype, device).mT
    *batch, rows, columns = values.shape
    whole = np.full((*batch, rows + 2, 2 * columns + 1), np.nan if "float" in dtype else 1)
    whole = whole.astype(values.dtype)
    key = {
        "inset": np.s_[..., 1:-1, 1 : columns + 1],
        "stepped": np.s_[..., 1:-1, 1::2],
        "reversed": np.s_[..., rows:0:-1, columns:0:-1],
    }[layout]
    whole[key] = values
    stored = hr.array(whole, device=device).astype(dtype)
    hr.evaluate(stored)
    return stored[key]


def check_product(device, shapes, dtype="float32", layouts=("rows", "rows")):
    rng = np.random.default_rng(1)
    a, b = (integers(rng, shape, dtype) for shape in shapes)
    x, y = (laid_out(*each, dtype, device) for each in zip((a, b), layouts, strict=True))
    hr.evaluate(x, y)
    found = x @ y
    assert found.dtype == x.dtype and found.flags.c_contiguous
    if dtype.endswith("float16"):
        right = hr.array(a.astype("float32") @ b, device="cpu").astype(dtype).astype("float32")
        found = found.astype("float32")
    else:
        right = a @ b
    assert_array_equal(found.numpy(), np.asarray(right), f"{shapes} {dtype} {layouts}")


def is_emulated(device):
    return device.backend != "cpu" and not device.is_gpu


@pytest.mark.parametrize(
    ("shapes", "dtype", "layouts"),
    [
        pytest.param([(150, 1000), (1000, 6)], "float32", ["rows", "rows"], id="thin"),
        pytest.param([(3, 517), (517, 203)], "float64", ["inset", "inset"], id="thin-on-the-left"),
        pytest.param([(1100, 64), (64, 4)], "bfloat16", ["columns", "rows"], id="tall"),
        pytest.param([(10000, 3, 3)] * 2, "float32", ["rows", "rows"], id="batch"),
        pytest.param([(9, 1, 16, 12), (21, 12, 10)], "int8", ["rows", "columns"], id="broadcast"),
        pytest.param([(5, 7000), (7000, 9)], "complex64", ["columns", "reversed"], id="deep"),
        pytest.param([(70, 50), (50, 140)], "uint64", ["stepped", "columns"], id="large"),
    ],
)
def test_each_form_of_product(device, shapes, dtype, layouts):
    check_product(device, shapes, dtype, layouts)


def random_shapes(rng):
    def extent(most):
        exact = int(math.exp(rng.uniform(math.log(2), math.log(most))))
        return rng.choice([exact, exact, -(-exact // 8) * 8])

    extents = [1, extent(40), extent(40), extent(40)]  # members, rows, terms, columns
    for axis in rng.sample(range(4), rng.choice([1, 1, 2, 3])):
        extents[axis] = extent(300)
    extents[rng.randrange(4)] *= -(-(2**19) // math.prod(extents))
    members, rows, terms, columns = extents
    first, second = rng.choice([[(members,)] * 2] * 3 + [[(members,), ()], [(2, 1), (members,)]])
    return (*first, rows, terms), (*second, terms, columns)


def test_random_shapes_types_and_layouts(device):
    seeds, cases = (2, 1) if is_emulated(device) else (16, 10)
    for rng in map(random.Random, range(seeds)):
        for _ in range(cases):
            layouts = rng.choices(LAYOUTS, [4, 4, 1, 1, 1], k=2)
            check_product(device, random_shapes(rng), rng.choice(TYPES[:2] * 3 + TYPES), layouts)


def test_large_products_in_every_orientation_and_batch(device):
    """These go to the device's BLAS library. An emulator takes seconds to compile each of its."""
    for dtype in TYPES[: 1 if is_emulated(device) else 6]:
        for layouts in itertools.product(LAYOUTS[:3] + LAYOUTS[4:], LAYOUTS[:4]):
            check_product(device, [(70, 90), (90, 50)], dtype, layouts)
        check_product(device, [(3, 1, 70, 90), (2, 90, 50)], dtype, ["columns", "inset"])
        check_product(device, [(2, 1, 70, 90), (3, 90, 50)], dtype)
        check_product(device, [(70, 90), (3, 90, 80)], dtype)


def test_large_products_keep_all_the_bits_of_their_type(device):
    a = hr.full((128, 128), 1 + 2**-20, dtype=hr.float32, device=device)
    assert_array_equal((a @ hr.eye(128, dtype=hr.float32, device=device)).numpy(), a.numpy())
    # Sums in f16 would stop at 2048.
    ones = hr.ones((40, 6000), dtype=hr.float16, device=device)
    assert_array_equal((ones @ ones.T).numpy(), np.full((40, 40), 6000))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_gram_matrix_computes_its_pending_factor_and_repeats_its_bits(device, dtype):
    for columns in [11] if is_emulated(device) else [2, 8, 11, 16, 21, 32]:
        values = np.random.default_rng(1).normal(3, 1, (70001, columns)).astype(dtype)
        x, mean = hr.array(values, device=device), hr.array(values.mean(0), device=device)
        centred = x - mean
        gram = centred.T @ centred
        assert "subtract" in hr._core.explain([centred]), "it has been stored"
        right = (values - values.mean(0)).astype("float64")
        assert_allclose(gram.numpy(), right.T @ right, atol=1e6 * np.finfo(dtype).eps)
        assert_array_equal(((x - mean).T @ (x - mean)).numpy(), gram.numpy())


def test_a_thin_product_does_not_store_its_large_factor():
    x = hr.exp(hr.linspace(0, 1, 2**20, device="cpu").reshape(-1, 64))
    product = x @ hr.ones((64, 16), device="cpu")
    assert "exp" in hr._core.explain([x])
    assert_allclose(product[0], 64, rtol=1e-4)


def test_factors_that_are_alike_but_not_equal(device):
    values = integers(np.random.default_rng(1), (20001, 8))
    x = hr.array(values, device=device)
    forms = [
        lambda x: (x + 1).T @ (x + 2),
        lambda x: x[1:].T @ x[:-1],
        lambda x: x.T @ x[:, ::-1],
        lambda x: (x * x[:, :1]).T @ (x * x[:, :1]),
        lambda x: (x * x[:, :1]).T @ (x[:, 1:] + x[:, :1]),
    ]
    for form in forms[:1] if is_emulated(device) else forms:
        assert_array_equal(form(x).numpy(), form(values))


def test_pending_factors_of_every_kind(device):
    rng = np.random.default_rng(1)
    arrays = integers(rng, (9000, 12)), rng.integers(0, 24, 9000), integers(rng, (24, 12), "int8")
    forms = [
        lambda xp, x, i, w: (i[:, None] == xp.arange(24, device=x.device)).astype("float32").T @ x,
        lambda xp, x, i, w: xp.take(x, i, axis=0) @ w.T,
        lambda xp, x, i, w: xp.ones((7, 9000), dtype="float32", device=x.device) @ x,
        lambda xp, x, i, w: xp.ones_like(x) @ xp.ones_like(w).T,
        lambda xp, x, i, w: w @ xp.roll(x, 5, axis=0).T,
        lambda xp, x, i, w: (x - x.max(axis=1, keepdims=True)) @ (w + 1).T,
        lambda xp, x, i, w: xp.conj(x * 1j + 1).T @ (x * 1j + 1),
        lambda xp, x, i, w: xp.concat([x, xp.ones_like(x[:, :1])], axis=1).T @ x,
        lambda xp, x, i, w: xp.pad(x, ((3, 1), (0, 2))) @ xp.pad(w, ((0, 0), (2, 0))).T,
        lambda xp, x, i, w: x[:300] @ (x[:200] * 2).T,
    ]
    given = [hr.array(each, device=device) for each in arrays]
    for form in forms[:2] if is_emulated(device) else forms:
        assert_array_equal(form(hr, *given).numpy(), form(np, *arrays))


def test_a_nan_spoils_only_its_own_row(device):
    a = np.ones((150, 1000), "float32")
    a[-1, -1], a[7, 0] = np.inf, np.nan
    b = np.ones((1000, 6), "float32")
    found = hr.array(a, device=device) @ hr.array(b, device=device)
    assert_array_equal(found.numpy(), a.sum(1, keepdims=True) * b[0])


def test_products_with_a_vector_and_small_ones_stay_pending(device):
    x = hr.ones((3000, 400), device=device)
    for product in x @ x[0], x[:1] @ x.T, x[:9] @ x[:9].T, x[:, :3] @ x[:3, :7]:
        assert "sum" in hr._core.explain([product])


@pytest.mark.parametrize("dtype", ["float32", "float16", "int64"])
def test_a_column_as_a_factor_and_large_products_of_few_terms(dtype):
    host = integers(np.random.default_rng(1), (200, 200), dtype)
    x = hr.array(host, device="cpu")

    def products(m):
        return [m @ m[:, 0], m[::-1, 1] @ m.T, m[:, :2] @ m[:2], m[:, :4] @ m[:9, :4].T]

    found = products(x)
    x[...] = 0
    for result, wanted in zip(found, products(host), strict=True):
        assert_array_equal(result.numpy(), wanted, strict=True)


def test_products_take_numpys_other_arguments():
    host = np.arange(4.0).reshape(2, 2)
    x = hr.array(host, device="cpu")
    assert_array_equal(hr.matmul(x, x, dtype="f4").numpy(), (host @ host).astype("f4"), strict=True)
    out = hr.zeros_like(x)
    assert hr.matmul(x, x, out, axes=[(1, 0), (0, 1), (0, 1)]) is out
    assert_array_equal(out.numpy(), host.T @ host)
    assert hr.tensordot(x, x, np.int64(2)) == 14
    vector = hr.array([1.0, 2.0], device="cpu")
    hr.dot(x, vector, out=vector)
    assert vector.tolist() == [2, 8]


def test_einsum_gives_a_view_only_if_it_sums_nothing():
    x = hr.zeros((3, 1), device="cpu")
    hr.einsum("ij->i", x)[...] = 1
    assert not x.any()
    hr.einsum("ij->ji", x)[...] = 1
    assert x.all()


def test_einsum_sums_in_the_type_of_a_wider_out():
    out = hr.zeros(1, device="cpu")
    hr.einsum("ij->i", hr.full((1, 3), 100, dtype=hr.int8, device="cpu"), out=out)
    assert out.tolist() == [300]


def test_empty_products_and_the_most_axes():
    for shapes in [(0, 700), (700, 700)], [(700, 0), (0, 700)], [(0, 70, 70), (70, 70)]:
        check_product("cpu", shapes)
    for last in (3, 3), (40, 9):
        check_product("cpu", [(2,) * 6 + last, (2,) * 6 + last[::-1]])
        check_product("cpu", [(2, 1) * 3 + last, (1, 2) * 3 + last[::-1]])


def multiply_in_child():
    x = hr.ones((300, 300), device="cpu")
    assert hr.all(x @ x == 300)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_multiplies():
    multiply_in_child()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply_async(multiply_in_child).get(60)


def test_tensordot_dot_and_inner():
    rng = np.random.default_rng(1)
    arrays = integers(rng, (6, 70, 5, 9)), integers(rng, (9, 4, 5, 70))
    for form in [
        lambda xp, a, b: xp.tensordot(a, b, ([3, 2], [0, 2])),
        lambda xp, a, b: xp.tensordot(a, b, ([1], [3])),
        lambda xp, a, b: xp.tensordot(a, b, 1),
        lambda xp, a, b: xp.tensordot(a[0, :3], b[0], 0),
        lambda xp, a, b: xp.dot(a, xp.moveaxis(b, 0, 2)),
        lambda xp, a, b: xp.inner(a, a[:, ::2]),
    ]:
        found = form(hr, *(hr.array(each, device="cpu") for each in arrays))
        assert_array_equal(found.numpy(), form(np, *arrays), strict=True)


def random_einsum(rng, most_extent, most_operands):
    extents = {letter: rng.choice([1, 2, 3, most_extent]) for letter in "abAB"}
    extents |= {letter: rng.randint(2, 4) for letter in "yz"}
    batch = [rng.randint(1, 3) for _ in range(rng.choice([0, 0, 1, 2]))]
    texts, shapes = [], []
    for _ in range(rng.randint(1, most_operands)):
        letters = rng.choices(list(extents), k=rng.randint(0, 3))
        own = {letter: rng.choice([extents[letter]] * 9 + [1]) for letter in letters}
        shape = [own[letter] for letter in letters]
        if batch and rng.random() < 0.7:
            place = rng.randint(0, len(letters))
            letters.insert(place, "...")
            shape[place:place] = [rng.choice([n, n, 1]) for n in batch[rng.randint(0, 1) :]]
        texts.append("".join(letters))
        shapes.append(shape)
    text = ", ".join(texts)
    if rng.random() < 0.7:
        kept = [letter for letter in extents if letter in text and rng.random() < 0.5]
        kept += ["..."] * ("..." in text)
        text += "->" + "".join(rng.sample(kept, len(kept)))
    return text, shapes


def test_random_subscripts_agree_with_numpy():
    rng, values = random.Random(1), np.random.default_rng(1)
    for case in range(400):
        text, shapes = random_einsum(rng, *[(4, 11), (19, 3)][case % 2])
        types = rng.choice([["int64"], ["float64"], ["bool"], ["int8"], ["int8", "complex128"]])
        arrays = [integers(values, shape, rng.choice(types)) for shape in shapes]
        right = np.einsum(text, *arrays)
        found = hr._core.einsum(text, [hr.array(each, device="cpu") for each in arrays])
        assert_array_equal(found.numpy(), right, f"{text} {shapes}", strict=True)


def test_einsum_on_a_device(device):
    rng = np.random.default_rng(1)
    for text, shapes in [
        ("bqhd,bkhd->bhqk", [(20, 16, 4, 16)] * 2),
        ("ijb,jkb->ikb", [(3, 3, 10000)] * 2),
        ("ii,ij->j", [(9, 9), (9, 5)]),
    ]:
        arrays = [integers(rng, shape) for shape in shapes]
        found = hr.einsum(text, *(hr.array(each, device=device) for each in arrays))
        assert found.device == device
        assert_array_equal(found.numpy(), np.einsum(text, *arrays))


@pytest.mark.parametrize("count", [3, 12])
def test_einsum_orders_a_chain_so_that_nothing_is_large(count):
    """From the left, the first product would have 2^40 elements."""
    thin = hr.full((2**20, 2), 2.0**-10, device="cpu")
    chain = [thin, thin.T] * (count // 2) + [thin] * (count % 2) + [thin[:, 0]] * (1 - count % 2)
    arguments = [each for k, x in enumerate(chain) for each in (x, [k, k + 1][: x.ndim])]
    found = hr.einsum(*arguments)
    assert found.shape[0] == 2**20 and found.min() == found.max() > 0


def test_einsum_takes_numpys_other_arguments():
    values = np.arange(6, dtype="int8").reshape(2, 3) * 20
    x = hr.array(values, device="cpu")
    for arguments, options in [
        ((x, [0, 1], x, [30, 1], [30, 0]), {"dtype": "int32"}),
        ((x, [..., 1], [1, 2, 3], [1]), {"optimize": ["einsum_path", (0, 1)]}),
        (("ij,->ji", x, 0.5), {"optimize": True}),
        (("ij->", x), {}),
        (("ij->j", x), {"dtype": "uint8", "casting": "unsafe", "order": "F"}),
    ]:
        right = np.einsum(*(values if each is x else each for each in arguments), **options)
        assert_array_equal(np.asarray(np.einsum(*arguments, **options)), right, strict=True)
    out = hr.zeros(2, device="cpu")
    assert hr.einsum("ij->i", x / 20, out=out) is out and out.tolist() == [3, 12]
    with pytest.raises(TypeError, match="cast"):
        hr.einsum("ij->i", x / 2, dtype="int8")
    square = hr.zeros((2, 2), device="cpu")
    hr.einsum("ii->i", square)[:] = 1
    assert square.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ij", "is for 1 operands, not 2"),
        ("ij,j", '"j" do not fit operand 1, whose shape is [3, 4]'),
        ("ij,ij", "'i' has the extent 2, but 3 in operand 1"),
        ("ii,jk", "'i' has the extent 2, but 3 in operand 0"),
        ("i1,jk", "only letters"),
        ("i..,jk", "only letters"),
        ("......,jk", 'one "..."'),
        ("ij,jk->i->k", "only letters"),
        ("ij,jk->iz", "no operand has the output's 'z'"),
        ("ij,jk->ii", "the output has 'i' twice"),
        ("...j,jk->k", 'needs a "..."'),
    ],
)
def test_bad_subscripts_are_refused(text, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        hr.einsum(text, hr.ones((2, 3), device="cpu"), hr.ones((3, 4), device="cpu"))
