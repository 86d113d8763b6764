"""Operators and their gradients, against PyTorch's CPU. torch_operator_samples.py has more."""

import copy
import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_leaves

IMAGES, VOLUMES, MATRIX, SQUARES = (2, 4, 5, 6), (2, 2, 4, 5, 3), (5, 6), (2, 4, 4)


def ints(like, *values):
    return torch.tensor(values, device=like.device)


def ranks(x):
    """A few distinct integers."""
    return (x.detach() * 1.5).long()


def last(x):
    return x.contiguous(memory_format=torch.channels_last)


def bags(mode):
    return lambda table: F.embedding_bag(
        ints(table, 1, 4, 2, 0, 4, 4), table, ints(table, 0, 3, 3), mode=mode, padding_idx=2
    )


def ctc(x):
    targets = ints(x, [1, 1, 2], [3, 2, 0], [0, 0, 0])
    return F.ctc_loss(x.log_softmax(2), targets, (6, 4, 2), (3, 2, 0), reduction="none")


def written(x):
    y = x * 1
    y[1:, ::2] *= 3
    y.index_fill_(1, ints(x, -1), 2).index_add_(0, ints(x, 0, 0), x[:2], alpha=3)
    out = y.new_empty(0), ints(x, 0)[:0]
    return y.masked_scatter_(x > 0, x.flip(0)), torch.cummax(x.detach(), 0, out=out)


