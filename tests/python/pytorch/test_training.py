"""Whole models, against PyTorch's CPU."""

import copy
import re
import runpy

import headrace as hr
import headrace.torch
import pytest
import torch
from headrace.torch import _attention
from programs import SOURCE
from torch import nn
from torch.testing import assert_close


def convolutional():
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, stride=2, padding=1, bias=False),
        nn.BatchNorm2d(8),
        nn.ReLU6(inplace=True),
        nn.Conv2d(8, 8, 3, padding=1, groups=8),
        nn.MaxPool2d(3, 2, 1),
        nn.ConvTranspose2d(8, 4, 2, stride=2),
        nn.AvgPool2d(4),
        nn.Flatten(),
        nn.Linear(16, 5),
    ), torch.randn(4, 3, 16, 16)


def transformer(dropout=0.0):
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout, "gelu", batch_first=True)
    model = nn.Sequential(nn.Embedding(50, 16), layer, nn.Flatten(), nn.Linear(112, 5))
    return model, torch.randint(50, (4, 7))


def trained(model, x, device, make_optimiser):
    """The losses, the state after them, and the outputs in evaluation."""
    model, x = copy.deepcopy(model).to(device), x.to(device)
    optimiser, losses = make_optimiser(model.parameters()), []
    for _ in range(4):
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(model(x), torch.arange(4, device=device))
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        losses.append(loss.item())
    with torch.inference_mode():
        return losses, model.state_dict(), model.eval()(x)


OPTIMISERS = {
    "sgd": lambda weights: torch.optim.SGD(weights, 0.1, 0.9, weight_decay=0.01),
    "adamw": lambda weights: torch.optim.AdamW(weights, 0.01, eps=1e-4),
    "fused": lambda weights: torch.optim.AdamW(weights, 0.01, eps=1e-4, amsgrad=True, fused=True),
}


@pytest.mark.parametrize(
    ("make", "optimiser"), [(convolutional, "sgd"), (transformer, "adamw"), (transformer, "fused")]
)
def test_training_follows_the_cpus(on, make, optimiser):
    model, x = make()
    ours, theirs = (trained(model, x, device, OPTIMISERS[optimiser]) for device in (on, "cpu"))
    assert ours[0][-1] < ours[0][0]
    assert_close(ours, theirs, check_device=False, rtol=1e-3, atol=1e-4)


def test_a_run_with_dropout_repeats_its_bits(on):
    model, x = transformer(0.3)

    def run(seed):
        torch.manual_seed(seed)
        return trained(model, x, on, OPTIMISERS["adamw"])

    assert_close(run(1), run(1), rtol=0, atol=0)
    assert run(1)[0] != run(2)[0]


@pytest.mark.parametrize("kind", ["plain", "causal", "bool", "added", "grouped"])
def test_attention_in_blocks_matches_the_cpus(on, kind, monkeypatch):
    monkeypatch.setattr(_attention, "MAX_SCORES", 100)
    heads = 2 if kind == "grouped" else 4
    given = [torch.randn(2, 4, 5, 3), torch.randn(2, heads, 6, 3), torch.randn(2, heads, 6, 2)]
    if kind in ("bool", "added"):
        given.append(torch.randn(4, 5, 6) if kind == "added" else torch.rand(5, 6) > 0.3)
        given[3][..., 0, :] = -torch.inf if kind == "added" else False
    results = []
    for device in on, "cpu":
        inputs = [x.to(device, copy=True).requires_grad_(x.is_floating_point()) for x in given]
        y = nn.functional.scaled_dot_product_attention(
            *inputs, is_causal=kind == "causal", enable_gqa=kind == "grouped"
        )
        y.square().sum().backward()
        results.append((y, [x.grad for x in inputs]))
    assert_close(*results, check_device=False, rtol=1e-4, atol=1e-5)


def test_a_gradient_penalty_passes_through_attention(on_cpu):
    given, results = torch.randn(2, 5, 3), []
    for device in on_cpu, "cpu":
        x = given.to(device, copy=True).requires_grad_()
        y = nn.functional.scaled_dot_product_attention(x, x, x, is_causal=True)
        torch.autograd.grad(y.sum(), x, create_graph=True)[0].square().sum().backward()
        results.append(x.grad)
    assert_close(*results, check_device=False, rtol=1e-4, atol=1e-5)


def test_attention_takes_pytorchs_transforms(on_cpu):
    def attend(x):
        return nn.functional.scaled_dot_product_attention(x, x, x)

    def derivatives(x):
        return (
            torch.func.jacrev(attend)(x),
            torch.func.jvp(attend, (x,), (x,)),
            torch.autograd.functional.jacobian(attend, x, vectorize=True),
        )

    x = torch.randn(3, 2)
    assert_close(derivatives(x.to(on_cpu)), derivatives(x), check_device=False)


def test_a_scaled_gradient_cancels_in_attention_of_halves(on_cpu):
    q = torch.zeros(1, 2, 64, device=on_cpu).half().requires_grad_()
    y = nn.functional.scaled_dot_product_attention(q, q, torch.full_like(q, 4))
    y.backward(torch.full_like(q, 512))
    assert not q.grad.any()


def test_attentions_gradient_uses_the_dropout_of_its_result(on):
    q, k = torch.randn(2, 1, 8, 4, device=on)
    v = torch.eye(8).to(on)[None].requires_grad_()
    weights = nn.functional.scaled_dot_product_attention(q, k, v, dropout_p=0.5)
    weights.backward(torch.eye(8).to(on)[None])
    assert 16 < (weights == 0).sum() < 48
    assert_close(v.grad, weights.mT)


def test_normalisation_and_activation_fuse_and_save_nothing(on_cpu, capsys):
    on = on_cpu
    x = torch.randn(8, 4, 128, 128, device=on, requires_grad=True)
    y = nn.Sequential(nn.BatchNorm2d(4), nn.ReLU6(inplace=True)).to(on)(x)
    hr.explain(headrace.torch.to_array(y))
    assert len(re.findall(r"over \[8, 4, 128, 128\]", capsys.readouterr().out)) == 1
    # Other work passes the bound, and the copy that ReLU6 keeps for autograd is still not stored.
    before, count = headrace.torch.memory_allocated(on), torch.zeros((), device=on)
    for _ in range(1100):
        count += 1
    assert headrace.torch.memory_allocated(on) - before < x.nbytes // 2


def test_the_example_learns_the_digits(on_cpu):
    train = runpy.run_path(SOURCE / "examples/digits.py")["train"]
    assert train(str(on_cpu), 2) > max(train("cpu", 2) - 0.03, 0.9)
