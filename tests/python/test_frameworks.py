"""PyTorch's, CuPy's and JAX's arrays. On a GPU a slow kernel comes first, so wrong order shows."""

import contextlib
import ctypes

import headrace as hr
import numpy as np
import pytest
from programs import import_or_leave, leave_without

double = hr.Map("y = 2 * x;")
slow_double = hr.Map("y = 2 * x + 0 * tan(sin(cos(tan(sin(cos(f64(index())))))));")
SIZE = 1 << 24


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cuda():
    if reason := hr.why_absent("cuda"):
        leave_without("cuda", reason)


@pytest.mark.parametrize(
    "name",
    ["bool", "uint8", "int64", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "complex64"],
)
def test_pytorch_tensors_go_both_ways_with_no_copy(torch, name):
    x = torch.arange(12).reshape(3, 4).to(getattr(torch, name))[1:, ::2].T
    own = hr.asarray(x)
    assert own.dtype == getattr(hr, name) == hr.empty(0, dtype=x.dtype, device=x.device).dtype
    back = torch.from_dlpack(own)
    assert (back.data_ptr(), back.stride(), back.dtype) == (x.data_ptr(), x.stride(), x.dtype)


def test_pytorch_explains_a_tensor_that_it_will_not_share(torch):
    with pytest.raises(BufferError, match="detach"):
        hr.sum(torch.ones(2, requires_grad=True))


def test_jax_arrays_are_only_read():
    jax = import_or_leave("jax")
    x = ones = jax.numpy.ones((2048, 2048))
    for _ in range(8):
        x = x @ ones / 2048 + 1
    y = jax.dlpack.from_dlpack(slow_double(x=x, y=hr.empty_like(x)))
    assert y.device == x.device and bool((y == 2 * x).all()) and float(y[-1, -1]) == 18
    with pytest.raises(ValueError, match="y is read-only"):
        double(x=x, y=y)


def test_an_array_of_before_dlpack_1():
    class Old:
        def __dlpack__(self, stream=None):
            return np.ones(3).__dlpack__()

        def __dlpack_device__(self):
            return 1, 0

    assert hr.sum(Old()).item() == 3


class PyTorch:
    def __init__(self):
        self.library = pytest.importorskip("torch")

    def side_stream(self):
        return self.library.cuda.stream(self.library.cuda.Stream())

    def late_ones(self):
        x = self.library.zeros(SIZE, device="cuda")
        self.library.cuda._sleep(50_000_000)
        return x.add_(1)


class CuPy:
    def __init__(self):
        self.library = import_or_leave("cupy")
        self.sleep = self.library.RawKernel(
            'extern "C" __global__ void sleep() { for (int k = 50; k--;) __nanosleep(500000); }',
            "sleep",
        )

    def side_stream(self):
        return self.library.cuda.Stream(non_blocking=True)

    def late_ones(self):
        x = self.library.zeros(SIZE, "float32")
        self.sleep((1,), (1,), ())
        x += 1
        return x


@pytest.mark.parametrize("framework", [PyTorch, CuPy])
@pytest.mark.parametrize("where", ["default", "side", "side, and a queue of Headrace's"])
def test_calls_keep_their_place_in_a_stream(cuda, framework, where):
    owner = framework()
    library = owner.library
    with contextlib.ExitStack() as blocks:
        if "side" in where:
            blocks.enter_context(owner.side_stream())
        if "queue" in where:
            blocks.enter_context(hr.Queue("cuda"))
        # The first turn compiles, which hides any race.
        for _ in range(3):
            x = owner.late_ones()
            slow_double(x=x, y=x)
            x += 1
            y = library.from_dlpack(slow_double(x=x, y=hr.empty_like(x)))
            x *= 0
            assert bool((y == 6).all())
            kept = hr.asarray(owner.late_ones())
            assert hr.sum(kept).item() == SIZE


def test_a_result_goes_to_a_stream_that_headrace_has_not_seen(cuda):
    torch, cupy = PyTorch(), CuPy()
    for _ in range(3):
        y = double(x=torch.late_ones())
        with cupy.side_stream():
            assert bool((cupy.library.from_dlpack(y) == 2).all())


def test_pytorch_and_cupy_in_one_call(cuda):
    torch, cupy = PyTorch(), CuPy()
    for _ in range(3):
        with torch.side_stream(), cupy.side_stream():
            y = cupy.late_ones()
            hr.axpy(2, torch.late_ones(), y)
            assert bool((y == 3).all())


def test_a_queue_borrows_a_stream(cuda, torch):
    stream = torch.cuda.Stream()
    assert hr.Queue.borrow(stream, "cuda:0").native_handle == stream.cuda_stream


def test_state_that_dlpack_drops_is_refused(torch):
    pending = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    with pytest.raises(BufferError, match="resolve_neg"):
        hr.sum(pending)
    assert hr.sum(pending.resolve_neg()) == -6
    masked = np.ma.array([1.0, 2.0, 9.0], mask=[0, 0, 1])
    for call in hr.mean, hr.asarray, hr.dense(np.eye(3)).matvec, hr.asarray(np.ones(3)).__eq__:
        with pytest.raises(TypeError, match="masked"):
            call(masked)
    with pytest.raises(TypeError, match="masked"):
        hr.asarray(masked.astype(">f8"))


