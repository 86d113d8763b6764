"""The work of test_interpreter.py. As a program, it saves the results of one group of cases."""

import os
import sys

import headrace as hr
import numpy as np

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
NARROW_REALS = ["float16", "bfloat16", "float8_e4m3fn"]

OF_NUMBERS = "negative abs sign add subtract multiply floor_divide remainder minimum maximum"
OF_INTEGERS = "bitwise_invert bitwise_and bitwise_or bitwise_xor bitwise_left_shift"
OF_INTEGERS += " bitwise_right_shift fmod"
OF_REALS = "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh"
OF_REALS += " asinh acosh atanh floor ceil trunc rint pow atan2 hypot copysign divide nextafter"
OF_COMPLEX = "negative conj sqrt exp add multiply divide"
COMPARISONS = "less less_equal equal not_equal"
BINARY = {*OF_NUMBERS.split()[3:], *OF_INTEGERS.split()[1:], *OF_REALS.split()[-6:]}
BINARY |= set(COMPARISONS.split())


def edge_values(name):
    if name == "bool":
        return np.array([False, True])
    if name in INTEGERS:
        low, high = np.iinfo(name).min, np.iinfo(name).max
        near = [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64, 100, -1, -2, -7, -100]
        ends = [low, low + 1, high - 1, high, high // 3]
        return np.concatenate([np.array(near).astype(name), np.array(ends, name)])
    sizes = [0, 1e-40, 1e-5, 0.3, 0.5, 1, 1.5, 2.5, 7.1, 127.9, 300, 7e4, 3e9, 1e19, 3e38, np.inf]
    reals = np.array([*sizes, *(-size for size in map(float, sizes)), np.nan])
    if name.startswith("complex"):
        return np.stack([reals, np.roll(reals, 3)], axis=1).view("c16")[:, 0].astype(name)
    return reals.astype("f8" if name == "float64" else "f4")


def stacked(values, bits):
    """Value k at place k of the first axis. They are selected, so that they share a kernel."""
    for is_odd in bits:
        pairs = zip(values[::2], [*values[1::2], values[-1]], strict=False)
        values = [hr.where(is_odd, odd, even) for even, odd in pairs]
    return values[0]


def functions_of(name):
    if name == "bool":
        return "bitwise_invert bitwise_and bitwise_or bitwise_xor equal"
    if name in NARROW_REALS:
        return "add multiply less"
    if name.startswith("complex"):
        return OF_COMPLEX
    return f"{OF_NUMBERS} {COMPARISONS} {OF_INTEGERS if name in INTEGERS else OF_REALS}"


def results_for(name, reals, make):
    """The operations of a type, and its conversions to integers and to reals."""

    def cast(x, *names):
        for to in names:
            x = hr.astype(x, getattr(hr, to), copy=False)
        return x

    edges = edge_values(name)
    places, a, b = np.meshgrid(range(64), edges, edges, indexing="ij")
    bits = [make(places >> k & 1 == 1) for k in range(6)]
    a, b = cast(make(a), name), cast(make(b), name)
    values = [getattr(hr, f)(*([a, b] if f in BINARY else [a])) for f in functions_of(name).split()]
    if name in INTEGERS:
        values += [a + 100, hr.minimum(a, -3 if name.startswith("int") else 3)]
    held = "float32" if name in NARROW_REALS else name
    results = [stacked([cast(value, held) for value in values], bits)]
    if not name.startswith("complex"):
        results.append(stacked([cast(a, to, "int64") for to in ["bool", *INTEGERS]], bits))
        results.append(stacked([cast(a, to, reals[-1]) for to in [*NARROW_REALS, *reals]], bits))
    return results


def maps(device):
    """Every operation and conversion of each type, on all pairs of its edge values."""
    count = 2 if device.supports(hr.float64) else 1
    reals, complexes = ["float32", "float64"][:count], ["complex64", "complex128"][:count]
    for name in ["bool", *INTEGERS, *NARROW_REALS, *reals, *complexes]:
        results = results_for(name, reals, on(device))
        hr.evaluate(*results)
        for what, result in zip(["operations", "as integers", "as reals"], results, strict=False):
            yield f"{name} {what}", result


def layouts(xp, make):
    """Work whose results are exact, so that NumPy's must be the same."""
    dice = np.random.default_rng(0)

    def values(shape, dtype="float32"):
        return make(dice.integers(-9, 10, shape).astype(dtype))

    x = values((2, 3, 2, 3, 2, 3, 2, 3))
    yield "eight axes", x[:, ::-1] * xp.reshape(x, x.shape[::-1]).T - x[::-1]
    parts = values((12, 70), "int16")
    yield "many operands", sum(parts[k] * (k - 5) for k in range(12))
    rows = [parts[0] * 3 + parts[1] * k for k in range(-3, 3)]
    products = [a - b for a in rows for b in rows]
    yield "many registers", sum(products) + sum(p * p for p in reversed(products))
    for dtype in ("int8", "uint16", "float32", "int64", "complex64", "bool"):
        x = values(300, dtype)
        yield f"gather of {dtype}", xp.take(x, values(50, "int64"))
        yield f"compaction of {dtype}", x[values(300) > 0]
    for shape in [(1,), (3, 0), (700, 3), (5, 5), (3, 257), (2, 1500), (7, 9, 11)]:
        x = values(shape)[..., ::-1]
        for axis in (0, -1):
            yield f"sum of {shape} along {axis}", xp.sum(x * 2, axis=axis) + 1
            yield f"scan of {shape} along {axis}", xp.cumulative_sum(x - 1, axis=axis)
        if x.size:
            yield f"argmax of {shape}", xp.argmax(x, axis=-1)
            yield f"minimum of {shape}", xp.min(xp.astype(x, xp.int8).T)
    yield "two folded axes", xp.sum(values((6, 5, 7), "complex64"), axis=(0, 2))
    yield "product", xp.prod(xp.sign(values((4, 40)) + 0.5) * 2, axis=1)
    yield "variance", xp.var(make(np.tile(np.float32([1000, 1002]), (3, 16))), axis=1)
    x = values((9, 40))
    x[1::2, 3:] *= x[0, 3:] + 1
    yield "update", x
    for shape in [(50, 3), (9, 40), (3, 700)]:
        x = values(shape)
        shifted = x - xp.max(x, axis=1, keepdims=True)
        yield f"two passes over {shape}", shifted * xp.sum(shifted, axis=1, keepdims=True)
        del shifted
        path = xp.cumulative_sum(x, axis=1)
        twice = xp.cumulative_sum(path - xp.min(path, axis=1, keepdims=True), axis=1)
        del path
        yield f"two scans of {shape}", twice - x
        yield f"extreme of a scan of {shape}", xp.max(xp.cumulative_sum(x, axis=1), axis=1)
        totals = xp.sum(x, axis=1, keepdims=True) + values((shape[0], 1))
        x -= totals
        yield f"rows of {shape} in place", x
        yield f"totals of {shape}", totals


def formulas(device):
    """Sixty that differ, of which half end in a fold."""
    x = hr.asarray(np.linspace(1, 2, 1000, dtype="f4"), device=device, copy=True)
    for length in range(30):
        y = x
        for _ in range(length):
            y = hr.sqrt(y + x)
        yield f"map {length}", y * 2
        del y
        yield f"fold {length}", hr.sum(sum([x] * (length + 1)))


def on(device):
    return lambda host: hr.asarray(host, device=device, copy=True)


if __name__ == "__main__":
    group, device, path = sys.argv[1], hr.Device(sys.argv[2]), sys.argv[3]
    cases = layouts(hr, on(device)) if group == "layouts" else globals()[group](device)
    np.savez(path, **{name: np.array(value) for name, value in cases})
    # Oclgrind may crash when a process ends with a live queue.
    os._exit(0)
