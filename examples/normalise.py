"""Layer normalisation and SiLU of a PyTorch tensor in two passes, on PyTorch's stream."""

import headrace as hr
import torch

moments = hr.Reduce("centre = f32(mean(x)); scale = f32(rsqrt(var(x) + eps));")
activate = hr.Map("z = (x - centre) * scale * weight + bias; y = z * sigmoid(z);")


def normalise(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    centre, scale = moments(x=x, eps=1e-5, axis=-1, keepdims=True)
    y = torch.empty_like(x)
    activate(y=y, x=x, centre=centre, scale=scale, weight=weight, bias=bias)
    return y


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    x = torch.randn(8, 128, 1024, device=device)
    weight, bias = torch.randn(2, 1024, device=device)
    expected = torch.nn.functional.silu(torch.layer_norm(x, (1024,), weight, bias))
    difference = (normalise(x, weight, bias) - expected).abs().max()
    print(f"largest difference from PyTorch: {difference:.2g}")
