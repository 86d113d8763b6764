"""Training steps on the device "headrace", beside PyTorch's own: torch_training.py [DEVICE ...]

Each device runs in a process of its own, from the same weights and data: `torch:cuda` and
`torch:cpu` are PyTorch's, and any other is Headrace's. A step is a forward pass, a backward pass
and AdamW, in float32 with TF32 off. The first device is the peer. It needs torchvision.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torchvision
from torch import nn


def transformer(dropout: float) -> Any:
    layer = nn.TransformerEncoderLayer(512, 8, 2048, dropout, "gelu", batch_first=True)
    encoder = nn.TransformerEncoder(layer, 6, enable_nested_tensor=False)
    return nn.Sequential(nn.Embedding(8000, 512), encoder, nn.Linear(512, 8000), nn.Flatten(0, 1))


def problem(name: str, scale: int) -> tuple[Any, Any, Any]:
    """A model, its input and its labels. Any other name is that of one of torchvision's models."""
    torch.manual_seed(1)
    if name == "transformer":
        tokens = torch.randint(8000, (64 // scale, 256))
        return transformer(0.1), tokens, torch.randint(1000, (tokens.numel(),))
    if name == "small":
        layers = nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 10)
        return nn.Sequential(*layers), torch.rand(64, 64), torch.randint(10, (64,))
    images = torch.rand(128 // scale, 3, 224, 224)
    return torchvision.models.get_model(name), images, torch.randint(1000, images.shape[:1])


def seconds_of(work: Callable[[], Any], count: int, module: Any) -> tuple[float, float]:
    """For each call: until the device has finished, and until the host has."""
    module.synchronize()
    start = time.perf_counter()
    for _ in range(count):
        work()
    host = time.perf_counter()
    module.synchronize()
    return (time.perf_counter() - start) / count, (host - start) / count


def train(name: str, device: str, options: argparse.Namespace) -> dict[str, Any]:
    module = getattr(torch, device)
    model, x, labels = (each.to(device) for each in problem(name, options.scale))
    if options.channels_last and x.ndim == 4:
        model, x = (each.to(memory_format=torch.channels_last) for each in (model, x))
    optimiser = torch.optim.AdamW(model.parameters())
    losses = []

    def step() -> None:
        optimiser.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=options.autocast):
            loss = nn.functional.cross_entropy(model(x), labels)
        loss.backward()
        optimiser.step()
        losses.append(loss.detach())

    first = seconds_of(step, 1, module)[0]
    seconds_of(step, 2, module)
    if device != "cpu":
        module.reset_peak_memory_stats()
    seconds = statistics.median(seconds_of(step, options.steps, module)[0] for _ in range(3))
    return {
        "first_s": first,
        "step_ms": seconds * 1e3,
        "host_ms": seconds_of(step, 1, module)[1] * 1e3,
        "peak_MB": module.max_memory_allocated() / 1e6 if device != "cpu" else 0,
        "losses": [round(float(loss), 3) for loss in losses[:12:2]],
    }


def time_operators(device: str) -> dict[str, Any]:
    """The host's microseconds for a call on small tensors. Headrace runs no dropped result."""
    x, y, matrix = (torch.rand(64, 64, device=device) for _ in range(3))
    calls = {
        "x + y": lambda: x + y,
        "x.add_(y)": lambda: x.add_(y),
        "x.view": lambda: x.view(-1),
        "x.sum(1)": lambda: x.sum(1),
        "x @ y": lambda: y @ matrix,
        "softmax": lambda: y.softmax(1),
        "mish": lambda: nn.functional.mish(y),
    }
    module = getattr(torch, device)
    return {
        name: round(min(seconds_of(call, 1000, module)[0] for _ in range(3)) * 1e6, 1)
        for name, call in calls.items()
    }


def run_here(chosen: str, options: argparse.Namespace) -> None:
    torch.backends.cudnn.allow_tf32 = False
    device = chosen.removeprefix("torch:")
    if device == chosen:
        os.environ["HEADRACE_DEVICE"], device = chosen, "headrace"
        import headrace.torch  # noqa: F401
    for name in options.models:
        is_model = name != "operators"
        print(json.dumps(train(name, device, options) if is_model else time_operators(device)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=["torch:cuda", "cuda", "opencl"])
    usual = ["mobilenet_v2", "transformer", "resnet18", "small", "operators"]
    parser.add_argument("--models", nargs="+", default=usual)
    parser.add_argument("--scale", type=int, default=1, help="divides the batch")
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--autocast", action="store_true", help="to bfloat16")
    parser.add_argument("--channels-last", action="store_true")
    parser.add_argument("--here", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        return run_here(options.here, options)
    peers: dict[str, Any] = {}
    for device in options.devices:
        command = [sys.executable, "-u", *sys.argv, "--here", device]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
            for name, line in zip(options.models, child.stdout or (), strict=False):
                row = json.loads(line)
                peer = peers.setdefault(name, row)
                if "step_ms" in row:
                    row["speed"] = peer["step_ms"] / row["step_ms"]
                cells = (f"{k} {v:.4g}" if type(v) is float else f"{k} {v}" for k, v in row.items())
                print(f"{device:10} {name:12}", ", ".join(cells), flush=True)
        if child.returncode != 0:
            sys.exit(f"{device} failed")


if __name__ == "__main__":
    main()
