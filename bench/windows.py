"""Verifies pooling and depthwise convolution, and times them beside PyTorch and the roof.

python bench/windows.py cuda:0 [--only TEXT] [--no-peer] [--batch 128]
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import headrace as hr

TARGETS = {"cuda": 0.75, "opencl": 0.65}
TOLERANCES = {"float32": 1e-4, "float16": 2e-3, "bfloat16": 2e-2}

# Channels, size and stride of MobileNetV2's depthwise layers.
MOBILENET = [(32, 112, 1), (96, 112, 2), (144, 56, 1), (144, 56, 2), (192, 28, 1), (192, 28, 2)]
MOBILENET += [(384, 14, 1), (576, 14, 1), (576, 14, 2), (960, 7, 1)]


@dataclass(frozen=True)
class Layer:
    kind: str  # depthwise, max or average
    channels: int
    size: int
    window: int
    stride: int
    dtype: str = "float32"
    layout: str = "nchw"

    def __str__(self) -> str:
        window = f"{self.window}x{self.window}/{self.stride}"
        return f"{self.kind} {window}, {self.channels}x{self.size}, {self.dtype} {self.layout}"

    @property
    def options(self) -> dict[str, Any]:
        groups = {"groups": self.channels} if self.kind == "depthwise" else {}
        return {"stride": self.stride, "padding": (self.window - 1) // 2, **groups}

    def shapes(self, batch: int) -> list[tuple[int, ...]]:
        """Of x, the weights and y."""
        outputs = (self.size + 2 * self.options["padding"] - self.window) // self.stride + 1
        return [
            (batch, self.channels, self.size, self.size),
            (self.channels, 1, self.window, self.window),
            (batch, self.channels, outputs, outputs),
        ]


OTHERS = [
    Layer("depthwise", 64, 112, 3, 1),
    Layer("depthwise", 96, 112, 3, 2),
    Layer("depthwise", 128, 75, 3, 1),
    Layer("depthwise", 2048, 14, 3, 1),
    Layer("depthwise", 240, 56, 5, 1),
    Layer("depthwise", 192, 56, 7, 1),
    Layer("max", 64, 112, 3, 2),
    Layer("max", 192, 71, 3, 2),
    Layer("max", 256, 56, 2, 2),
    Layer("average", 64, 112, 2, 2),
    Layer("average", 288, 35, 3, 1),
]


def layers() -> Iterator[Layer]:
    for channels, size, stride in MOBILENET:
        yield Layer("depthwise", channels, size, 3, stride)
    for dtype in ("float32", "bfloat16"):
        for layout in ("nchw", "nhwc"):
            yield from (replace(layer, dtype=dtype, layout=layout) for layer in OTHERS)
    yield Layer("depthwise", 300, 30, 3, 1, "float16")
    yield Layer("max", 96, 55, 3, 2, "float16")


def our_passes(layer: Layer, x: Any, w: Any, g: Any) -> dict[str, tuple[Callable[[], Any], int]]:
    """Each pass, and the fewest bytes that it could move."""
    options, window = layer.options, layer.window
    large, small = x.nbytes, g.nbytes
    if layer.kind == "depthwise":
        return {
            "forward": (lambda: hr.convolve(x, w, **options), large + small),
            "input": (lambda: hr.convolve_input_gradient(g, w, x.shape, **options), large + small),
            "weights": (
                lambda: hr.convolve_weight_gradient(g, x, w.shape, **options),
                large + small,
            ),
            "backward": (lambda: hr.convolve_gradients(g, x, w, **options), 2 * large + small),
        }
    if layer.kind == "average":
        return {
            "forward": (lambda: hr.average_pool(x, window, **options), large + small),
            "backward": (
                lambda: hr.average_pool_gradient(g, x.shape, window, **options),
                large + small,
            ),
        }
    return {
        "forward": (lambda: hr.max_pool(x, window, **options), large + small),
        "indices": (
            lambda: hr.max_pool_with_indices(x, window, **options),
            large + small + 8 * g.size,
        ),
        "backward": (lambda: hr.max_pool_gradient(g, x, window, **options), 2 * large + small),
    }


def pytorchs_passes(layer: Layer, x: Any, w: Any, g: Any) -> dict[str, Callable[[], Any]]:
    import torch

    functional = torch.nn.functional
    x, w = x.detach().requires_grad_(), w.detach().requires_grad_()

    def forward(**more: bool) -> Any:
        if layer.kind == "depthwise":
            return functional.conv2d(x, w, **layer.options)
        pool: Any = functional.max_pool2d if layer.kind == "max" else functional.avg_pool2d
        return pool(x, layer.window, **layer.options, **more)

    y = forward()

    def gradients(*inputs: Any) -> Callable[[], Any]:
        return lambda: torch.autograd.grad(y, inputs, g, retain_graph=True)

    return {
        "forward": forward,
        "indices": lambda: forward(return_indices=True),
        "input": gradients(x),
        "weights": gradients(w),
        "backward": gradients(x, w) if layer.kind == "depthwise" else gradients(x),
    }


def operands(layer: Layer, batch: int, device: hr.Device) -> list[Any]:
    """x, the weights, and y's gradient."""
    generator = hr.random.default_rng(0, device=device)
    made = []
    for n, c, h, w in layer.shapes(batch):
        is_last = layer.layout == "nhwc"
        values = generator.standard_normal((n, h, w, c) if is_last else (n, c, h, w), hr.float32)
        values = hr.astype(values, getattr(hr, layer.dtype))
        made.append(hr.permute_dims(values, (0, 3, 1, 2)) if is_last else values)
    hr.evaluate(*made)
    return made


