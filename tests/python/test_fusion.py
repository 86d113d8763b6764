"""What is fused, when it runs, and that it keeps its values."""

import random
import re
import threading

import headrace as hr
import numpy as np
import pytest
from headrace import _core
from numpy.testing import assert_allclose, assert_array_equal


def kernels_of(*arrays):
    return re.findall(r"^  \d+\. (.*)", _core.explain(list(arrays)), re.MULTILINE)


def test_threads_write_their_own_parts_of_one_array():
    x = hr.zeros((4, 300), device="cpu")

    def work(row):
        for k in range(300):
            x[row, k] = k

    threads = [threading.Thread(target=work, args=(row,)) for row in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_array_equal(x, np.tile(np.arange(300.0), (4, 1)))


def test_fusing_changes_no_bit_of_a_formula(device):
    host = np.random.default_rng(1).uniform(0.1, 9, (3, 1000)).astype("f4")

    def formula(xp, a, b, c):
        return (a * b + c) / xp.sqrt(a - 0.05) - (b / 4) ** 2, xp.astype(a * b, "f2") * 0.1 + 1

    expected = formula(np, *host)
    for own, wanted in zip(
        formula(hr, *hr.asarray(host, device=device, copy=True)), expected, strict=True
    ):
        assert_array_equal(own, wanted, strict=True)


def test_a_shared_bf16_divisor_gives_the_rounded_quotient(device):
    words = np.random.default_rng(1).integers(0, 1 << 16, 1000, np.uint32) << 16
    host = np.concatenate([words.view("f4"), np.array([0, np.inf, 1e-40, 3e38], "f4")])
    a = hr.asarray(host, device=device, copy=True).astype(hr.bfloat16)
    wide = a.astype(hr.float32).numpy()
    with np.errstate(all="ignore"):
        right = hr.asarray(wide[:, None] / wide).astype(hr.bfloat16).astype(hr.float32)
    assert_array_equal((a[:, None] / a).astype(hr.float32), right)


class TestCasesThatOtherLibrariesGotWrong:
    def test_a_write_does_not_overtake_a_pending_copy(self, device):
        s, d = hr.arange(3.0, device=device), hr.empty(3, device=device)
        d[:] = s
        s += 1
        assert (d.tolist(), s.tolist()) == ([0, 1, 2], [1, 2, 3])

    def test_an_update_reads_its_own_target(self, device):
        x = hr.asarray([1, 2, 3, 4], device=device)
        x[:] = 2 * x
        x += x[::-1]
        x[1:] -= x[:-1]
        assert x.tolist() == [10, 0, 0, 0]

    def test_the_same_operations_with_other_sharing(self, device):
        three, five, two = (hr.asarray([value], device=device) for value in (3, 5, 2))
        results = []
        for which in 1, 0:
            pair = three + five, three + two
            results.append((pair[0] * pair[1] - pair[which]).item())
        assert results == [35, 32]

    def test_a_loop_that_keeps_adding_inputs(self):
        u, v = hr.zeros(2, device="cpu"), hr.zeros(2, device="cpu")
        for _ in range(1000):
            u += hr.ones((2, 2), device="cpu").sum(1)
            v += u
        assert (u.tolist(), v.tolist()) == ([2000] * 2, [1001000] * 2)

    def test_an_f16_intermediate_is_rounded(self, device):
        x = hr.asarray([300], dtype=hr.float16, device=device)
        y = x * x
        assert [a.item() for a in (y / x, hr.isinf(y), y)] == [np.inf, True, np.inf]

    def test_floor_division(self, device):
        assert (hr.asarray(-4.4, dtype=hr.float32, device=device) // 0.1).item() == -45
        whole, rest = divmod(hr.asarray(120, dtype=hr.int8, device=device), -27)
        assert (whole.item(), rest.item()) == (-5, -15)

    def test_a_number_outside_the_arrays_type(self, device):
        assert (hr.asarray([1], dtype=hr.uint8, device=device) < 256).tolist() == [True]

    def test_a_masked_prefix_in_a_row(self, device):
        host = np.full((2, 4098), -np.inf, "f4")
        host[0, -2:] = 0
        x = hr.asarray(host, device=device, copy=True)
        e = hr.exp(x - x.max(axis=1, keepdims=True))
        p = (e / e.sum(axis=1, keepdims=True)).numpy()
        assert p[0].tolist() == [0] * 4096 + [0.5, 0.5] and np.isnan(p[1]).all()

    def test_a_row_far_from_zero(self, device):
        x = hr.asarray([[40000, 40001, 40002, 40003]], dtype=hr.float32, device=device)
        y = (x - x.mean(-1, keepdims=True)) / hr.sqrt(x.var(-1, keepdims=True) + 1e-5)
        assert_allclose(y, [[-1.3416, -0.4472, 0.4472, 1.3416]], atol=1e-4)


def test_a_formula_is_one_kernel_with_several_outputs():
    a, b = (hr.random.Generator(seed, device="cpu").normal(100_000) for seed in (1, 2))
    shared = hr.exp(a * b)
    first, second = shared + a, shared - b
    del shared
    assert kernels_of(first, second) == [
        "map over [100000] reads 1600000 and writes 1600000 bytes: multiply, exp, add, subtract"
    ]
    hr.evaluate(first)
    assert kernels_of(first, second) == []


def test_a_stencil_is_one_kernel_in_place():
    u, spare = (hr.random.Generator(seed, device="cpu").normal((300, 300)) for seed in (1, 2))
    spare[1:-1, 1:-1] = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
    rolled = hr.roll(u, 1, axis=0) + hr.roll(u, -1, axis=1) - 2 * u
    for array in spare, rolled:
        [kernel] = kernels_of(array)
        assert "copy" not in kernel and "reads 720000 " in kernel


def test_a_fold_that_is_asked_for_twice_runs_once():
    x = hr.random.Generator(1, device="cpu").normal(100_000)
    first, other, second = (x * x).sum(), (x * 2).sum(), (x * x).sum()
    [kernel] = kernels_of(first, other, second)
    assert "2 multiply, 2 sum" in kernel
    assert first == second != other


def test_a_look_postpones_large_work_that_it_does_not_need():
    x = hr.random.Generator(1, device="cpu").normal((600, 500))
    host = np.array(x)
    centred, largest = x - 1, x.max(axis=0)
    assert float(centred.sum()) == pytest.approx((host - 1).sum())
    assert len(kernels_of(centred)) == len(kernels_of(largest)) == 1
    x[...] = 0
    hr.evaluate()
    assert kernels_of(centred, largest) == []
    assert_array_equal(centred, host - 1)
    assert_array_equal(largest, host.max(axis=0))


def test_a_small_product_stores_no_term():
    x = hr.random.Generator(1, device="cpu").normal((20, 30))
    [kernel] = kernels_of(x @ x.T)
    assert kernel.startswith("fold over [20, 30, 20] reads 4800 and writes 3200")


def test_the_cpu_packs_a_column_that_it_broadcasts():
    m = hr.random.Generator(1, device="cpu").normal((300, 300))
    host = np.array(m)
    scaled = m * m[:, 0]
    assert kernels_of(scaled)[0].startswith("map over [300] reads 2400 and writes 2400")
    assert_array_equal(scaled, host * host[:, 0])


def test_no_limit_on_operands_numbers_or_depth():
    arrays = [hr.arange(k, k + 5.0, device="cpu") for k in range(100)]
    total = hr.zeros(5, device="cpu")
    for turn in range(3000):
        total = total + arrays[turn % 100] * (turn + 0.5)
    assert_array_equal(
        total, sum(np.arange(k % 100, k % 100 + 5.0) * (k + 0.5) for k in range(3000))
    )


def test_a_loop_that_never_looks_runs_in_bounded_memory():
    def resident():
        with open("/proc/self/statm") as status:
            return int(status.read().split()[1]) * 4096

    x = hr.zeros(100, device="cpu")
    for step in range(1_000_000):
        x = x + 1
        if step == 100_000:
            before = resident()
    assert resident() - before < 4 << 20 and x[0] == 1_000_000


def test_pending_work_does_not_hold_dropped_arrays_without_bound():
    size = hr.Device("cpu").memory_bytes // 16 // 8 // 4
    total = hr.zeros(2, device="cpu")
    for _ in range(8):
        total = total + hr.empty(size, device="cpu")[:2]
    assert sum(kernel.count(" add") for kernel in kernels_of(total)) <= 1
    assert "8 add" not in "".join(kernels_of(total))
    hr.Device("cpu").release_memory()


def test_another_librarys_array_is_read_at_once_unless_fused():
    host = np.ones(4)
    shared = hr.asarray(host)
    doubled = shared * 2
    host[:] = 5
    assert doubled.tolist() == [2] * 4
    with hr.fused():
        result = (shared + 1) * 2
        assert len(kernels_of(result)) == 1
        shared += 1
        later = shared - 1
        hr.scal(2, host)
    host[:] = 0
    assert (result.tolist(), later.tolist()) == ([12] * 4, [5] * 4)
    assert hr.fused(lambda x: len(kernels_of(x + 1)))(shared) == 1


def test_a_matrix_sees_later_writes_to_its_elements(device):
    elements = hr.ones((2, 2), dtype=hr.float32, device=device)
    a, before = hr.dense(elements), elements + 0
    elements *= 3
    hr.rank_update(a, elements[0].copy(), before[0])
    assert (a @ before[0]).tolist() == [12, 12] and elements.tolist() == [[6, 6], [6, 6]]


def test_arrays_keep_their_values_when_memory_runs_out():
    x = hr.arange(4.0, device="cpu")
    x[1:] += 10
    huge = hr.broadcast_to(x, (2**40, 4)) + 1
    with pytest.raises(MemoryError):
        hr.evaluate(huge)
    assert x.tolist() == [0, 11, 12, 13] and (+huge[2**39]).tolist() == [1, 12, 13, 14]


def test_an_index_out_of_range_is_raised_by_the_next_look(device):
    x = hr.arange(5, dtype=hr.float32, device=device)
    with pytest.raises(IndexError):
        (hr.take(x, hr.asarray([1, 2**40], device=device)) + 1).numpy()
    with pytest.raises(IndexError, match="index -6 leaves axis 0"):
        x[[0, -6]]
    assert x[hr.asarray([-1], device=device)].tolist() == [4]


def crowded_formula(xp, make, seed):
    """It has more arrays, numbers, shifted views and folds than one kernel can hold."""
    dice, values = random.Random(seed), np.random.default_rng(seed)
    shape = dice.choice([(3, 12), (2, 40), (300, 9)])
    bases = [
        make(values.integers(-9, 9, (shape[0] + 40, shape[1] + 5), "i4"))
        for _ in range(dice.choice([1, 3, 30]))
    ]

    def view():
        i, j = dice.randrange(40), dice.randrange(5)
        return dice.choice(bases)[i : i + shape[0], j : j + shape[1]]

    terms = [view()]
    steps = [
        lambda x: x + view(),
        lambda x: x * dice.randrange(999),
        lambda x: x ^ dice.choice(terms),
        lambda x: x - x.max(axis=1, keepdims=True),
        lambda x: x + x.sum(axis=dice.randrange(2), keepdims=True, dtype=x.dtype),
        lambda x: x - xp.astype(x.argmin(axis=1, keepdims=True), x.dtype),
        lambda x: xp.cumulative_sum(x, axis=1, dtype=x.dtype),
        lambda x: x + xp.roll(view(), dice.randrange(9), axis=1),
    ]
    weights = [dice.random() ** 4 for _ in steps]
    for step in dice.choices(steps, weights, k=90):
        terms.append(step(dice.choice(terms[-3:])))
    return [terms[-1], *dice.sample(terms, dice.choice([0, 2, 20]))]


def test_formulas_past_every_limit_of_a_kernel(device):
    for seed in range(100 if device == "cpu" else 8 if device.is_gpu else 1):
        found = crowded_formula(hr, lambda a: hr.asarray(a, device=device, copy=True), seed)
        for own, wanted in zip(found, crowded_formula(np, np.array, seed), strict=True):
            assert_array_equal(own.numpy(), wanted, f"seed {seed}", strict=True)
