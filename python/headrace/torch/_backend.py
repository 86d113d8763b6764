"""Tells PyTorch of the device, and supplies what its Python back ends lack."""

import functools
from types import ModuleType
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from .. import _core
from ._devices import NAME
from ._registry import KEY, library

_OF_ACCELERATORS = (
    "empty_cache max_memory_allocated memory_allocated reset_peak_memory_stats synchronize".split()
)


def _new_storage(cls: Any, *args: Any, **options: Any) -> Any:
    """Only C++ can give PyTorch an allocator, which deepcopy and torch.load would ask for."""
    device = options.get("device")
    if device is None or torch.device(device).type != NAME:
        return torch._C.StorageBase.__new__(cls, *args, **options)
    given = args[0] if args else 0
    make = torch.empty if isinstance(given, int) else torch.tensor
    return make(given, dtype=torch.uint8, device=device).untyped_storage()


class _Guard(torch._C._acc.DeviceGuard):  # type: ignore[misc]
    # PyTorch calls this in destructors. A method of Python's would end the process there if an
    # exception were in flight, as after Ctrl-C or an error in a backward hook.
    type_ = property(
        functools.partial(_core.quiet_constant, torch._C._autograd.DeviceType.PrivateUse1)
    )


def _are_dense(a: Any, b: Any) -> bool:
    """Whether `a.data = b` can work. Without it, Module.to would untie shared weights."""
    is_plain = not any(x.layout != torch.strided or x.is_quantized or x.is_nested for x in (a, b))
    return is_plain and {a.device.type, b.device.type} <= {NAME, "cpu", "cuda"}


def register(module: ModuleType) -> None:
    taken = torch._C._get_privateuse1_backend_name()
    if taken != "privateuseone":
        raise ImportError(f"PyTorch has room for one added device, and {taken!r} has it")
    _core.connect_to_torch(torch.Tensor)
    _setup_privateuseone_for_python_backend(NAME, module, device_guard=_Guard())
    torch.UntypedStorage.__new__ = staticmethod(_new_storage)
    # Nor can Python give it pinned memory, which a DataLoader may ask for.
    library.impl("_pin_memory", lambda x, device=None: x.clone(), "CPU")
    for key in KEY, f"Autograd{KEY}":
        library.impl("_has_compatible_shallow_copy_type", _are_dense, key)
    # PyTorch's own would ask that allocator, and the guard.
    for name in _OF_ACCELERATORS:
        setattr(torch.accelerator, name, getattr(module, name))
    # Each parameter's update is then one kernel, and every step has the same plans.
    register_optimizer_step_post_hook(lambda *_: _core.evaluate([]))
