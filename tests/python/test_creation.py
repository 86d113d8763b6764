"""The creation functions beside array-api-strict's."""

import array
import inspect

import array_api_strict as xp
import headrace as hr
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
REALS = ["float32", "float64"]
COMPLEX = ["complex64", "complex128"]
TYPES = ["bool", *INTEGERS, *REALS, *COMPLEX]
CREATION = """arange asarray empty empty_like eye from_dlpack full full_like linspace meshgrid ones
ones_like tril triu zeros zeros_like"""

shapes = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)
any_type = st.sampled_from(TYPES)
optional_type = st.none() | any_type


def any_array(shape=shapes, dtype=any_type):
    return arrays.arrays(dtype, shape)


def both(function, *arguments, dtype=None, **options):
    """Headrace's result and the reference's, in NumPy, once their types and shapes agree."""
    results = []
    for library in hr, xp:
        own = [library.asarray(a) if isinstance(a, np.ndarray) else a for a in arguments]
        typed = {"dtype": getattr(library, dtype)} if dtype else {}
        with hr.Queue("cpu"):
            result = getattr(library, function)(*own, **typed, **options)
        results.append(
            [np.from_dlpack(r) for r in (result if function == "meshgrid" else [result])]
        )
    assert [(r.dtype, r.shape) for r in results[0]] == [(r.dtype, r.shape) for r in results[1]]
    return zip(*results, strict=True)


def agree(function, *arguments, **options):
    for actual, expected in both(function, *arguments, **options):
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("name", CREATION.split())
def test_signature_takes_every_call_that_the_standards_does(name):
    own = inspect.signature(getattr(hr, name))
    standard = inspect.signature(getattr(xp, name)).parameters.values()
    by_place = [p.name for p in standard if p.kind < p.VAR_POSITIONAL]
    by_name = {p.name: p.default for p in standard if p.kind == p.KEYWORD_ONLY}
    bound = own.bind(*by_place, **by_name).arguments
    for p in standard:
        if p.kind == p.POSITIONAL_OR_KEYWORD:
            assert bound[p.name] == p.name
        # The reference marks some missing arguments with an object of its own.
        if p.kind == p.KEYWORD_ONLY and name != "from_dlpack":
            assert own.parameters[p.name].default == p.default


@given(shapes | st.integers(0, 9), optional_type)
def test_constants(shape, dtype):
    both("empty", shape, dtype=dtype)
    agree("zeros", shape, dtype=dtype)
    agree("ones", shape, dtype=dtype)


@given(any_array(), optional_type)
def test_constants_like_an_array(x, dtype):
    both("empty_like", x, dtype=dtype)
    agree("zeros_like", x, dtype=dtype)
    agree("ones_like", x, dtype=dtype)


@given(shapes, any_array(()))
def test_full(shape, element):
    value = element.item()
    agree("full", shape, value, dtype=element.dtype.name)
    agree("full_like", np.zeros(shape, element.dtype), value)
    assume(element.dtype != np.uint64)
    agree("full", shape, value)


@given(
    st.integers(-40, 40),
    st.none() | st.integers(-40, 40),
    st.integers(-9, 9).filter(bool),
    st.sampled_from([1, 0.125]),
    st.sampled_from([None, "int8", "int64", *REALS]),
)
def test_arange(start, stop, step, unit, dtype):
    assume(unit == 1 or dtype in [None, *REALS])
    agree("arange", start * unit, stop and stop * unit, step * unit, dtype=dtype)


@given(st.data(), st.sampled_from([None, *REALS, *COMPLEX]), st.integers(0, 40), st.booleans())
def test_linspace(data, dtype, num, endpoint):
    ends = st.floats(-1e6, 1e6) | st.integers(-99, 99)
    if dtype not in REALS:
        ends |= st.complex_numbers(max_magnitude=1e6)
    start, stop = data.draw(ends), data.draw(ends)
    for actual, expected in both("linspace", start, stop, num, dtype=dtype, endpoint=endpoint):
        tolerance = 2 * np.finfo(actual.dtype).eps * max(abs(start), abs(stop), 1e-30)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


@given(st.integers(0, 9), st.none() | st.integers(0, 9), st.integers(-11, 11), optional_type)
def test_eye(rows, columns, k, dtype):
    agree("eye", rows, columns, k=k, dtype=dtype)


@given(any_array(arrays.array_shapes(min_dims=2, max_dims=4, min_side=0)), st.integers(-7, 7))
def test_triangles(x, k):
    agree("tril", x, k=k)
    agree("triu", x, k=k)


@given(
    any_type.flatmap(lambda t: st.lists(any_array(st.integers(0, 4), t), max_size=4)),
    st.sampled_from(["xy", "ij"]),
)
def test_meshgrid(vectors, indexing):
    agree("meshgrid", *vectors, indexing=indexing)


@given(any_array(), st.sampled_from([None, True, False]))
def test_asarray_and_from_dlpack(x, copy):
    agree("asarray", x, copy=copy)
    agree("from_dlpack", x)
    for function in "asarray", "from_dlpack":
        shares = np.shares_memory(getattr(hr, function)(x, copy=copy).numpy(), x)
        assert shares == (x.size > 0 and not copy)
    agree("asarray", x.tolist(), dtype=x.dtype.name)
    assume(x.dtype != np.uint64)
    agree("asarray", x.tolist())


def test_asarray_of_what_dlpack_cannot_share():
    records = np.array([(1, 2.5), (3, 4.5)], dtype="u1,f8")
    for odd in np.array([2.5, 4.5], dtype=">f8"), records["f1"], [2.5, 4.5]:
        assert hr.asarray(odd, device="cpu").numpy().tolist() == [2.5, 4.5]
        with pytest.raises(ValueError, match="cannot be shared"):
            hr.asarray(odd, copy=False)
    buffer = array.array("h", [1, 2])
    hr.asarray(buffer, copy=False)[0] = 7
    assert buffer[0] == 7
    with pytest.raises(TypeError, match="no type like"):
        hr.asarray(["text"])
