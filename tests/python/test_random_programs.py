"""Deferring may change only time. Random programs run fused, unfused and in NumPy."""

import contextlib
import random
import threading

import headrace as hr
import numpy as np
from headrace import _core
from numpy.testing import assert_array_equal


@contextlib.contextmanager
def fusion(is_on):
    before = _core.is_fusion_on()
    _core.set_fusion(is_on)
    try:
        yield
    finally:
        _core.set_fusion(before)


class Program:
    """Random steps whose results are exact, so that every bit must agree.

    The choices depend only on the seed and on shapes, so each library gets the same ones.
    """

    def __init__(self, xp, seed, make, dtype):
        self.xp, self.dice, self.make, self.dtype = xp, random.Random(seed), make, dtype
        self.arrays, self.exports, self.seen = [], [], []
        for _ in range(3):
            self.new()

    def pick(self):
        return self.dice.choice(self.arrays)

    def keep(self, array):
        if array.ndim > 0:
            self.arrays.append(array)
        else:
            self.seen.append(array)

    def values(self, shape):
        numbers = [self.dice.randint(-9, 9) for _ in range(int(np.prod(shape)))]
        return self.make(np.array(numbers, self.dtype).reshape(shape))

    def like(self, shape):
        """A view of some array, or else new values, that broadcasts to the shape."""
        for _ in range(4):
            x = self.pick()
            if x.ndim <= len(shape) and x.size > 0:
                wanted = shape[len(shape) - x.ndim :]
                starts = [
                    self.dice.randint(0, max(0, n - m))
                    for n, m in zip(x.shape, wanted, strict=True)
                ]
                return x[
                    tuple(
                        slice(s, s + (m if m <= n else 1))
                        for s, n, m in zip(starts, x.shape, wanted, strict=True)
                    )
                ]
        return self.values(shape)

    def part(self, x):
        def cut(n):
            ends = sorted(self.dice.randint(0, n) for _ in range(2))
            return self.dice.choice(
                [
                    slice(None),
                    slice(None),
                    slice(ends[0], ends[1] + 1),
                    slice(None, None, -1),
                    slice(1, None, 2),
                ]
            )

        return x[tuple(cut(n) for n in x.shape)]

    def small(self, x):
        return self.xp.clip(x, -50, 50)

    def new(self):
        shape = [self.dice.choice([1, 2, 3, 4, 6, 12]) for _ in range(self.dice.randint(1, 3))]
        constant = self.xp.zeros_like(self.values(shape)) if self.dice.random() < 0.2 else None
        self.keep(self.values(shape) if constant is None else constant)

    def arithmetic(self):
        x, xp = self.pick(), self.xp
        y = self.dice.choice([self.like(x.shape), self.dice.randint(-3, 3)])
        function = self.dice.choice(
            [xp.add, xp.subtract, xp.multiply, xp.maximum, lambda a, b: xp.where(a > b, a, -b)]
        )
        self.keep(self.small(function(x, y)))

    def outer(self):
        x, y = self.pick(), self.pick()
        if x.ndim + y.ndim <= 4 and x.size * y.size < 2000:
            self.keep(self.small(x[(..., *[None] * y.ndim)] - y))

    def view(self):
        x = self.pick()
        self.keep(
            self.dice.choice([self.part, lambda a: a.T, lambda a: a[None] if a.ndim < 4 else a])(x)
        )

    def reshape(self):
        # Whether a reshape copies depends on the layout, so it is never written.
        x = self.pick()
        self.keep(self.xp.reshape(x, (2, -1) if x.size % 2 == 0 < x.size else -1) + 1)

    def fold(self):
        x, xp = self.pick(), self.xp
        axis, keepdims = self.dice.choice([None, *range(x.ndim)]), self.dice.random() < 0.5
        name = self.dice.choice(["sum", "max", "min", "argmax"]) if x.size else "sum"
        self.keep(
            self.small(
                xp.astype(
                    xp.asarray(getattr(xp, name)(x, axis=axis, keepdims=keepdims)), self.dtype
                )
            )
        )

    def normalise(self):
        x, xp = self.pick(), self.xp
        axis = self.dice.choice([-1, -1, 0])
        if x.size:
            shifted = x - xp.max(x, axis=axis, keepdims=True)
            self.keep(
                self.small(
                    shifted * 2 - xp.sum(shifted, axis=axis, keepdims=True, dtype=self.dtype)
                )
            )

    def scan(self):
        x = self.pick()
        self.keep(
            self.small(
                self.xp.cumulative_sum(x, axis=self.dice.randrange(x.ndim), dtype=self.dtype)
            )
        )

    def rearrange(self):
        x, xp = self.pick(), self.xp
        axis, shift = self.dice.randrange(x.ndim), self.dice.randint(-3, 3)
        places = [
            self.dice.randint(-x.shape[axis], x.shape[axis] - 1) for _ in range(3 if x.size else 0)
        ]
        choices = [
            lambda: xp.roll(x, shift, axis=axis) - xp.roll(x, 1, axis=0),
            lambda: xp.concat([x, x[..., ::-1]], axis=axis) if x.size < 500 else x,
            lambda: xp.take(x, places, axis=axis) if places else x,
            lambda: x[x > shift],
            lambda: xp.reshape(xp.sum(x[x > shift], dtype=self.dtype), 1),
            lambda: xp.reshape(xp.max(x[x >= xp.min(x)]) - xp.min(x[x >= xp.max(x)]), 1)
            if x.size
            else x,
            lambda: xp.take(xp.reshape(x, -1) * 2 - shift, places[:1]) if places else x,
        ]
        self.keep(self.small(self.dice.choice(choices)()))

    def piecewise(self):
        """Arrays that are made of parts, and that are dropped once they have been read."""
        x, xp = self.pick(), self.xp
        for _ in range(self.dice.randint(1, 3) if 0 < x.size < 500 else 0):
            axis, way = self.dice.randrange(x.ndim), self.dice.randrange(5)
            if way == 0:
                widths = [(self.dice.randint(0, 2), self.dice.randint(0, 2)) for _ in x.shape]
                x = xp.pad(x, widths, constant_values=3)
            elif way == 1:
                x = xp.concat([x - 1, x, x[::-1] * 2], axis=axis)
            elif way == 2 and x.ndim < 4:
                x = xp.stack([x + 1, -x], axis=axis + 1)
            elif way == 3:
                x, before = x * 2, x
                x[1:-1] = before[2:] - before[:-2]
                x[1:-1] += x[2:]
            else:
                x = x + 1
                target = self.part(x)
                target[...] = self.like(target.shape) - 1
            x = self.part(x) if self.dice.random() < 0.3 else x
            if x.size == 0:
                return
        x = self.dice.choice([x, x[1:] - x[:-1], xp.roll(x, 1, axis=-1) + x])
        total = xp.sum(x, axis=self.dice.choice([None, 0, -1]), dtype=self.dtype)
        for result in self.dice.choice([[x], [total * 2], [x, total - 1]]):
            self.keep(self.small(result))

    def write(self):
        target = self.part(self.pick())
        value = self.dice.choice([self.like(target.shape), self.dice.randint(-3, 3)])
        way = self.dice.randrange(4)
        if way == 0:
            # NumPy itself mishandles some overlaps of one axis.
            target[...] = np.copy(value) if self.xp is np else value
        elif way == 1:
            target -= value
            self.xp.clip(target, -50, 50, out=target)
        elif way == 2:
            target[target > 2] = -1
        else:
            target[...] = self.small(self.like(target.shape) + value)

    def drop(self):
        if len(self.arrays) > 2:
            self.arrays.pop(self.dice.randrange(len(self.arrays)))

    def look(self):
        self.seen.append(np.array(self.pick()))

    def export(self):
        x = self.pick()
        self.exports.append(np.asarray(x))
        self.exports[:] = self.exports[-self.dice.randint(1, 2) :]

    def write_an_export(self):
        if self.exports:
            self.exports.pop()[...] = self.dice.randint(-3, 3)

    def run(self, count, shares):
        steps = [self.arithmetic] * 6 + [self.view, self.write, self.drop] * 4
        steps += [self.fold, self.rearrange, self.normalise, self.piecewise] * 2
        steps += [self.new, self.outer, self.reshape, self.scan, self.look]
        steps += [self.export, self.write_an_export] if shares else []
        for _ in range(count):
            self.dice.choice(steps)()
        return [np.array(array) for array in self.arrays + self.seen]


def assert_program_agrees(seed, device, count, modes=(True, False)):
    dtype = np.dtype(["float32", "int32", "float64"][seed % 3 if device == "cpu" else 0])
    shares = device == "cpu" and seed % 2 == 0
    expected = Program(np, seed, np.array, dtype).run(count, shares)
    for is_on in modes:
        with fusion(is_on):
            program = Program(hr, seed, lambda a: hr.asarray(a, device=device, copy=True), dtype)
            found = program.run(count, shares)
        for own, wanted in zip(found, expected, strict=True):
            assert_array_equal(own, wanted, f"seed {seed}, fusion {is_on}", strict=True)


def test_random_programs_give_numpys_bits(device):
    for seed in range(400 if device == "cpu" else 60):
        assert_program_agrees(seed, device, 60, modes=[True, False] if device == "cpu" else [True])


def test_threads_run_random_programs_together():
    failures = []

    def work(first):
        try:
            for seed in range(first, first + 15):
                assert_program_agrees(seed, hr.Device("cpu"), 60, modes=[True])
        except Exception as error:
            failures.append(error)

    threads = [threading.Thread(target=work, args=(1000 + 15 * k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert failures == []