# A name, the shapes of the operands, and a function of them.
CASES = {
    "activations": (
        [MATRIX],
        lambda x: [f(x) for f in (F.elu, F.selu, F.softplus, F.mish, F.logsigmoid, F.glu, F.gelu)],
    ),
    "polygamma": ([MATRIX], lambda x: (x.frac().abs() / 2 - 2.75).digamma()),
    "nearest, doubled": ([IMAGES], lambda x: F.interpolate(last(x), scale_factor=2)),
    "nearest": ([IMAGES], lambda x: F.interpolate(x, (3, 8), mode="nearest-exact")),
    "bilinear": ([IMAGES], lambda x: F.interpolate(last(x), scale_factor=1.7, mode="bilinear")),
    "bicubic": ([IMAGES], lambda x: F.interpolate(x, (9, 4), mode="bicubic", align_corners=True)),
    "antialiased": ([IMAGES], lambda x: F.interpolate(x, 2, mode="bilinear", antialias=True)),
    "trilinear": ([VOLUMES], lambda x: F.interpolate(x, (5, 5, 6), mode="trilinear")),
    "adaptive means": ([IMAGES], lambda x: [F.adaptive_avg_pool2d(x, n) for n in (1, 3, (5, 2))]),
    "adaptive maxima": ([IMAGES], lambda x: F.adaptive_max_pool2d(x, (3, 4), return_indices=True)),
    "reflection": ([IMAGES], lambda x: F.pad(x, (3, -1, 1, 2), "reflect")),
    "wide replication": ([(1, 2, 40)], lambda x: F.pad(x, (30, 2), "replicate")),
    "patches": ([IMAGES], lambda x: F.fold(F.unfold(x, 3, 1, 1, 2) ** 2, (5, 6), 3, 1, 1, 2)),
    "windows of an axis": ([IMAGES], lambda x: x.unfold(2, 3, 2) * 2),
    "grid": (
        [IMAGES, (2, 3, 3, 2)],
        lambda x, grid: [
            F.grid_sample(x, grid, *how)
            for how in [("bilinear", "zeros", False), ("bicubic", "reflection", True)]
        ],
    ),
    "group norm": ([IMAGES, (4,), (4,)], lambda x, *affine: F.group_norm(last(x), 2, *affine)),
    "RMS norm": ([IMAGES, (6,)], lambda x, weight: F.rms_norm(x, (6,), weight)),
    "CTC": ([(6, 3, 4)], ctc),
    "margins": (
        [(2, 4)],
        lambda x: (
            F.multi_margin_loss(x, ints(x, 3, 0), p=2),
            F.multilabel_margin_loss(x, ints(x, [3, 3, -1, 1], [0, 2, 1, -1])),
        ),
    ),
    "reducing scatters": (
        [MATRIX, (2, 2)],
        lambda x, y: [
            x.scatter_reduce(0, ints(x, [1, 0], [1, 4]), y, how, include_self=how == "amax")
            for how in ("mean", "amax")
        ],
    ),
    "writes": ([MATRIX], written),
    "order": ([MATRIX], lambda x: (x.sort(1, True), x.topk(2), x.median(1), x.kthvalue(2, 1))),
    "running": ([MATRIX], lambda x: (x.cummin(1), x.logcumsumexp(1))),
    "distances": ([MATRIX, (3, 6)], lambda x, y: (torch.cdist(x, y, 3), F.pdist(x))),
    "solves": ([SQUARES, (2, 4, 3)], lambda a, b: torch.linalg.solve(a.flip(2).mT, b)),
}
# These only combine kernels that the others run, and PoCL would take long to compile them.
CASES_ON_CPU = {
    "Bessel": (
        [MATRIX],
        lambda x: (torch.special.i0e(9 * x), torch.kaiser_window(7, device=x.device)),
    ),
    "bags": ([MATRIX], lambda table: [bags(mode)(table) for mode in ("sum", "mean", "max")]),
    "convolution of volumes": (
        [VOLUMES, (4, 1, 2, 3, 2), (4,)],
        lambda *given: F.conv3d(*given, (2, 1, 1), 1, (2, 1, 1), 2),
    ),
    "transposed convolution of volumes": (
        [VOLUMES, (2, 3, 3, 2, 2), (3,)],
        lambda *given: F.conv_transpose3d(*given, 2, 1, 1),
    ),
    "pools of volumes": (
        [VOLUMES],
        lambda x: (
            F.max_pool3d(x, 2, 1, 1, return_indices=True),
            F.avg_pool3d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False),
        ),
    ),
    "grid of volumes": (
        [VOLUMES, (2, 2, 2, 2, 3)],
        lambda *given: F.grid_sample(*given, "bilinear", "border", False),
    ),
    "distinct": (
        [(12, 3)],
        lambda x: (
            ranks(x).unique(return_inverse=True, return_counts=True),
            ranks(x / 2).unique(dim=0, return_inverse=True, return_counts=True),
            ranks(x).unique_consecutive(return_inverse=True, return_counts=True),
            ranks(x).mode(0).values,
        ),
    ),
    "searches and counts": (
        [MATRIX, (5, 3)],
        lambda x, y: (
            torch.searchsorted(ranks(x).sort().values, ranks(y), right=True),
            torch.bucketize(ranks(y), ints(x, -1, 0, 2)),
            torch.isin(ranks(x), ranks(y[0])),
            ranks(x).abs().flatten().bincount(),
            x.detach().histc(4),
            (x[:, :3] * y).repeat_interleave(ranks(x[:, 0]).abs(), 0),
        ),
    ),
    "NaN is the largest": (
        [(1,)],
        lambda x: [
            each.indices
            for y in [ints(x, math.inf, 1, math.nan, 2)]
            for each in (y.topk(2), y.sort(descending=True), y.median(0), y.nanmedian(0))
        ],
    ),
    "numbers that do not fit": (
        [MATRIX],
        lambda x: (ranks(x).byte() + -3, (-x.detach()).byte(), (x > 0).masked_fill(x < -1, 10)),
    ),
    "factorisations": (
        [SQUARES],
        lambda a: (
            a.repeat(1, 1, 2)[0, :, 1::2].add(a[1]).det(),
            a.repeat_interleave(2, 2)[..., ::2].slogdet(),
            torch.linalg.cholesky(a @ a.mT + torch.eye(4, device=a.device)),
            torch.linalg.svdvals(a),
            torch.linalg.qr(a),
            a.matrix_exp(),
        ),
    ),
    "conjugate": ([MATRIX], lambda x: torch.fft.ihfft2(x).conj_physical()),
    "normal tail": ([MATRIX], lambda x: torch.special.log_ndtr(6 * x.detach())),
    "Fourier": (
        [(2, 600)],
        lambda x: [
            (
                torch.fft.rfft(x, n, norm="ortho"),
                torch.fft.irfft2(x[:, :n] * (1 + 1j), norm="ortho"),
            )
            for n in (7, 131, 600)
        ],
    ),
}


