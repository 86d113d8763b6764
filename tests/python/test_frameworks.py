"""PyTorch's, CuPy's and JAX's arrays. On a GPU a slow kernel comes first, so wrong order shows."""

import contextlib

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
