"""Pooling and convolution, forward and backward, against PyTorch's CPU."""

import random

import headrace as hr
import numpy as np
import pytest

torch = pytest.importorskip("torch")
F = torch.nn.functional

TOLERANCES = {torch.float64: 1e-12, torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}


def on(device, tensor):
    """A copy with the same order of axes in memory."""
    order = sorted(range(tensor.ndim), key=lambda axis: -tensor.stride(axis))
    stored = hr.asarray(tensor.detach().permute(order).contiguous(), device=device, copy=True)
    return hr.permute_dims(stored, tuple(np.argsort(order).tolist()))


def assert_close(actual, expected, case):
    found = torch.from_dlpack(hr.asarray(actual, device="cpu"))
    limit = TOLERANCES.get(found.dtype, 0) * max(1, expected.nan_to_num(0, 0, 0).abs().max().item())
    torch.testing.assert_close(
        found.double(),
        expected.double(),
        rtol=0,
        atol=limit,
        equal_nan=True,
        msg=lambda m: f"{case}: {m}",
    )


def randoms(shape, dtype, channels_last=False):
    values = torch.randn(shape).to(dtype)
    return values.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else values


def exact(tensor):
    return tensor.double().contiguous().requires_grad_()


def check_pooling(device, shape, dtype, channels_last, window, dilation=1, **options):
    case = (shape, dtype, channels_last, window, dilation, options)
    rank = len(shape) - 2
    # Few values make ties.
    x = randoms(shape, dtype, channels_last).mul_(2).round_()
    x[torch.rand(shape) < 0.03] = torch.nan
    x[torch.rand(shape) < 0.2] = -torch.inf
    wide = exact(x)
    pool = getattr(F, f"max_pool{rank}d")
    y, indices = pool(wide, window, dilation=dilation, return_indices=True, **options)
    gradient = randoms(y.shape, dtype, channels_last)
    ours, given = on(device, x), on(device, gradient)
    found = hr.max_pool_with_indices(ours, window, dilation=dilation, **options)
    assert_close(found[0], y, case)
    assert_close(found[1], indices, case)
    assert_close(
        hr.max_pool_gradient(given, ours, window, dilation=dilation, **options),
        torch.autograd.grad(y, wide, gradient.double())[0],
        case,
    )
    if dilation != 1:
        return
    counts = shape[-1] % 2 == 0
    y = getattr(F, f"avg_pool{rank}d")(wide, window, count_include_pad=counts, **options)
    assert_close(
        hr.average_pool_gradient(given, shape, window, count_padding=counts, **options),
        torch.autograd.grad(y, wide, gradient.double())[0],
        case,
    )


def check_convolution(device, shape, dtype, channels_last, filters, apart=True, **options):
    case = (shape, dtype, channels_last, filters, options)
    x, weights = randoms(shape, dtype, channels_last), randoms(filters, dtype, channels_last)
    bias = randoms(filters[:1], dtype)
    wide = [exact(x), exact(weights)]
    y = getattr(F, f"conv{len(shape) - 2}d")(*wide, bias.double(), **options)
    gradient = randoms(y.shape, dtype, channels_last)
    expected = torch.autograd.grad(y, wide, gradient.double())
    x, weights, bias, gradient = (on(device, t) for t in (x, weights, bias, gradient))
    assert_close(hr.convolve(x, weights, bias, **options), y, case)
    both = hr.convolve_gradients(gradient, x, weights, **options)
    assert_close(both[0], expected[0], case)
    assert_close(both[1], expected[1], case)
    if apart:
        assert_close(
            hr.convolve_input_gradient(gradient, weights, shape, **options), expected[0], case
        )
        assert_close(
            hr.convolve_weight_gradient(gradient, x, filters, **options), expected[1], case
        )