@pytest.mark.parametrize(
    "write",
    [
        lambda x: hr.Map("x *= 2;")(x=x),
        lambda x: hr.Map("x += 1; y = x;")(x=x),
        lambda x: hr.Scan("x = sum(x);")(x=x),
        lambda x: hr.scal(2, x),
        lambda x: hr.swap(np.ones(2, "f4"), x),
        lambda x: hr.dot(np.ones((2, 2), "f4"), np.ones(2, "f4"), out=x),
        lambda x: hr.matvec(hr.dense(np.eye(2, dtype="f4")), np.ones(2, "f4"), out=x),
        lambda x: hr.rank_update(hr.dense(x[None]), np.ones(1, "f4"), np.ones(2, "f4")),
        lambda x: hr.random.Generator(1).normal(out=x),
        lambda x: hr.arange(2, out=x),
        lambda x: hr.convert(np.ones(2), x),
        lambda x: hr.asarray(x)[1:].__setitem__(0, 5),
    ],
)
def test_autograd_sees_a_write(torch, write):
    w, x = torch.ones(2, requires_grad=True), torch.ones(2)
    loss = (w * x).sum()
    hr.axpy(2, x, np.ones(2, "f4"))
    double(x=x)
    loss.backward(retain_graph=True)
    write(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        write(torch.ones(2))


def test_pytorch_takes_a_reversed_view(torch):
    x = hr.arange(4, device="cpu")
    assert torch.from_dlpack(x[::-1]).tolist() == [3, 2, 1, 0]
    assert not np.from_dlpack(x[::-1]).flags.writeable
    with pytest.raises(BufferError, match="backwards"):
        np.from_dlpack(x[::-1], copy=False)
    x[::-1].numpy()[0] = 9
    assert x[3] == 9


def test_a_copy_carries_dlpacks_flag(device):
    def flags(capsule):
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(
            capsule, b"dltensor_versioned"
        )
        return ctypes.c_uint64.from_address(address + 24).value

    x = hr.ones(2, device=device)
    assert flags(x.__dlpack__(max_version=(1, 0), dl_device=(1, 0), copy=True)) == 2
    assert flags(x.__dlpack__(max_version=(1, 0), dl_device=(1, 0))) == (
        0 if device == "cpu" else 2
    )


def test_from_dlpack_copies_to_the_cpu_from_any_device(device):
    class OnAnotherGpu:
        def __dlpack_device__(self):
            return 8, 0

        def __dlpack__(self, *, dl_device=None, **options):
            assert dl_device == (1, 0)
            return np.arange(3.0).__dlpack__(**options)

    for source in OnAnotherGpu(), hr.arange(3.0, device=device):
        copied = hr.from_dlpack(source, device="cpu")
        assert copied.device == "cpu" and copied.numpy().tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="device='cpu'"):
        hr.sum(OnAnotherGpu())
    with pytest.raises(ValueError, match="copy is False"):
        hr.from_dlpack(OnAnotherGpu(), device="cpu", copy=False)


def test_from_dlpack_copies_pytorchs_and_cupys_arrays_to_the_cpu(cuda):
    for owner in PyTorch(), CuPy():
        assert hr.from_dlpack(owner.late_ones(), device="cpu").numpy().sum() == SIZE


def test_cupys_arrays_may_run_backwards(cuda):
    cupy = CuPy().library
    x = cupy.arange(12.0).reshape(3, 4)
    for view in x.ravel()[::-1], x[::-1, ::2], x[:, ::-3].T:
        np.testing.assert_array_equal(double(x=view), 2 * view.get())
    double(x=hr.arange(4.0, device="cuda"), y=x[0, ::-1])
    assert x[0].tolist() == [6, 4, 2, 0]


def test_numbas_arrays_are_taken_by_their_address(cuda):
    import_or_leave("numba")
    numba_cuda = import_or_leave("numba.cuda")
    for stream in 0, numba_cuda.stream():
        x = numba_cuda.to_device(np.arange(9.0), stream=stream)
        np.testing.assert_array_equal(double(x=x[::-1]), 2 * np.arange(9.0)[::-1])
        hr.scal(3, x)
        assert hr.sum(x) == 108


def test_a_graph_keeps_the_memory_of_its_results(cuda, torch):
    add = hr.Map("y = x + 1;")
    x, out = torch.zeros(2, 1000, device="cuda")
    own = hr.ones(1000, dtype=hr.float32, device="cuda")
    add(x=add(x=x), y=out)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        add(x=add(x=add(x=x)), y=out)
        hr.axpy(10, own, out)
    del own
    fresh = [hr.full(1000, 7, dtype=hr.float32, device="cuda") for _ in range(8)]
    x += 100
    graph.replay()
    assert bool((out == 113).all())
    assert all((array.numpy() == 7).all() for array in fresh)


def test_a_graph_keeps_its_own_interpreted_programs(cuda, torch):
    x, out = torch.ones(1000, device="cuda"), torch.zeros((), device="cuda")

    def work(offset):
        hr.asarray(out)[...] = hr.sum(hr.asarray(x) * 2 + offset)

    work(0)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work(1)
    work(5)
    x += 2
    graph.replay()
    assert out.item() == 7000


def test_to_device_takes_a_stream(cuda, torch):
    for stream in torch.cuda.Stream(), hr.Queue("cuda"):
        x = hr.arange(3, device="cpu").to_device("cuda", stream=stream)
        assert x.to_device("cpu", stream=stream).numpy().tolist() == [0, 1, 2]
