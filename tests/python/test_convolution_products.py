"""Dense, grouped and transposed convolution, in all passes, against PyTorch's CPU."""

import random

import headrace as hr
import numpy as np
from test_windows import TOLERANCES, F, assert_close, exact, on, randoms, torch


def laid_out(device, shape, dtype, layout):
    """Random values, and the same on the device."""
    if layout == "broadcast":
        values = randoms((1, shape[1], *[1] * (len(shape) - 2)), dtype)
        return values.expand(shape), hr.broadcast_to(on(device, values), shape)
    if layout == "sliced":
        values = randoms((*shape[:-1], shape[-1] + 1), dtype)
        return values[..., 1:].flip(1), on(device, values)[:, ::-1, ..., 1:]
    values = randoms(shape, dtype, layout == "last")
    return values, on(device, values)


def check(device, shape, filters, dtype=torch.float32, layouts=("planar",) * 3, **options):
    case = (shape, filters, dtype, layouts, options)
    rank = len(shape) - 2
    x, our_x = laid_out(device, shape, dtype, layouts[0])
    weights, our_weights = laid_out(device, filters, dtype, layouts[1])
    bias, x_bias = randoms(filters[:1], dtype), randoms(shape[1:2], dtype)
    wide = [exact(x), exact(weights)]
    y = getattr(F, f"conv{rank}d")(*wide, bias.double(), **options)
    gradient, our_gradient = laid_out(device, y.shape, dtype, layouts[2])
    of_x, of_weights = torch.autograd.grad(y, wide, gradient.double())
    assert_close(hr.convolve(our_x, our_weights, on(device, bias), **options), y, case)
    found = hr.convolve_weight_gradient(our_gradient, our_x, filters, **options)
    assert_close(found, of_weights, case)

    stride, padding, dilation = (
        np.array(options.get(name, default))
        for name, default in (("stride", 1), ("padding", 0), ("dilation", 1))
    )
    rest = (shape[2:] + 2 * padding - (np.array(filters[2:]) - 1) * dilation - 1) % stride
    found = hr.convolve_transposed(
        our_gradient, our_weights, on(device, x_bias), output_padding=rest.tolist(), **options
    )
    assert_close(found, of_x + x_bias.view(-1, *[1] * rank), case)


def check_any(device, choose, dtypes=(torch.float32, torch.float32, *TOLERANCES)):
    window = choose([[1, 1], [3, 3], [choose([1, 2, 3, 4, 7]) for _ in range(choose([1, 2]))]])
    dilation = [choose([1, 1, 1, 1, 2, 3]) for _ in window]
    spans = [(taps - 1) * step + 1 for taps, step in zip(window, dilation, strict=True)]
    groups = choose([1, 1, 1, 2, 3])
    inputs, outputs = (groups * choose([1, 2, 3, 8, 16, 20, 37, 72]) for _ in range(2))
    usual = choose(["planar", "last"])
    check(
        device,
        (choose([1, 2, 5]), inputs, *(max(s, choose([1, 4, 7, 8, 14, 23])) for s in spans)),
        (outputs, inputs // groups, *window),
        choose(dtypes),
        [choose([usual] * 8 + ["planar", "last", "sliced", "broadcast"]) for _ in range(3)],
        stride=choose([1, [choose([1, 2, 2, 3, 4]) for _ in window]]),
        padding=[choose([0, taps // 2, taps // 2, taps // 2, 3]) for taps in window],
        dilation=dilation,
        groups=groups,
    )


def test_random_cases_are_pytorchs(device):
    torch.manual_seed(2)
    choose = random.Random(2).choice
    # An emulated device takes a second to compile each pass.
    for _ in range(2 if device.backend == "opencl" else 150):
        check_any(device, choose)


def test_a_wide_three_by_three_layer_which_a_gpu_transforms(device):
    torch.manual_seed(3)
    batch = 6 if device.backend in ("cpu", "opencl") else 200
    check(device, (batch, 72, 15, 16), (68, 72, 3, 3), padding=1)


def test_an_infinity_reaches_only_its_own_windows(device):
    gradient = torch.ones(1, 4, 6, 6)
    gradient[0, 1, 2, 3] = torch.inf
    weights = torch.rand(4, 5, 3, 3) + 1
    found = hr.convolve_transposed(on(device, gradient), on(device, weights), stride=2, padding=1)
    assert_close(found, F.conv_transpose2d(gradient, weights, stride=2, padding=1), "infinity")


def test_a_stride_far_past_the_image_costs_nothing():
    check(hr.Device("cpu"), (2, 3, 4, 4), (5, 3, 2, 2), stride=1 << 20)


def test_a_split_sum_has_the_same_bits_in_every_run(device):
    rng = hr.random.default_rng(1, device=device)
    x, gradient = (rng.standard_normal((4, 8, 64, 64), dtype=hr.float32) for _ in range(2))
    first, second = (hr.convolve_weight_gradient(gradient, x, (8, 8, 1, 1)) for _ in range(2))
    assert hr.all(first == second)
    assert hr.allclose(first[..., 0, 0], hr.einsum("nkhw,nchw->kc", gradient, x), atol=1e-2)