def any_images(choose, spans):
    sizes = [max(span, choose([1, 3, 7, 8, 14, 16, 23, 36])) for span in spans]
    shape = (choose([1, 2, 5]), choose([1, 2, 3, 8, 12]), *sizes)
    return shape, choose([torch.float32, *TOLERANCES]), choose([False, True])


def any_pooling(device, choose):
    rank = choose([1, 2, 2])
    window = [choose([1, 2, 2, 3, 3, 4, 5, 9]) for _ in range(rank)]
    dilation = choose([1, 1, 1, 2])
    check_pooling(
        device,
        *any_images(choose, [(taps - 1) * dilation + 1 for taps in window]),
        window,
        dilation,
        stride=[choose([1, 2, 2, 3]) for _ in window],
        padding=[choose(range(taps // 2 + 1)) for taps in window],
        ceil_mode=choose([False, True]),
    )


def any_convolution(device, choose):
    window = [choose([1, 2, 3, 3, 3, 4, 5, 7]) for _ in range(choose([1, 2, 2]))]
    dilation = choose([1, 1, 1, 2, 3])
    shape, dtype, channels_last = any_images(choose, [(k - 1) * dilation + 1 for k in window])
    groups = choose([shape[1]] * 4 + [1, 2 - shape[1] % 2])
    check_convolution(
        device,
        shape,
        dtype,
        channels_last,
        (groups * choose([1, 1, 1, 1, 2]), shape[1] // groups, *window),
        stride=[choose([1, 1, 2, 2, 3]) for _ in window],
        padding=[choose([0, 1, taps // 2, taps // 2, 3]) for taps in window],
        dilation=dilation,
        groups=groups,
    )


@pytest.mark.parametrize("check", [any_pooling, any_convolution])
def test_random_cases_are_pytorchs(device, check):
    torch.manual_seed(1)
    choose = random.Random(1).choice
    # A GPU compiles several programs for each case, and an emulated one takes seconds over them.
    for _ in range({"cpu": 120, "opencl": 1}.get(device.backend, 10)):
        check(device, choose)


@pytest.mark.parametrize(
    ("shape", "dtype", "channels_last", "window", "stride"),
    [
        ((3, 5, 90, 53), torch.float32, False, (2, 2), (1, 1)),
        ((3, 2, 40, 48), torch.float16, False, (3, 2), (2, 2)),
        ((3, 70, 20, 9), torch.bfloat16, True, (2, 3), (1, 1)),
        ((2, 3, 9001), torch.float32, False, (4,), (1,)),
    ],
)
def test_depthwise_layers_take_several_groups_and_steps(
    device, shape, dtype, channels_last, window, stride
):
    filters = (shape[1], 1, *window)
    check_convolution(
        device,
        shape,
        dtype,
        channels_last,
        filters,
        device.backend != "opencl",
        stride=stride,
        padding=1,
        groups=shape[1],
    )


def test_a_long_filter_may_have_a_long_stride():
    check_convolution("cpu", (2, 3, 1200), torch.float32, False, (3, 1, 1000), stride=8, groups=3)


def test_operands_of_different_layouts_are_mixed(device):
    x, gradient = torch.randn(2, 8, 130, 130), randoms((2, 8, 65, 65), torch.float32, True)
    wide = exact(x)
    (expected,) = torch.autograd.grad(F.max_pool2d(wide, 2), wide, gradient.double())
    assert_close(hr.max_pool_gradient(on(device, gradient), on(device, x), 2), expected, "")


def test_a_dilated_window_may_miss_the_image(device):
    x = hr.ones((1, 1, 1), dtype=hr.float32, device=device)
    y, indices = hr.max_pool_with_indices(x, 2, padding=1, dilation=2)
    assert (y.item(), indices.item()) == (-np.inf, 1)
    assert hr.max_pool_gradient(x, x, 2, padding=1, dilation=2).item() == 0


@pytest.mark.parametrize(
    ("shape", "filters", "options"),
    [
        ((2, 4, 5, 6), (4, 3, 3, 2), {"stride": 2, "padding": 1, "output_padding": (1, 0)}),
        ((2, 4, 5, 6), (4, 1, 4, 4), {"stride": 2, "padding": 1, "groups": 4}),
        ((2, 4, 7), (4, 1, 3), {"dilation": 3, "output_padding": 2, "groups": 4}),
    ],
)
def test_transposed_convolution_is_pytorchs(device, shape, filters, options):
    x, weights = torch.randn(shape), torch.randn(filters)
    bias = torch.randn(filters[1] * options.get("groups", 1))
    expected = getattr(F, f"conv_transpose{len(shape) - 2}d")(x, weights, bias, **options)
    found = hr.convolve_transposed(*(on(device, t) for t in (x, weights, bias)), **options)
    assert_close(found, expected, options)


def test_a_tie_goes_to_the_first_and_overlapping_windows_add(device):
    for values, expected in [([5, 3, 1, 2, 5], [1, 1, 0, 1, 1]), ([1, 9, 2, 2], [0, 2, 1, 0])]:
        x = hr.asarray(np.float32([[values]]), device=device)
        ones = hr.broadcast_to(hr.ones((), dtype=x.dtype, device=device), (1, 1, len(values) - 1))
        assert hr.max_pool_gradient(ones, x, 2, stride=1).tolist() == [[expected]]


def test_results_are_channels_last_if_an_operand_is():
    def is_last(array):
        return torch.from_dlpack(array).is_contiguous(memory_format=torch.channels_last)

    x, weights = torch.randn(2, 4, 6, 6), torch.randn(4, 4, 3, 3)
    last_x, last_weights = (t.contiguous(memory_format=torch.channels_last) for t in (x, weights))
    assert not is_last(hr.convolve(x, weights))
    assert is_last(hr.convolve(last_x, weights))
    assert is_last(hr.convolve(x, last_weights))
    assert not is_last(hr.convolve(last_x, weights, channels_last=False))
    assert all(map(is_last, hr.max_pool_with_indices(last_x, 2)))
    both = hr.convolve_gradients(x, last_x, weights, padding=1)
    assert [is_last(gradient) for gradient in both] == [True, False]


def test_out_is_written_after_its_pending_readers():
    x, out = (
        hr.ones((1, 1, 4), dtype=hr.float32, device="cpu"),
        hr.zeros((1, 1, 2), dtype=hr.float32, device="cpu"),
    )
    before = out + 1
    assert hr.average_pool(x * 3, 2, out=out) is out
    assert (before.tolist(), out.tolist()) == ([[[1, 1]]], [[[3, 3]]])


def test_no_images_give_weights_no_gradient():
    x, weights = torch.empty(0, 2, 4, 4), torch.ones(2, 2, 3, 3)
    gradient = torch.empty(0, 2, 2, 2)
    assert not hr.any(hr.convolve_weight_gradient(gradient, x, weights.shape))
    assert not hr.any(hr.convolve_gradients(gradient, x, weights)[1])


def test_bad_arguments_are_named():
    x, weights = torch.ones(1, 2, 6), torch.ones(2, 2, 3)
    for call, message in [
        (lambda: hr.max_pool(x, (2, 3)), "arrays of 3 axes take one number"),
        (lambda: hr.max_pool_gradient(x, x, 2), r"gradient has shape \[1, 2, 6\], but needs"),
        (lambda: hr.convolve(x, weights[None]), "needs 3 axes"),
        (lambda: hr.convolve(x, weights.double()), "weights has type f64"),
        (lambda: hr.convolve_transposed(x, weights, output_padding=1), "output_padding = 1"),
        (lambda: hr.convolve_transposed(x, weights, padding=4), "padding = 4 leaves none"),
        (lambda: hr.convolve_transposed(x, weights[:1]), "needs x's 2 channels first"),
        (lambda: hr.average_pool_gradient(x, (1, 2, 12), 2, out=x), "out has shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
