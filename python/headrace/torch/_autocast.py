"""torch.autocast. It casts the operands of the operators that it casts on CUDA."""

from typing import Any

import torch

from ._devices import NAME
from ._registry import Function, aten, fallbacks, library

_KEY = "AutocastPrivateUse1"
_AUTOCAST = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastPrivateUse1)

# Products run in the narrow type, and these in the widest of their operands'. The others that CUDA
# casts, such as sums, losses and normalisations, run in float32.
_NARROW = """
    _convolution _thnn_fused_gru_cell _thnn_fused_lstm_cell addbmm addmm addmv addr baddbmm bmm
    chain_matmul conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d
    convolution einsum gru_cell linalg_multi_dot linalg_vecdot linear lstm_cell matmul mm mv prelu
    rnn_relu_cell rnn_tanh_cell scaled_dot_product_attention
""".split()
_WIDEST = """
    addcdiv addcmul atan2 bilinear cross dot grid_sampler index_put scatter_add tensordot vdot
""".split()


def get_amp_supported_dtype() -> list[Any]:
    return [torch.float16, torch.bfloat16]


def _is_castable(x: Any) -> bool:
    is_real = isinstance(x, torch.Tensor) and x.is_floating_point()
    return is_real and x.dtype != torch.float64 and x.device.type == NAME


def _cast(x: Any, dtype: Any) -> Any:
    if isinstance(x, list):
        return [_cast(each, dtype) for each in x]
    return x.to(dtype) if _is_castable(x) else x


def _casting(op: Any, name: str) -> Function:
    def kernel(*args: Any, **options: Any) -> Any:
        has_wide = name not in _WIDEST or any(
            _is_castable(x) and x.dtype == torch.float32 for x in args
        )
        is_narrow = name in _NARROW or not has_wide
        dtype = torch.get_autocast_dtype(NAME) if is_narrow else torch.float32
        with torch._C._ExcludeDispatchKeyGuard(_AUTOCAST):
            return op(*[_cast(x, dtype) for x in args], **options)

    return kernel


fallbacks.fallback(torch.library.fallthrough_kernel, _KEY)
for _full_name in torch._C._dispatch_get_registrations_for_dispatch_key("AutocastCUDA"):
    _namespace, _, _local = _full_name.partition("::")
    _name, _, _overload = _local.partition(".")
    if _namespace == "aten":
        _op = getattr(getattr(aten, _name), _overload or "default")
        library.impl(_op, _casting(_op, _name), _KEY)