def outcome(function, operands, parameters=()):
    """The results, and then the gradients."""
    results = tree_leaves(function(*operands))
    total = sum(
        (y * torch.arange(y.numel()).cos().view(y.shape).to(y.device)).sum().real
        for y in results
        if y.requires_grad
    )
    inputs = [*operands, *parameters]
    return results + list(torch.autograd.grad(total, inputs) if torch.is_tensor(total) else [])


def operands_on(on, shapes):
    source = torch.Generator().manual_seed(1)
    return [torch.randn(each, generator=source).to(on).requires_grad_() for each in shapes]


def assert_same(actual, expected, on):
    assert {x.device for x in actual} == {on}
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=2e-5, check_device=False)


def check(on, shapes, function):
    expected = outcome(function, operands_on("cpu", shapes))
    assert_same(outcome(function, operands_on(on, shapes)), expected, on)


@pytest.mark.parametrize("name", CASES)
def test_operator(on, name):
    check(on, *CASES[name])


@pytest.mark.parametrize("name", CASES_ON_CPU)
def test_combined_operator(on_cpu, name):
    check(on_cpu, *CASES_ON_CPU[name])


MODULES = {
    "LSTM": lambda: nn.LSTM(6, 3, bidirectional=True),
    "GRU": lambda: nn.GRU(6, 3, num_layers=2),
    "weight norm": lambda: nn.utils.parametrizations.weight_norm(nn.Linear(6, 3)),
    "spectral norm": lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(6, 3)),
}


@pytest.mark.parametrize("name", MODULES)
def test_module(on, name):
    theirs = MODULES[name]()
    ours = copy.deepcopy(theirs).to(on)
    expected = outcome(theirs, operands_on("cpu", [(3, 2, 6)]), theirs.parameters())
    assert_same(outcome(ours, operands_on(on, [(3, 2, 6)]), ours.parameters()), expected, on)


@pytest.mark.parametrize("name", ["LSTM", "GRU"])
def test_gradient_penalty(on_cpu, name):
    def gradient_on(on, module):
        return outcome(
            lambda x: torch.autograd.grad(module(x)[0].sum(), x, create_graph=True),
            operands_on(on, [(3, 2, 6)]),
            module.parameters(),
        )

    theirs = MODULES[name]()
    ours = copy.deepcopy(theirs).to(on_cpu)
    assert_same(gradient_on(on_cpu, ours), gradient_on("cpu", theirs), on_cpu)


@pytest.mark.parametrize(
    "make",
    [
        lambda p: torch.optim.SGD(p, 0.1, 0.9, weight_decay=0.1, nesterov=True, fused=True),
        lambda p: torch.optim.Adagrad(p, 0.1, 0.5, maximize=True, fused=True),
    ],
)
def test_fused_step(on_cpu, make):
    results = []
    for on in on_cpu, "cpu":
        results.append(weights := operands_on(on, [MATRIX, (3,)]))
        optimiser = make(weights)
        for _ in range(3):
            optimiser.zero_grad()
            sum(x.sin().sum() for x in weights).backward()
            optimiser.step()
    assert_same(*results, on_cpu)


