"""dask.array on Headrace's chunks, in one process."""

import re
import sys

import dask
import dask.array as da
import headrace as hr
import numpy as np
import pytest
from dask.base import tokenize
from dask.sizeof import sizeof
from distributed.protocol import deserialize_bytes, serialize, serialize_bytes
from programs import SOURCE, output_of

X, Y = np.random.default_rng(0).standard_normal((2, 12, 8))

CALLS = [
    "da.exp(x) / (1 + abs(y)) + Y",
    "plain * x",
    "x - x.mean(axis=0)",
    "x.std()",
    "x.max(axis=1)",
    "x.cumsum(axis=0)",
    "x[[5, 1, 7], ::-1]",
    "x[x > 0]",
    "x.rechunk((12, 2)).T",
    "da.concatenate([x, Y], axis=1)",
    "x @ y.T",
    "da.tensordot(x, y, 2)",
    "da.einsum('ij,ij->i', x, y)",
    "da.percentile(x[:, 0], [30, 50])",
    "x.map_overlap(lambda b: b + np.roll(b, 1, 0), 1, boundary='reflect')",
]


@pytest.fixture
def on_device(device):
    with hr.Queue(device), dask.config.set(scheduler="sync"):
        yield device


def computed(call, make):
    x, y = (da.from_array(make(values), chunks=(6, 4)) for values in (X, Y))
    return eval(call, globals() | {"x": x, "y": y, "plain": make(Y)}).compute()


def pending(x, capsys):
    hr.explain(x)
    return "kernel" in capsys.readouterr().out


@pytest.mark.parametrize("call", CALLS)
def test_calls_agree_with_numpy_and_stay_on_the_device(on_device, call):
    result, expected = computed(call, hr.array), computed(call, np.array)
    assert result.device == on_device and result.dtype == expected.dtype
    np.testing.assert_allclose(result.numpy(), expected, rtol=1e-10, atol=1e-12)


def test_the_backend_makes_chunks_on_the_device(on_device):
    with dask.config.set({"array.backend": "headrace"}):
        made = [
            (da.ones((3, 2), chunks=2), np.ones((3, 2))),
            (da.zeros(5, dtype="i4", chunks=2), np.zeros(5, "i4")),
            (da.full(5, 2.5, chunks=2), np.full(5, 2.5)),
            (da.arange(2, 20, 3, chunks=2), np.arange(2, 20, 3)),
            (da.from_array(X, chunks=6).to_backend(), X),
        ]
    for array, expected in made:
        result = array.compute()
        assert result.device == on_device
        np.testing.assert_array_equal(result.numpy(), expected, strict=True)
        assert type(array.to_backend("numpy").compute()) is np.ndarray


@pytest.mark.parametrize("generator", [da.random.default_rng, da.random.RandomState])
def test_random_chunks_differ_and_a_seed_repeats_them(on_device, generator):
    with dask.config.set({"array.backend": "headrace"}):
        a, same, other = (generator(seed).normal(3, 1, 2000, chunks=500) for seed in (1, 1, 2))
    assert a.name == same.name != other.name
    values = a.compute()
    assert values.device == on_device and hr.array_equal(values, same.compute())
    assert len({*values.tolist(), *other.compute().tolist()}) == 4000
    assert abs(values.numpy().mean() - 3) < 0.1


def test_a_token_follows_the_values():
    x = hr.array(X, device="cpu")
    before = tokenize(x)
    assert tokenize(x.copy()) == before != tokenize(x.reshape(8, 12))
    x[3, 3] = 0
    assert tokenize(x) != before
    halves = hr.ones(2, hr.bfloat16, device="cpu")
    assert tokenize(halves) != tokenize(halves.astype(hr.float32))


def test_sizing_starts_pending_work_and_counts_what_is_stored(on_device, capsys):
    x = hr.array(X) * 2
    assert pending(x, capsys)
    assert sizeof({"total": x}) > X.nbytes
    assert not pending(x, capsys)
    assert sizeof(hr.broadcast_to(x[0], (1000, 8))) == X[0].nbytes


def test_a_small_slice_does_not_keep_its_chunk():
    chunk = hr.array(X, device="cpu")
    assert not np.shares_memory(da.chunk.getitem(chunk, slice(2)).numpy(), chunk.numpy())


@pytest.mark.parametrize(
    "make",
    [
        lambda x: x,
        lambda x: x.T[::-2],
        lambda x: x[:0],
        lambda x: x[1, 1],
        lambda x: x > 0,
        lambda x: x.astype(hr.complex64),
        lambda x: x.astype(hr.bfloat16),
        lambda x: hr.broadcast_to(x[0], (1000, 8)),
    ],
)
def test_serialisation_keeps_values_and_types(on_device, make):
    x = make(hr.array(X))
    sent = serialize_bytes(x, on_error="raise")
    received = deserialize_bytes(sent)
    assert len(sent) < 2000
    assert (received.dtype, received.device) == (x.dtype, on_device)
    np.testing.assert_array_equal(received.numpy(), x.numpy(), strict=True)


def test_calls_on_chunks_that_were_sent_or_received_are_deferred(capsys):
    x = hr.array(X)
    header, _frames = serialize(x)
    assert header["serializer"] == "dask"
    assert pending(x + 1, capsys)
    assert pending(deserialize_bytes(serialize_bytes(x)) + 1, capsys)


@pytest.mark.parametrize(
    "imports",
    [
        "import headrace; assert 'dask' not in sys.modules; import dask.array, distributed",
        "import distributed, dask.array, headrace",
    ],
)
def test_the_order_of_imports_does_not_matter(imports):
    program = f"""import sys; {imports}
x = headrace.ones(1000, device="cpu")
print(distributed.protocol.serialize(x)[0]["serializer"], dask.sizeof.sizeof(x))
print(dask.array.chunk_types.is_valid_array_chunk(x), type(dask.array.__loader__).__name__)"""
    printed = output_of(sys.executable, "-W", "error::UserWarning", "-c", program)
    assert printed == "dask 8000\nTrue SourceFileLoader\n"


def test_the_manuals_example_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", (SOURCE / "docs/dask.md").read_text(), re.DOTALL)[1], {})
    assert float(capsys.readouterr().out) == pytest.approx(1)
