"""Small inputs that fusing or deferring could get wrong, and failures in the middle of work."""

import signal
import sys

import headrace as hr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from programs import output_of


def test_an_indexed_update_reads_its_own_target(device):
    x = hr.asarray([1, 2, 3, 4], device=device)
    x[hr.arange(4, device=device)] = 2 * x
    x += x[::-1]
    assert x.tolist() == [10] * 4


def test_a_product_is_rounded_before_its_maximum_is_subtracted(device):
    host = np.random.default_rng(1).normal(size=(64, 4)).astype("f4")
    x = hr.asarray(host, device=device, copy=True)
    e = hr.exp(x * 1e10 - (x * 1e10).max(axis=1, keepdims=True))
    assert_array_equal(e / e.sum(axis=1, keepdims=True), np.eye(4)[host.argmax(axis=1)])


def test_a_variance_far_from_zero(device):
    host = np.random.default_rng(1).normal(1e7, size=1000).astype("f4")
    assert_allclose(hr.asarray(host, device=device).var(), host.var(dtype="f8"), rtol=1e-3)
    assert hr.full(1000, 3e38, dtype=hr.float32, device=device).var() == 0
    assert hr.isnan(hr.arange(6, dtype=hr.float32, device=device).var(ddof=6))


def test_an_f64_is_rounded_once_to_f16():
    assert (hr.asarray(65519.0, device="cpu") + 0.999).astype(hr.float16) == 65504


def test_narrow_and_impossible_indices(device):
    x = hr.arange(256, device=device)
    assert x[hr.asarray([150], dtype=hr.uint8, device=device)].tolist() == [150]
    assert x[hr.asarray([-1], dtype=hr.int8, device=device)].tolist() == [255]
    with pytest.raises(IndexError):
        hr.zeros(0, device=device)[[1]] = 1


def test_a_call_that_is_refused_writes_nothing():
    x = hr.arange(4, device="cpu")
    x[1:] *= 10
    for write in (lambda: x.__iadd__(0.5), lambda: x.__setitem__(x > 5, [1, 2])):
        with pytest.raises((TypeError, ValueError)):
            write()
    assert x.tolist() == [0, 10, 20, 30]


def test_arrays_keep_their_values_after_ctrl_c():
    """An update that was recorded is made whole and once, wherever the interrupt falls."""

    def interrupt(*_):
        raise KeyboardInterrupt

    x, steps = hr.zeros(20_000, device="cpu"), 0
    earlier = signal.signal(signal.SIGALRM, interrupt)
    try:
        for attempt in range(1, 40):
            kept = x + 0
            try:
                signal.setitimer(signal.ITIMER_REAL, attempt * 1e-4)
                while True:
                    x[:] = hr.roll(x, 1) + 1
                    steps += 1
                    if steps % 7 == 0:
                        float(x.sum())
            except KeyboardInterrupt:
                pass
            values = set(x.tolist())
            assert values in ({steps}, {steps + 1})
            assert len(set(kept.tolist())) == 1 and kept[0] <= steps
            steps = int(values.pop())
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
    assert steps > 40


RUNS_OUT_BETWEEN_KERNELS = """
import resource
import headrace as hr

n = 1 << 23
x = hr.arange(float(n))
float(x.sum())
x[1:] += 1
copies = [hr.roll(x, k).cumsum() for k in range(8)]
x *= 2
with open("/proc/self/statm") as status:
    used = int(status.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 3 * x.nbytes, resource.RLIM_INFINITY))
try:
    hr.evaluate()
except MemoryError:
    print("ran out")
resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
print(x[:3].tolist(), [float(each[-1]) for each in copies] == [n * (n + 1) / 2 - 1] * 8)
"""


def test_pending_work_is_finished_once_there_is_memory_again():
    output = output_of(
        sys.executable, "-c", RUNS_OUT_BETWEEN_KERNELS, env={"HEADRACE_DEVICE": "cpu"}
    )
    assert output == "ran out\n[0.0, 4.0, 6.0] True\n"


@pytest.mark.parametrize(
    "step", ["x += 1", "x[1:] = x[:-1] + 1", "x = hr.where(x > 0, x, x.sum()) + 1"]
)
def test_loops_that_never_look_stay_in_bounded_memory(step):
    program = f"""
import headrace as hr
x = hr.zeros(3)
for steps in 10_000, 60_000:
    for _ in range(steps):
        {step}
    print(open("/proc/self/statm").read().split()[1])
"""
    pages = output_of(sys.executable, "-c", program, env={"HEADRACE_DEVICE": "cpu"}).split()
    assert int(pages[1]) - int(pages[0]) < 512


@pytest.mark.parametrize("device", ["opencl"], indirect=True)
def test_launches_that_outrun_the_device_stay_in_bounded_memory(device):
    program = f"""
import headrace as hr
x = hr.ones(20_000, dtype=hr.float32, device="{device}")
for steps in 10_000, 40_000:
    for _ in range(steps):
        hr.scal(-1, x)
    print(open("/proc/self/statm").read().split()[1])
    assert x[0] == 1
"""
    pages = output_of(sys.executable, "-c", program).split()
    assert int(pages[1]) - int(pages[0]) < 2048


@pytest.mark.parametrize(
    "write",
    [
        lambda host, x, a: x.sort(),
        lambda host, x, a: hr.copyto(host, 7),
        lambda host, x, a: hr.scal(3, x),
        lambda host, x, a: hr.Map("x *= 3;")(x=x),
        lambda host, x, a: hr.random.Generator(1).uniform(out=x),
        lambda host, x, a: hr.random.Generator(1).uniform(out=host),
        lambda host, x, a: hr.random.Generator(1).uniform_matrix(a),
    ],
)
@pytest.mark.parametrize("is_own", [False, True])
def test_a_write_inside_fused_follows_the_deferred_reads(write, is_own):
    values = [[4.0, 3.0], [2.0, 1.0]]
    x = hr.array(values, device="cpu") if is_own else hr.asarray(np.array(values))
    host, a = x.numpy(), hr.dense(x)
    with hr.fused():
        doubled = hr.asarray(host) * 2
        write(host, x, a)
    assert host.tolist() != values and doubled.tolist() == [[8, 6], [4, 2]]


def test_the_scalars_of_an_unstacked_vector_keep_their_values():
    x = hr.arange(4, device="cpu")
    scalars, rows = hr.unstack(x), hr.unstack(x.reshape(2, 2))
    x += 10
    assert scalars == (0, 1, 2, 3) and rows[1].tolist() == [12, 13]


@pytest.mark.parametrize("length", [64, 1000])
def test_a_rows_wide_result_leaves_its_narrow_ones_alone(device, length, monkeypatch):
    monkeypatch.setenv("HEADRACE_INTERPRET", "none")

    def results(x):
        place = x.argmax(axis=1, keepdims=True)
        shifted = x - x.min(axis=1, keepdims=True)
        return place, shifted, shifted.sum(axis=1)

    host = np.random.default_rng(1).integers(-99, 99, (3, length), dtype=np.int32)
    with hr.Queue(device):
        found = results(hr.array(host, device=device))
    for actual, expected in zip(found, results(host), strict=True):
        assert_array_equal(actual, expected)