def test_resampling_keeps_channels_last_and_infinities(on_cpu):
    x = last(torch.ones(IMAGES, device=on_cpu)).requires_grad_()
    y = F.pad(x, (2, 2, 2, 2), "reflect")
    gradient = torch.zeros_like(y)
    gradient[..., 0, 0] = math.inf
    (of_x,) = torch.autograd.grad(y, x, gradient)
    assert y.stride(1) == of_x.stride(1) == 1
    assert of_x.isinf().sum() == 8 and not of_x.isnan().any()


# A function of a tensor of ones, and its values' mean and variance.
DISTRIBUTIONS = {
    "exponential": (lambda x: x.exponential_(2), 0.5, 0.25),
    "geometric": (lambda x: x.geometric_(0.25), 4, 12),
    "log-normal": (lambda x: x.log_normal_(1, 2).log(), 1, 4),
    "Cauchy": (lambda x: x.cauchy_().atan(), 0, math.pi**2 / 12),
    "normal": (lambda x: torch.normal(x, 2 * x), 1, 4),
    "small gamma": (lambda x: torch.distributions.Gamma(x / 2, 1).sample(), 0.5, 0.5),
    "beta": (lambda x: torch.distributions.Beta(2 * x, 3 * x).sample(), 0.4, 0.04),
    "small Poisson": (lambda x: torch.poisson(x * 0.7), 0.7, 0.7),
    "large Poisson": (lambda x: torch.poisson(x * 300), 300, 300),
    "binomial": (lambda x: torch.binomial(x * 50, x * 0.2), 10, 8),
    "choices": (lambda x: ints(x, 1.0, 0, 3, 0).multinomial(len(x), True), 1.5, 0.75),
    "races": (lambda x: (x[:, None] * ints(x, 1, 0, 3)).multinomial(2)[:, 0], 1.5, 0.75),
    "rrelu": (lambda x: F.rrelu(-x, 0, 1, training=True), -0.5, 1 / 12),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_distribution(on_cpu, name):
    draw, mean, variance = DISTRIBUTIONS[name]
    torch.manual_seed(1)
    ones, state = torch.ones(20000, device=on_cpu), torch.get_rng_state()
    values = draw(ones).double()
    assert values.mean().item() == pytest.approx(mean, abs=4 * math.sqrt(variance / len(ones)))
    assert values.var().item() == pytest.approx(variance, rel=0.1)
    assert torch.get_rng_state().equal(state)
    torch.manual_seed(1)
    assert draw(ones).double().equal(values)


def test_permutations_differ_and_repeat_with_a_generator(on_cpu):
    first, second = (torch.randperm(100, device=on_cpu).tolist() for _ in range(2))
    assert first != second and sorted(first) == list(range(100))
    sources = (torch.Generator().manual_seed(3) for _ in range(2))
    assert torch.equal(*(torch.randperm(100, generator=each, device=on_cpu) for each in sources))


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("geqrf", torch.geqrf),
        ("special_bessel_j0", torch.special.bessel_j0),  # its decomposition comes round to itself
        ("_saturate_weight_to_fp16", torch._saturate_weight_to_fp16),  # it reads a data pointer
    ],
)
def test_missing_operator_is_named(on_cpu, name, call):
    with pytest.raises(NotImplementedError, match=f"no operator aten::{name}"):
        call(torch.ones(3, 3, device=on_cpu))


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("same dtype", lambda x: x.scatter(0, ints(x, [0]), x.double())),
        ("does not fit", lambda x: x.index_add(0, ints(x, 0), x[0])),
        ("less than the input", lambda x: F.pad(x, (3, 0), "reflect")),
        ("sum is 0", lambda x: (x * 0).multinomial(1)),
        ("can't be cast", lambda x: torch.gather(x, 0, ints(x, [0]), out=x.double()[:1, :1])),
    ],
)
def test_bad_argument_is_refused(on_cpu, message, call):
    with pytest.raises(RuntimeError, match=message):
        call(torch.ones(3, 3, device=on_cpu))
