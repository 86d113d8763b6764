#!/usr/bin/env python3
"""Times another library on rows of `headrace bench`, as that command times Headrace.

Reads the rows from stdin, and prints a line of JSON for each that the library can run.
"""

import argparse
import importlib
import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from measure import Row

Work = Callable[[], object]

EVICTION_BYTES = 256 << 20
# A slow call is timed fewer times, to fit this.
BUDGET_US = 500e3
TYPES = {
    "u8": "uint8",
    "u64": "uint64",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "f16": "float16",
    "f32": "float32",
}


@dataclass
class Spec:
    """An array of --in or --out."""

    dtype: str
    shape: list[int]
    order: list[int]

    @staticmethod
    def parse(text: str) -> "Spec":
        name, extents, axes = [*text.split(":"), "", ""][:3]
        shape = [int(extent) for extent in extents.split("x") if extent]
        order = [int(axis) for axis in axes.split(",") if axis]
        return Spec(TYPES[name], shape, order or list(range(len(shape))))


def name_of(row: Row) -> str:
    if "name" not in row and "expr" in row:
        return f"{row['expr']}, {row['in']}" + (f", axes {row['axes']}" if row["axes"] else "")
    return str(row.get("name", row["function"]))


def axes_of(row: Row) -> tuple[int, ...]:
    return tuple(int(axis) for axis in row["axes"].split(","))


