"""Views, writes, copies, files, generators and errors behave as on PyTorch's own devices."""

import copy
import io
import sys

import headrace as hr
import headrace.torch
import pytest
import torch
from programs import output_of
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


def writes_through_views(device):
    x = torch.arange(24.0).to(device).view(2, 3, 4)
    before = x * 2
    row, corner, windows = x[1], x.permute(2, 0, 1)[1:, :, :2], x.view(-1).unfold(0, 4, 2)
    row.add_(1)
    corner.mul_(-1)
    x.diagonal(0, 1, 2).zero_()
    x.as_strided((3,), (5,), 2).copy_(torch.tensor([7.0, 8, 9]))
    bits = x.view(torch.int32)
    bits[0, 0, 1] += 1
    torch.view_as_complex(x.view(12, 2))[-1] *= 1j
    return before, x, row, corner, windows, bits


def test_a_write_reaches_every_view_and_no_earlier_result(on):
    ours, theirs = writes_through_views(on), writes_through_views("cpu")
    assert_close(ours, theirs, check_device=False, check_stride=True, rtol=0, atol=0)


def test_a_wider_view_keeps_the_bytes_that_it_lacks(on):
    x = torch.arange(5.0, device=on)
    before = x + 0
    torch.view_as_complex(x[:4].view(2, 2)).zero_()
    assert (x.tolist(), before.tolist()) == ([0, 0, 0, 0, 4], [0, 1, 2, 3, 4])


def test_a_scalar_on_the_cpu_keeps_its_type_and_takes_no_write(on):
    x, total = torch.ones((), dtype=torch.int32, device=on), torch.zeros(())
    assert (torch.tensor(2) * x).dtype == torch.int64
    with pytest.raises(RuntimeError, match="same device"):
        total += x


def test_a_list_may_mix_devices(on):
    tensors = [torch.ones(2, device=on), torch.ones(2), torch.ones(())]
    for given in tensors[:2], tensors[::2]:
        torch._foreach_mul_(given, 2)
    assert [x.tolist() for x in tensors] == [[4, 4], [2, 2], 2]


def test_a_narrow_product_is_scaled_before_it_is_rounded(on):
    a = torch.full((1, 1, 2), 200.0, device=on).half()
    assert torch.baddbmm(a[..., :1], a, a.mT, beta=0, alpha=0.125).item() == 10000


@pytest.mark.parametrize(
    "call",
    [
        lambda x: nn.functional.scaled_dot_product_attention(x, x, x, x.long()),
        lambda x: nn.functional.scaled_dot_product_attention(x, x, x, x.new_ones(5, 3)),
        lambda x: nn.functional.cross_entropy(x, x[0]),
        lambda x: x.long().softmax(0),
    ],
)
def test_what_the_cpu_refuses_is_refused(on_cpu, call):
    for device in "cpu", on_cpu:
        with pytest.raises(RuntimeError):
            call(torch.ones(3, 3, device=device))


def test_inference_mode_does_not_undo_the_choice_of_thread(on):
    torch.autograd.set_multithreading_enabled(True)
    with torch.inference_mode():
        torch.ones(1, device=on)
    torch.ones(2, device=on, requires_grad=True).sum().backward()
    assert not torch._C._is_multithreading_enabled()


def test_a_result_never_shares_its_operand(on):
    x = torch.ones(4, dtype=torch.int32, device=on)
    results = [x.floor(), x.flip(0), x.clone(), x.pow(1), torch.cat([x]), x.to(on, copy=True)]
    x.zero_()
    assert [each.tolist() for each in results] == [[1] * 4] * 6


