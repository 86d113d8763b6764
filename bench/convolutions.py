#!/usr/bin/env python3
"""Verifies and times all three passes of the convolutions of real models, beside PyTorch's.

Depthwise layers are left out. PyTorch runs on its CUDA device with TF32 off, or on its CPU.
"""

import argparse
import math
import random
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import headrace as hr
from measure import Scorecard, finish
from product_targets import seconds_of

PASSES = "forward", "input gradient", "weight gradient"
TOLERANCES = {"float64": 1e-12, "float32": 5e-5, "float16": 1e-3, "bfloat16": 8e-3}
MOST_MILLISECONDS = {"resnet18": 45, "mobilenet_v2": 12}  # on an H100, in f32

Times = tuple[float, float]  # in seconds: Headrace's, and PyTorch's


class Layer(NamedTuple):
    """Of a transposed layer, the convolution whose input gradient it is."""

    inputs: int
    outputs: int
    size: int
    taps: int = 1
    stride: int = 1
    groups: int = 1
    rank: int = 2

    def __str__(self) -> str:
        return (
            f"{self.inputs} to {self.outputs} at {self.size}^{self.rank}, {self.taps} taps, "
            f"stride {self.stride}" + f", {self.groups} groups" * (self.groups > 1)
        )

    @property
    def padding(self) -> int:
        return (self.taps - self.stride + 1) // 2 if self.taps > self.stride else 0

    def shapes(self, batch: int) -> list[tuple[int, ...]]:
        """Of x, the weights and y."""
        result = (self.size + 2 * self.padding - self.taps) // self.stride + 1
        return [
            (batch, self.inputs, *[self.size] * self.rank),
            (self.outputs, self.inputs // self.groups, *[self.taps] * self.rank),
            (batch, self.outputs, *[result] * self.rank),
        ]


def resnet18() -> Iterator[Layer]:
    yield from [Layer(3, 64, 224, 7, 2), *[Layer(64, 64, 56, 3)] * 4]
    for width, size in (128, 28), (256, 14), (512, 7):
        yield from (Layer(width // 2, width, 2 * size, taps, 2) for taps in (3, 1))
        yield from [Layer(width, width, size, 3)] * 3


def bottlenecks(groups: int = 1) -> Iterator[Layer]:
    yield Layer(3, 64, 224, 7, 2)
    channels, size = 64, 56
    for stage, blocks in enumerate((3, 4, 6, 3)):
        inner, outer = (64 if groups == 1 else 128) << stage, 256 << stage
        for block in range(blocks):
            stride = 2 if block == 0 and stage > 0 else 1
            yield from [Layer(channels, inner, size), Layer(inner, inner, size, 3, stride, groups)]
            yield from [Layer(channels, outer, size, 1, stride)] * (block == 0)
            channels, size = outer, size // stride
            yield Layer(inner, outer, size)


def mobilenet_v2() -> Iterator[Layer]:
    yield from [Layer(3, 32, 224, 3, 2), Layer(32, 16, 112), Layer(320, 1280, 7)]
    channels, size = 16, 112
    stages = (24, 2, 56), (32, 3, 28), (64, 4, 14), (96, 3, 14), (160, 3, 7), (320, 1, 7)
    for width, blocks, own_size in stages:
        for _ in range(blocks):
            yield from [Layer(channels, 6 * channels, size), Layer(6 * channels, width, own_size)]
            channels, size = width, own_size


def unet() -> Iterator[Layer]:
    yield from [Layer(3, 32, 256, 3), Layer(32, 2, 256)]
    for level in range(4):
        width, size = 32 << level, 256 >> level
        yield from [Layer(width, width, size, 3)] * 2
        yield from [Layer(width, 2 * width, size // 2, 3), Layer(2 * width, width, size, 3)]
        yield Layer(width, 2 * width, size, 2, 2)


def audio() -> Iterator[Layer]:
    yield Layer(1, 256, 32000, 10, 5, rank=1)
    yield from (Layer(256, 256, 6400 >> k, 3, 2, rank=1) for k in range(4))
    yield from [Layer(128, 128, 4000, 11, rank=1), Layer(128, 256, 4000, 16, 8, rank=1)]
    yield Layer(768, 768, 400, 127, groups=16, rank=1)


def random_layers(count: int = 16) -> Iterator[Layer]:
    rng = random.Random(1)
    for _ in range(count):
        groups = rng.choice([1, 1, 1, 1, 2, 4])
        inputs, outputs = (groups * round(8 * 80 ** rng.random() / groups) for _ in range(2))
        size = round(rng.uniform(0.5, 1.5) * 500 / math.sqrt(inputs + outputs))
        yield Layer(inputs, outputs, size, rng.choice([1, 3, 3, 5]), rng.choice([1, 1, 2]), groups)


# Each has its batch.
MODELS: dict[str, tuple[Callable[[], Iterator[Layer]], int]] = {
    "resnet18": (resnet18, 128),
    "mobilenet_v2": (mobilenet_v2, 128),
    "resnet50": (bottlenecks, 64),
    "resnext50": (lambda: bottlenecks(32), 64),
    "unet": (unet, 16),
    "audio": (audio, 16),
    "random": (random_layers, 64),
}


def operands_of(layer: Layer, batch: int, dtype: str, last: bool, device: hr.Device) -> list[Any]:
    rng = hr.random.default_rng(1, device=device)
    arrays = []
    for shape in layer.shapes(batch):
        stored = (shape[0], *shape[2:], shape[1]) if last else shape
        values = rng.standard_normal(stored, dtype=hr.float32).astype(getattr(hr, dtype))
        hr.evaluate(values)
        arrays.append(hr.moveaxis(values, -1, 1) if last else values)
    return arrays


def own_passes(layer: Layer, x: Any, w: Any, y: Any) -> list[Callable[[], Any]]:
    options: dict[str, Any] = {
        "stride": layer.stride,
        "padding": layer.padding,
        "groups": layer.groups,
    }
    return [
        lambda: hr.convolve(x, w, **options),
        lambda: hr.convolve_input_gradient(y, w, x.shape, **options),
        lambda: hr.convolve_weight_gradient(y, x, w.shape, **options),
    ]


def peer_passes(layer: Layer, x: Any, w: Any, y: Any) -> list[Callable[[], Any]]:
    import torch

    pairs = [[value] * layer.rank for value in (layer.stride, layer.padding, 1)]
    options = *pairs, False, [0] * layer.rank, layer.groups
    backward = torch.ops.aten.convolution_backward
    return [
        lambda: torch.convolution(x, w, None, *options),
        lambda: backward(y, x, w, None, *options, [True, False, False])[0],
        lambda: backward(y, x, w, None, *options, [False, True, False])[1],
    ]


def measure(layer: Layer, arrays: list[Any], dtype: str, errors: list[float]) -> list[Times]:
    """Each pass that training needs. `errors` keeps Headrace's worst, and PyTorch's."""
    import torch

    torch.backends.cudnn.allow_tf32 = False
    device = arrays[0].device
    on_gpu = device.backend != "cpu" and torch.cuda.is_available()

    def shared(array: Any) -> Any:
        if device.backend in ("cuda", "cpu"):
            return torch.from_dlpack(array)
        return torch.from_dlpack(hr.asarray(array, device="cpu")).to("cuda" if on_gpu else "cpu")

    # PyTorch gets copies: a call on memory that another library can see waits for that library.
    x, w, y = (shared(+array) for array in arrays)
    # The last image, and the last filter of each group, are computed in f64.
    step = layer.outputs // layer.groups
    image, filters = slice(-1, None), slice(step - 1, None, step)
    of_image = peer_passes(layer, x[image].double(), w.double(), y[image].double())
    of_filters = peer_passes(layer, x.double(), w[filters].double(), y[:, filters].double())
    checks = (of_image[0], image), (of_image[1], image), (of_filters[2], filters)
    times = []
    for name, own, peer, (exact, part) in zip(
        PASSES, own_passes(layer, *arrays), peer_passes(layer, x, w, y), checks, strict=True
    ):
        if name == "input gradient" and layer.inputs <= 3:
            times.append((0.0, 0.0))
            continue
        expected = exact()
        for k, found in enumerate((shared(own()), peer())):
            error = float((found[part] - expected).abs().max() / expected.abs().max())
            errors[k] = max(errors[k], error)
            if k == 0 and not error <= TOLERANCES[dtype]:
                raise ArithmeticError(f"the {name} of {layer} is wrong by {error:g}")
        wait = torch.cuda.synchronize if on_gpu else lambda: None
        times.append((seconds_of(own, hr.Queue.current(device).wait), seconds_of(peer, wait)))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", type=hr.Device)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--dtype", choices=TOLERANCES, default="float32")
    parser.add_argument("--channels-last", action="store_true")
    parser.add_argument("--scale", type=int, default=1, help="divides the batches")
    parser.add_argument("--layers", action="store_true", help="prints each layer")
    options = parser.parse_args()
    card = Scorecard()
    errors = [0.0, 0.0]
    print(f"| {options.device.name}, ms ours / PyTorch's | {' | '.join(PASSES)} | all |")
    print("|---|--:|--:|--:|--:|")

    def report(label: object, times: list[Times]) -> float:
        total = sum(own for own, _ in times), sum(peer for _, peer in times)
        cells = (f"{own * 1e3:.3f} / {peer * 1e3:.3f}" for own, peer in [*times, total])
        print(f"| {label} | {' | '.join(cells)} |", flush=True)
        return total[0] * 1e3

    for name in options.models:
        layers, batch = MODELS[name]
        batch = max(batch // options.scale, 1)
        totals = [(0.0, 0.0)] * len(PASSES)
        for layer, count in Counter(layers()).items():
            arrays = operands_of(layer, batch, options.dtype, options.channels_last, options.device)
            times = measure(layer, arrays, options.dtype, errors)
            if options.layers:
                report(f"{count} of {layer}", times)
            totals = [
                (own + count * more, peer + count * other)
                for (own, peer), (more, other) in zip(totals, times, strict=True)
            ]
        milliseconds = report(f"{name}, batch {batch}", totals)
        is_targeted = options.device.backend != "cpu" and options.scale == 1
        if name in MOST_MILLISECONDS and is_targeted and options.dtype == "float32":
            card.at_most(f"{name}: ms", MOST_MILLISECONDS[name], [milliseconds])
    own, peer = errors
    print(f"\nThe worst error, over the largest element: {own:.1e}; PyTorch's, {peer:.1e}\n")
    finish([], card, failed=False)


if __name__ == "__main__":
    main()
