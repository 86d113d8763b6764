"""Each form of kernel: that the planner chooses it on a GPU, and that it agrees with NumPy."""

import re

import headrace as hr
import numpy as np
import pytest
from headrace import _core
from numpy.testing import assert_allclose


def softmax(xp, x):
    e = xp.exp(x - x.max(-1, keepdims=True))
    return (e / e.sum(-1, keepdims=True),)


def layer_norm_with_its_statistics(xp, x):
    mean, scale = x.mean(-1), 1 / xp.sqrt(x.var(-1) + 0.001)
    return (x - mean[:, None]) * scale[:, None] * x[0], mean, scale


def loss_and_gradient(xp, x):
    log_p = x - xp.log(xp.exp(x).sum(-1, keepdims=True))
    labels = xp.zeros_like(x[:, :1], dtype=xp.int64) + 3
    return xp.take_along_axis(log_p, labels, axis=1), xp.exp(log_p) - 1


def drawdown(xp, x):
    path = xp.cumulative_sum(x[:, ::-1], axis=1)
    return path.argmin(1), (path - path.max(1, keepdims=True)).min(1)


def running_share(xp, x):
    return (xp.cumulative_sum(x * x / (x * x).sum(-1, keepdims=True), axis=-1),)


def gradient_of_a_linear_model(xp, x):
    return (x.T @ xp.tanh(x @ x[0] / 100),)


def centred_in_place(xp, x):
    x[:, 1:] -= x[:, 1:].mean(-1, keepdims=True)
    return (x,)


def terms_and_their_sums(xp, x):
    terms = x * x + 1
    return terms, terms.sum(-1)


def over_two_axes(xp, x):
    x = x.reshape(x.shape[0], 2, -1)[:, :, 1:]
    return (x / xp.abs(x).max((1, 2), keepdims=True),)


def nearest_of_a_few(xp, x):
    return (((x[:, None, :] - x[None, :10, :] * 2) ** 2).sum(-1).argmin(1),)


def forces(xp, x):
    d = x[None, :, :] - x[:, None, :]
    return ((d * (1 / ((d * d).sum(-1) + 1) ** 1.5)[:, :, None]).sum(1),)


def sums_by_class(xp, x):
    is_member = xp.astype(x[:, :1] == x[:7, 0], x.dtype)
    return ((is_member[:, :, None] * x[:, None]).sum(0),)


def wide_stencil(xp, x):
    rows, columns = x.shape[0] - 4, x.shape[1] - 4
    return (sum(x[i : i + rows, ::-1][:, j : j + columns] for i in range(5) for j in range(5)),)


def mean_of_a_selection(xp, x):
    return (x[x > 1].mean(),)


def step_and_its_size(xp, x):
    moved = x.reshape(-1) * 2 + 1
    return moved, xp.sqrt((moved * moved).sum())


def scaled_columns(xp, x):
    squares = x * x
    return squares, x[0] / (1 + squares.sum(0))


def energy_with_fixed_edges(xp, x):
    q = 4 * x
    q[1:-1, 1:-1] -= x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2]
    return ((x * q).sum(),)


def energy_on_a_ring(xp, x):
    return (((xp.roll(x, 1, axis=0) - x) ** 2).sum(0),)


def padded_stencil(xp, x):
    p = xp.pad(x * 2, 1, constant_values=3)
    return (p[2:, 1:-1] + p[:-2, 1:-1] - p[1:-1, 2:] - p[1:-1, :-2],)


def joined_parts(xp, x):
    return (xp.abs(xp.concat([x + 1, x[:, :7], -x], axis=1)) - 1,)


def interleaved(xp, x):
    return (xp.stack([x, x * 2, x[::-1]], axis=-1),)


def two_steps_of_diffusion(xp, x):
    spare = x * 0
    for _ in range(2):
        spare[1:-1, 1:-1] = x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2]
        x, spare = spare, x
    return (x,)


def colour_correction(xp, x):
    rgb = xp.exp(x / 4) @ x[0, :3]
    return (rgb / (1 + xp.abs(rgb[..., :1] + rgb[..., 2:])),)


def check(device, program, shape, forms, dtype="f4"):
    # Whole numbers keep sums exact, so that no extreme has a near rival.
    host = np.random.default_rng(1).integers(-4, 5, shape).astype(dtype)
    found = program(hr, hr.asarray(host, device=device, copy=True))
    planned = re.findall(r"^  \d+\. (.*?) over", _core.explain(list(found)), re.MULTILINE)
    assert device == "cpu" or forms is None or planned == forms
    for own, wanted in zip(found, program(np, host), strict=True):
        assert_allclose(own.numpy(), wanted, rtol=1e-4, atol=1e-4 * np.abs(wanted).max())
    return planned


ROWS = ["row program"]
CASES = [
    (softmax, (70, 1001), ROWS),
    (layer_norm_with_its_statistics, (2801, 24), ROWS),
    (loss_and_gradient, (1100, 64), [*ROWS, "map"]),
    (drawdown, (700, 100), None),
    (running_share, (2001, 36), ROWS),
    (gradient_of_a_linear_model, (5501, 12), ROWS),
    (centred_in_place, (4001, 19), ROWS),
    (terms_and_their_sums, (2050, 32), ROWS),
    (over_two_axes, (2000, 38), ROWS),
    (nearest_of_a_few, (40_000, 12), ["map"]),
    (forces, (900, 3), ["fold"]),
    (sums_by_class, (40_001, 6), ROWS),
    (wide_stencil, (300, 400), ["map"]),
    (mean_of_a_selection, (300, 400), ["fold"]),
    (step_and_its_size, (301, 333), ["fold"]),
    (scaled_columns, (3001, 36), ["fold"]),
    (energy_with_fixed_edges, (300, 401), ["fold"]),
    (energy_on_a_ring, (300, 400), ["fold"]),
    (padded_stencil, (2100, 2001), ["map"]),
    (joined_parts, (300, 400), ["map"]),
    (interleaved, (300, 400), ["map"]),
    (two_steps_of_diffusion, (2103, 2001), ["map"]),
    (colour_correction, (700, 601, 3), ["map"]),
]


@pytest.mark.parametrize(("program", "shape", "forms"), CASES, ids=[c[0].__name__ for c in CASES])
def test_a_program_takes_its_form(device, program, shape, forms):
    check(device, program, shape, forms)


@pytest.mark.parametrize(
    "program", [softmax, layer_norm_with_its_statistics, running_share, gradient_of_a_linear_model]
)
@pytest.mark.parametrize("shape", [(4099, 1000), (100_003, 41)])
def test_the_cpu_takes_large_arrays_by_blocks_of_rows(program, shape):
    assert check("cpu", program, shape, None) == ROWS


def test_rows_too_long_for_registers(device):
    check(device, softmax, (hr.Device(str(device)).compute_units + 1, 140_002), ROWS)


def test_rows_of_random_lengths(device):
    dice = np.random.default_rng(2)
    for program, _, _ in CASES[:9] * 3 if device == "cpu" or device.is_gpu else CASES[:1]:
        length = 2 * int(2 ** dice.uniform(2, 12))
        shape = (
            70_000 // length + int(dice.integers(2, 99)),
            length + dice.integers(2) * (program is not over_two_axes),
        )
        check(device, program, shape, None, dice.choice(["f4", "f8"]))


@pytest.mark.parametrize("terms", [28, 32])
def test_a_short_fold_whose_terms_lie_far_apart(device, terms):
    def mean_of_repeats(xp, x):
        return (xp.broadcast_to(x, (900, *x.shape)).mean(1),)

    check(device, mean_of_repeats, (terms, 40), None, "c8")