class Peer:
    """NumPy, and what the others share with it. Each writes into y where its interface can."""

    module = "numpy"

    def __init__(self, device: str) -> None:
        self.xp: Any = importlib.import_module(self.module)
        self.start(device)
        self.pools: dict[tuple[int, str], Any] = {}
        self.eviction = self.random(EVICTION_BYTES // 4, "float32")

    def start(self, device: str) -> None:
        pass

    def random(self, size: int, dtype: str) -> Any:
        pattern = self.xp.random.rand(1 << 16) * (1 if dtype.startswith("float") else 128)
        return self.xp.tile(pattern.astype(dtype), size // len(pattern) + 1)

    def permuted(self, array: Any, axes: list[int]) -> Any:
        return array.transpose(axes) if axes else array

    def array(self, place: int, spec: Spec, offset: int) -> Any:
        size, key = math.prod(spec.shape), (place, spec.dtype)
        if key not in self.pools or len(self.pools[key]) < offset + size:
            self.pools = {old: pool for old, pool in self.pools.items() if old[0] != place}
            self.pools[key] = self.random(offset + size, spec.dtype)
        flat = self.pools[key][offset : offset + size]
        stored = flat.reshape(tuple(spec.shape[axis] for axis in spec.order))
        return self.permuted(stored, [spec.order.index(axis) for axis in range(len(spec.order))])

    def operands(self, row: Row) -> dict[str, Any]:
        vector = f"f32:{row.get('n')}"
        items = f"{row['in']} {row['out']}" if "in" in row else f"x={vector} y={vector}"
        operands: dict[str, Any] = {}
        for place, item in enumerate(items.split()):
            name, text = item.split("=")
            if text.split(":")[0] in TYPES:
                operands[name] = self.array(place, Spec.parse(text), row["offset"])
            else:
                operands[name] = float(text)
        return operands

    def copy(self, y: Any, x: Any) -> object:
        return self.xp.copyto(y, x)

    def works(self, row: Row, operands: dict[str, Any]) -> dict[str, Work]:
        """By a row's expression, or else its function."""
        xp = self.xp
        a, b, v, x, y = (operands.get(name, self.eviction) for name in "abvxy")
        works: dict[str, Work] = {
            "y = a + b": lambda: xp.add(a, b, out=y),
            "y = x": lambda: self.copy(y, x),
            "y = max(a*x + b, 0)": lambda: xp.clip(a * x + b, 0, None, out=y),
            "y = tanh(a*v + b)*a": lambda: xp.multiply(xp.tanh(a * v + b), a, out=y),
            "y = argmax(x)": lambda: x.argmax(),
            "y = sum(x)": lambda: x.sum(axes_of(row), dtype=y.dtype),
        }
        if row["function"] == "scan":
            works["y = sum(x)"] = lambda: xp.cumsum(x, axes_of(row)[0], out=y)
        return works

    def bind(self, row: Row) -> Work | None:
        return self.works(row, self.operands(row)).get(row.get("expr") or row["function"])

    def once_us(self, work: Work) -> float:
        self.eviction.max()
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1e6

    def median_us(self, work: Work, samples: int) -> float:
        self.once_us(work)
        times = [self.once_us(work)]
        while len(times) < samples and sum(times) < BUDGET_US:
            times.append(self.once_us(work))
        return statistics.median(times)


class NumPy(Peer):
    def start(self, device: str) -> None:
        self.xp.seterr(divide="ignore")

    def works(self, row: Row, operands: dict[str, Any]) -> dict[str, Work]:
        xp = self.xp
        a, b, x, y = (operands.get(name, self.eviction) for name in "abxy")
        # Its quotients are C's, as no element is negative.
        return super().works(row, operands) | {
            "y = (a*3 + b)*a - 7": lambda: xp.subtract((a * 3 + b) * a, 7, out=y),
            "y = a / 7": lambda: xp.floor_divide(a, 7, out=y),
            "y = (a*3 + b) % 11": lambda: xp.fmod(a * 3 + b, 11, out=y),
            "y = a / b": lambda: xp.floor_divide(a, b, out=y),
            "axpy": lambda: xp.add(y, 0.5 * x, out=y),
            "scal": lambda: xp.multiply(x, -1, out=x),
            "copy": lambda: self.copy(y, x),
            "dot": lambda: xp.dot(x, y),
            "nrm2": lambda: xp.linalg.norm(x),
            "asum": lambda: xp.abs(x).sum(),
            "iamax": lambda: xp.abs(x).argmax(),
        }


class Numexpr(Peer):
    def start(self, device: str) -> None:
        self.evaluate = importlib.import_module("numexpr").evaluate

    def bind(self, row: Row) -> Work | None:
        axes = row.get("axes") or ""
        texts = {
            "y = a + b": "a + b",
            "y = x": "x",
            "y = max(a*x + b, 0)": "where(a*x + b > 0, a*x + b, 0)",
            "y = tanh(a*v + b)*a": "tanh(a*v + b)*a",
            "y = (a*3 + b)*a - 7": "(a*3 + b)*a - 7",
            "y = (a*3 + b) % 11": "(a*3 + b) % 11",
            "y = sum(x)": f"sum(x, axis={axes})",
            "axpy": "y + a*x",
            "scal": "a*y",
            "copy": "x",
            "dot": "sum(x*y)",
            "asum": "sum(abs(x))",
        }
        text = texts.get(row.get("expr") or row["function"])
        # It has no 1- or 2-byte types, no scans, and sums along one axis.
        if (
            not text
            or not any(name in row.get("in", "f32") for name in ("f32", "i32", "i64"))
            or row["function"] == "scan"
            or "," in axes
        ):
            return None
        operands = {
            name: self.xp.float32(value) if isinstance(value, float) else value
            for name, value in ({"a": -1.0} | self.operands(row)).items()
        }
        out = None if text.startswith("sum") else operands["y"]
        return lambda: self.evaluate(text, local_dict=operands, out=out)


class CuPy(Peer):
    module = "cupy"

    def start(self, device: str) -> None:
        self.xp.cuda.Device(int(device.partition(":")[2] or 0)).use()

    def works(self, row: Row, operands: dict[str, Any]) -> dict[str, Work]:
        a, b, v, x, y = (operands.get(name, self.eviction) for name in "abvxy")
        kernel = self.xp.ElementwiseKernel
        relu = kernel("T x, float32 a, float32 b", "T y", "y = T(fmaxf(a*float(x) + b, 0.f))")
        tanh = kernel(
            "T a, T v, T b", "T y", "y = T(tanhf(float(a)*float(v) + float(b))*float(a))", "fused"
        )
        return super().works(row, operands) | {
            "y = max(a*x + b, 0)": lambda: relu(x, a, b, y),
            "y = tanh(a*v + b)*a": lambda: tanh(a, v, b, y),
        }

    def once_us(self, work: Work) -> float:
        start, end = self.xp.cuda.Event(), self.xp.cuda.Event()
        self.eviction.sum()
        start.record()
        work()
        end.record()
        end.synchronize()
        return float(self.xp.cuda.get_elapsed_time(start, end)) * 1e3


class Torch(Peer):
    module = "torch"

    def start(self, device: str) -> None:
        self.device = device
        if device != "cpu":
            self.xp.cuda.set_device(int(device.partition(":")[2] or 0))

    def random(self, size: int, dtype: str) -> Any:
        scale = 1 if dtype.startswith("float") else 128
        pattern = (self.xp.rand(1 << 16, device=self.device) * scale).to(getattr(self.xp, dtype))
        return pattern.repeat(size // len(pattern) + 1)

    def permuted(self, array: Any, axes: list[int]) -> Any:
        return array.permute(axes) if axes else array

    def copy(self, y: Any, x: Any) -> object:
        return y.copy_(x)

    def window(self, row: Row) -> Callable[..., object]:
        functions = self.xp.nn.functional
        stride, padding = int(row["stride"]), int(row["padding"])
        if groups := row["groups"]:
            return lambda x, w: functions.conv2d(x, w, None, stride, padding, 1, groups)
        pool = functions.max_pool2d if row["pool"] == "max" else functions.avg_pool2d
        size = int(row["window"])
        return lambda x: pool(x, size, stride, padding)

    def works(self, row: Row, operands: dict[str, Any]) -> dict[str, Work]:
        if row["function"] not in ("pool", "conv"):
            return super().works(row, operands)
        window, inputs = self.window(row), [operands[name] for name in "xw" if name in operands]
        return {row["function"]: lambda: window(*inputs)}

    def once_us(self, work: Work) -> float:
        if self.device == "cpu":
            return super().once_us(work)
        start, end = (self.xp.cuda.Event(enable_timing=True) for _ in range(2))
        # Twice, so that the device is still busy while Python hands over the work.
        self.eviction.sum()
        self.eviction.sum()
        start.record()
        work()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1e3


class CompiledTorch(Torch):
    def function(self, row: Row, y: Any) -> Callable[..., object] | None:
        """Of the row's inputs, in their order. It makes its own output, in y's layout."""
        torch, dtype = self.xp, y.dtype
        if row["function"] in ("pool", "conv"):
            return self.window(row)
        axes = axes_of(row) if row.get("axes") else ()
        if row["function"] == "scan":
            return lambda x: x.cumsum(axes[0])
        layout = torch.contiguous_format if y.is_contiguous() else torch.channels_last
        functions: dict[str, Callable[..., object]] = {
            "y = a + b": lambda a, b: a + b,
            "y = x": lambda x: x.clone(memory_format=layout),
            "y = max(a*x + b, 0)": lambda x, a, b: torch.relu(a * x + b),
            "y = tanh(a*v + b)*a": lambda a, v, b: torch.tanh(a * v + b) * a,
            "y = argmax(x)": lambda x: x.argmax(),
            "y = sum(x)": lambda x: x.sum(axes, dtype=dtype),
        }
        return functions.get(row.get("expr", ""))

    def bind(self, row: Row) -> Work | None:
        operands = self.operands(row)
        function = self.function(row, operands.pop("y"))
        if function is None:
            return None
        # After a few shapes of one function it would fall back to eager calls.
        self.xp.compiler.reset()
        compiled = self.xp.compile(function, dynamic=False, fullgraph=True)
        return lambda: compiled(*operands.values())


PEERS: dict[str, type[Peer]] = {
    "NumPy": NumPy,
    "numexpr": Numexpr,
    "CuPy": CuPy,
    "PyTorch": Torch,
    "torch.compile": CompiledTorch,
}


def main(peers: dict[str, type[Peer]]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("device", help="cpu, or as in cuda:0")
    parser.add_argument("--samples", type=int, default=7)
    options = parser.parse_args()
    rows = [json.loads(line) for line in sys.stdin]
    try:
        peer = peers[options.peer](options.device)
    except ImportError as error:
        sys.exit(f"{options.peer} is not installed for {sys.executable}: {error}")
    failed = False
    for row in rows:
        try:
            if work := peer.bind(row):
                us = peer.median_us(work, options.samples)
                timing = {"device": row["device"], "name": name_of(row), "by": options.peer}
                print(json.dumps(timing | {"us": us}), flush=True)
        except Exception as error:  # whatever it is, the other rows are still worth having
            print(f"{options.peer}, {name_of(row)}: {error!r:.300}", file=sys.stderr)
            failed = True
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main(PEERS)