def as_torch(array: Any) -> Any:
    import torch

    is_shared = array.device.backend in ("cpu", "cuda")
    return torch.from_dlpack(array if is_shared else hr.asarray(array, device="cpu"))


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def wrong_passes(layer: Layer, arrays: list[Any]) -> list[str]:
    """Against PyTorch in planar f32. Its channels-last gradient of an average drops the padding."""
    expected = pytorchs_passes(layer, *(as_torch(array).float().contiguous() for array in arrays))
    wrong = []
    for name, (run, _) in our_passes(layer, *arrays).items():
        for ours, theirs in zip(as_tuple(run()), as_tuple(expected[name]()), strict=True):
            limit = (
                TOLERANCES[layer.dtype] * theirs.abs().max() if theirs.is_floating_point() else 0
            )
            if not (as_torch(ours) - theirs).abs().max() <= limit:
                wrong.append(name)
    return wrong


def main() -> None:
    import torch

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", type=hr.Device)
    parser.add_argument("--only", default="", help="the layers whose names hold this")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--no-peer", action="store_true", help="verify, but do not time PyTorch")
    options = parser.parse_args()
    device = options.device
    torch.backends.cudnn.allow_tf32 = False
    has_peer = device.backend in ("cpu", "cuda") and not options.no_peer
    target = TARGETS.get(device.backend, 0)
    # On cuda this is the stream that PyTorch uses, so one timer serves both.
    timer = hr.Timer(hr.Queue.current(device), samples=5, warmups=1)
    failures = 0
    print("layer | each pass: microseconds, share of the roof, times PyTorch's speed")
    for layer in (layer for layer in layers() if options.only in str(layer)):
        # Where PyTorch must check a copy on the host, it checks fewer images.
        is_near = device.backend in ("cpu", "cuda")
        arrays = operands(layer, options.batch, device)
        wrong = wrong_passes(layer, arrays if is_near else operands(layer, 2, device))
        theirs = pytorchs_passes(layer, *map(as_torch, arrays)) if has_peer else {}
        cells = [str(layer)]
        for name, (run, moved) in our_passes(layer, *arrays).items():
            works: list[Any] = [run, timer.roof("copy", moved)]
            works += [theirs[name]] if has_peer else []
            # The driver goes on clearing the last roof's memory for a while.
            time.sleep(0.02)
            ours, roof, *peer = timer.compare(works)
            is_missed = name == "backward" and roof / ours < target
            failures += is_missed or name in wrong
            cells.append(
                f"{name} {ours * 1e6:.0f} {roof / ours:.2f}"
                + "".join(f" {seconds / ours:.1f}" for seconds in peer)
                + " MISSED" * is_missed
                + " WRONG" * (name in wrong)
            )
        print(*cells, sep=" | ", flush=True)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
