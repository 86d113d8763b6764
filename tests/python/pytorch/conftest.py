import headrace as hr
import headrace.torch
import pytest
import torch


@pytest.fixture
def on(device):
    """PyTorch's name for the device."""
    torch.manual_seed(0)
    return name_of(device)


@pytest.fixture
def on_cpu():
    torch.manual_seed(0)
    return name_of(hr.Device("cpu"))


def name_of(device):
    numbered = [headrace.torch.get_device(k) for k in range(headrace.torch.device_count())]
    return torch.device("headrace", numbered.index(device))
