"""A device for PyTorch: `import headrace.torch`, and then `model.to("headrace")`.

Eager code on it is deferred and fused. This module is also `torch.headrace`, and has the functions
that PyTorch expects of a device's module.
"""

import sys

import torch

if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
    raise ImportError(f"headrace.torch needs PyTorch 2.10 or later, not {torch.__version__}")

from . import (  # noqa: F401
    _activations,
    _adaptive_maxima,
    _attention,
    _autocast,
    _bags,
    _composites,
    _ctc,
    _distributions,
    _foreach,
    _fourier,
    _fused_steps,
    _grids,
    _group_norms,
    _indexing,
    _joining,
    _linalg,
    _losses,
    _margins,
    _memory,
    _normalisation,
    _patches,
    _pointwise,
    _products,
    _recurrent,
    _reductions,
    _resampling,
    _sequences,
    _sets,
    _sorting,
    _special,
    _volumes,
    _windows,
)
from ._autocast import get_amp_supported_dtype
from ._backend import register as _register
from ._devices import (
    current_device,
    device,
    device_count,
    empty_cache,
    from_array,
    get_device,
    get_device_name,
    is_available,
    is_initialized,
    max_memory_allocated,
    memory_allocated,
    reset_peak_memory_stats,
    synchronize,
    to_array,
)
from ._random import get_rng_state, initial_seed, manual_seed, manual_seed_all, set_rng_state
from ._registry import install as _install

__all__ = [
    "current_device",
    "device",
    "device_count",
    "empty_cache",
    "from_array",
    "get_amp_supported_dtype",
    "get_device",
    "get_device_name",
    "get_rng_state",
    "initial_seed",
    "is_available",
    "is_initialized",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "memory_allocated",
    "reset_peak_memory_stats",
    "set_rng_state",
    "synchronize",
    "to_array",
]

# Without this, activation checkpointing would draw other dropout masks the second time.
_initialized = True


def _is_in_bad_fork() -> bool:
    """torch.manual_seed skips a device whose module lacks this. Seeding touches no driver."""
    return False


_install()
_register(sys.modules[__name__])