@pytest.mark.parametrize("write", [lambda x: x[0].add_(1), lambda x: torch._foreach_mul_([x], 2)])
def test_autograd_notices_a_write_to_what_it_saved(on, write):
    y = torch.ones(3, device=on, requires_grad=True).exp()
    with torch.no_grad():
        write(y)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_channels_last_passes_through_a_block_and_back(on):
    block = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2))
    x = torch.randn(2, 3, 8, 8)
    results = []
    for device in "cpu", on:
        net = copy.deepcopy(block).to(device, memory_format=torch.channels_last)
        given = x.to(device, memory_format=torch.channels_last).requires_grad_()
        y = net(given)
        y.square().sum().backward()
        results.append((y, y.half().float(), given.grad, net[0].weight.grad))
    assert_close(*results, check_device=False, check_stride=True, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_types_round_once(on, dtype):
    x, y = torch.randn(2, 500).to(dtype)
    ours = x.to(on) * 0.1, torch.addcmul(x.to(on), x.to(on), y.to(on), value=3)
    theirs = (x.float() * 0.1).to(dtype), (x.float() + 3 * x.float() * y.float()).to(dtype)
    assert_close(ours, theirs, check_device=False, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_narrows_products_and_not_losses(on, dtype):
    layer, x = nn.Linear(8, 4).to(on), torch.randn(5, 8, device=on)
    with torch.autocast("headrace", dtype):
        y = layer(x)
        results = (
            y,
            y.relu(),
            y.softmax(1),
            nn.functional.mse_loss(y, x[:, :4]),
            x.cpu() @ x.cpu().T,
        )
    assert [each.dtype for each in results] == [dtype, dtype] + [torch.float32] * 3
    results[3].backward()
    assert layer.weight.grad.dtype == torch.float32
    assert_close(y.float(), layer(x), rtol=0.03, atol=0.03)


@pytest.mark.parametrize("fused", [False, True])
def test_the_gradient_scaler_skips_a_step_that_overflows(on, fused):
    weights = nn.Parameter(torch.ones(3, device=on))
    optimiser = torch.optim.Adam([weights], 0.5, fused=fused)
    scaler = torch.amp.GradScaler("headrace", 4.0, growth_interval=1)
    for factor, expected, scale in (1e38, 1, 2), (1, 0.5, 4):
        optimiser.zero_grad()
        scaler.scale((weights * factor).sum()).backward()
        scaler.step(optimiser)
        scaler.update()
        assert (weights.tolist(), scaler.get_scale()) == (
            pytest.approx([expected] * 3, 1e-4),
            scale,
        )


def test_a_seed_repeats_its_values_and_they_are_headraces(on):
    def draw():
        return torch.rand(6, device=on), nn.functional.dropout(torch.ones(1000, device=on), 0.25)

    torch.manual_seed(7)
    first, state, second = draw(), headrace.torch.get_rng_state(on), draw()
    assert first[0].tolist() == hr.random.Generator(7).uniform(6, dtype=hr.float32).tolist()
    assert not torch.equal(first[1], second[1])
    assert 700 < (first[1] == 4 / 3).sum() == 1000 - (first[1] == 0).sum() < 800
    headrace.torch.set_rng_state(state, on)
    assert_close(draw(), second, rtol=0, atol=0)
    torch.manual_seed(7)
    assert_close(draw(), first, rtol=0, atol=0)


@pytest.mark.parametrize("is_reentrant", [False, True])
def test_a_checkpoint_draws_the_same_dropout_again(on, is_reentrant):
    x = torch.ones(200, device=on, requires_grad=True)
    y = checkpoint(lambda x: nn.functional.dropout(x), x, use_reentrant=is_reentrant)
    y.sum().backward()
    assert_close(x.grad, y)


def test_copies_between_devices_keep_values_types_and_layouts(on):
    x = torch.randn(4, 5, 6).permute(2, 0, 1)
    for given in x, x[::2], x[:1].expand(3, 4, 5), x > 0, x.bfloat16(), (x * 1j).conj(), x[:0]:
        for each in given.to(on), given.to(on).to("headrace:0"), given.to(on).to("headrace:1"):
            assert_close(each.cpu(), given.to("cpu", copy=True), rtol=0, atol=0)
    moved = x.to(on)
    assert moved.stride() == moved.cpu().stride() == x.stride()
    x.zero_()
    moved.cpu().zero_()
    assert moved.any()
    assert_close(torch.empty(2, 6, 4, 5).copy_(moved.half())[1], moved.half().float().cpu())


def test_tensors_of_two_devices_do_not_mix(on):
    x = torch.ones(3, device=on)
    assert (x * torch.tensor(2.0)).tolist() == [2, 2, 2]
    for other in "cpu", f"headrace:{int(on.index == 0)}":
        with pytest.raises(RuntimeError, match="same device"):
            x + torch.ones(3, device=other)
    with pytest.raises(RuntimeError, match="there is no headrace:99"):
        x.to("headrace:99")


def test_a_saved_state_opens_here_and_without_headrace(on, tmp_path):
    model = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Linear(3, 3).bfloat16())
    model.shared = model[0].weight
    expected = copy.deepcopy(model.state_dict())
    model.to(on)
    assert model.shared is model[0].weight
    torch.save(copy.deepcopy(model).state_dict(), tmp_path / "state.pt")
    loaded = torch.load(tmp_path / "state.pt")
    assert {each.device for each in loaded.values()} == {on}
    assert loaded["shared"].data_ptr() == loaded["0.weight"].data_ptr()
    assert_close(loaded, expected, check_device=False, rtol=0, atol=0)
    assert_close(torch.load(tmp_path / "state.pt", "cpu"), expected, rtol=0, atol=0)
    if on.index == 0:
        code = "import sys, torch; print(torch.load(sys.argv[1], 'cpu')['0.bias'].tolist())"
        printed = output_of(sys.executable, "-c", code, tmp_path / "state.pt")
        assert printed == f"{expected['0.bias'].tolist()}\n"


def test_an_optimiser_resumes_from_its_saved_state(on):
    def stepped(weights, state=None):
        optimiser = torch.optim.AdamW([weights])
        if state:
            optimiser.load_state_dict(state)
        weights.grad = weights.detach().sin()
        optimiser.step()
        torch.save(optimiser.state_dict(), file := io.BytesIO())
        return torch.load(io.BytesIO(file.getvalue()), "cpu")

    ours, theirs = (nn.Parameter(torch.arange(5.0, device=device)) for device in (on, "cpu"))
    states = [stepped(each, stepped(each))["state"] for each in (ours, theirs)]
    assert_close((ours.cpu(), states[0]), (theirs, states[1]))


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_an_error_in_a_backward_pass_is_raised(on, error):
    def fail(gradient):
        raise error

    y = torch.ones(3, device=on, requires_grad=True) * 2
    y.register_hook(fail)
    with pytest.raises(error):
        y.sum().backward()


def test_a_missing_operator_is_named(on):
    with pytest.raises(NotImplementedError, match="aten::_fused_moving_avg_obs_fq_helper"):
        x = torch.ones(1, device=on)
        torch._fused_moving_avg_obs_fq_helper(x, x, x, x, x, x, x, 0.1, 0, 255, 0)


def test_a_factorisation_says_when_it_leaves_the_device(on, recwarn):
    assert torch.linalg.det(torch.eye(3).to(on) * 2).item() == 8
    says = any("det copies its tensors to the CPU" in str(each.message) for each in recwarn)
    assert says == (headrace.torch.get_device(on).backend != "cpu")


@pytest.mark.parametrize("label", [5, -1])
def test_a_label_out_of_range_is_an_error(on, label):
    x, labels = torch.ones(2, 5, device=on), torch.tensor([0, label], device=on)
    with pytest.raises(IndexError):
        nn.functional.cross_entropy(x, labels).item()


def test_a_loader_may_ask_for_pinned_memory(on):
    batches = torch.utils.data.DataLoader(torch.arange(4), 2, pin_memory=True)
    moved = [x.to(on, non_blocking=True).to("cpu", non_blocking=True).tolist() for x in batches]
    assert moved == [[0, 1], [2, 3]]


def test_arrays_and_tensors_share_elements(on):
    array = hr.zeros((2, 3), dtype=hr.float32, device=headrace.torch.get_device(on))
    tensor = headrace.torch.from_array(array)
    tensor[0] += 1
    headrace.torch.to_array(tensor[:, 1])[...] = 5
    assert (tensor.device, array.tolist()) == (on, [[1, 5, 1], [0, 5, 0]])
    assert tensor.tolist() == array.tolist()
    with pytest.raises(ValueError, match="all of a writable array"):
        headrace.torch.from_array(array[0])


def test_a_dropped_tensor_frees_its_memory(on):
    torch.accelerator.synchronize(on)
    before = headrace.torch.memory_allocated(on)
    headrace.torch.reset_peak_memory_stats(on)
    x = torch.ones(1 << 18).to(on)
    assert headrace.torch.memory_allocated(on) == before + (1 << 20)
    del x
    assert headrace.torch.memory_allocated(on) == before
    assert headrace.torch.max_memory_allocated(on) == before + (1 << 20)
