"""Where PyTorch's own composite of an operator does not work on the device."""

from typing import Any

from ._registry import aten, of_tensors, refused, written_from_result

written_from_result("cummax.out", "cummin.out", "mode.values")

# These would call a kernel of the CPU's, or read a data pointer.
refused(
    *"""
    _grid_sampler_2d_cpu_fallback _grid_sampler_2d_cpu_fallback_backward _nnpack_spatial_convolution
    _reshape_from_tensor _rowwise_prune _saturate_weight_to_fp16 _sobol_engine_draw
    _sobol_engine_ff_ _sobol_engine_initialize_state_ _sobol_engine_scramble_
    choose_qparams_optimized
    fbgemm_linear_fp16_weight fbgemm_linear_fp16_weight_fp32_activation fbgemm_linear_int8_weight
    fbgemm_linear_int8_weight_fp32_activation fbgemm_linear_quantize_weight
    fbgemm_pack_gemm_matrix_fp16 fbgemm_pack_quantized_matrix mkldnn_convolution
    """.split()
)


@of_tensors("_convolution.default")
def _traced_convolution(*args: Any) -> Any:
    """TorchScript's traces have it. Its last arguments are cuDNN's."""
    return aten.convolution(*args[:9])


@of_tensors("linalg_eigvals.out")
def _eigenvalues(x: Any, *, out: Any) -> Any:
    return out.resize_(x.shape[:-1]).copy_(aten._linalg_eigvals(x))


@of_tensors("conj_physical.out")
def _conjugate(x: Any, *, out: Any) -> Any:
    """Its functional form is a composite of this one."""
    return out.resize_(x.shape).copy_(x.conj())
