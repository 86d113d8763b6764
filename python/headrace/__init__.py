"""Memory-bound operations at the speed of memory, on CUDA, HIP, OpenCL and the CPU.

Every function takes the arrays of NumPy, PyTorch, CuPy and JAX with no copy, and runs on their
device. Results are Arrays, which those libraries take in the same way.
"""

from . import _core, _nvrtc, random
from ._core import (
    Array,
    Device,
    DType,
    Map,
    Queue,
    Reduce,
    Scan,
    Timer,
    asum,
    axpy,
    copy,
    devices,
    dot,
    dotc,
    dsdot,
    iamax,
    iamin,
    nrm2,
    rot,
    rotg,
    rotm,
    rotmg,
    scal,
    sdsdot,
    swap,
    why_absent,
)
from ._creation import (
    arange,
    asarray,
    astype,
    diag,
    empty,
    empty_like,
    eye,
    from_dlpack,
    full,
    full_like,
    linspace,
    meshgrid,
    ones,
    ones_like,
    tril,
    triu,
    zeros,
    zeros_like,
)
from ._folds import (
    all,
    any,
    argmax,
    argmin,
    cumulative_prod,
    cumulative_sum,
    max,
    mean,
    min,
    prod,
    std,
    sum,
    var,
)
from ._level2 import convert, matvec, rank_update, solve
from ._matrix import (
    Matrix,
    band,
    dense,
    general_band,
    hermitian,
    packed,
    packed_size,
    split_band,
    split_packed,
    symmetric,
    triangular,
)
from ._windows import average_pool, convolve, global_average_pool, global_max_pool, max_pool

_nvrtc.announce()

__version__ = _core.version()

bool = DType.bool
int8 = DType.int8
int16 = DType.int16
int32 = DType.int32
int64 = DType.int64
uint8 = DType.uint8
uint16 = DType.uint16
uint32 = DType.uint32
uint64 = DType.uint64
float16 = DType.float16
bfloat16 = DType.bfloat16
float32 = DType.float32
float64 = DType.float64
complex64 = DType.complex64
complex128 = DType.complex128
float8_e4m3fn = DType.float8_e4m3fn
float8_e5m2 = DType.float8_e5m2
tensorfloat32 = DType.tensorfloat32
int4x2 = DType.int4x2
uint4x2 = DType.uint4x2

# fmt: off
__all__ = [
    "Array",
    "DType",
    "Device",
    "Map",
    "Matrix",
    "Queue",
    "Reduce",
    "Scan",
    "Timer",
    "all",
    "any",
    "arange",
    "argmax",
    "argmin",
    "asarray",
    "astype",
    "asum",
    "average_pool",
    "axpy",
    "band",
    "bfloat16",
    "bool",
    "complex64",
    "complex128",
    "convert",
    "convolve",
    "copy",
    "cumulative_prod",
    "cumulative_sum",
    "dense",
    "devices",
    "diag",
    "dot",
    "dotc",
    "dsdot",
    "empty",
    "empty_like",
    "eye",
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "float32",
    "float64",
    "from_dlpack",
    "full",
    "full_like",
    "general_band",
    "global_average_pool",
    "global_max_pool",
    "hermitian",
    "iamax",
    "iamin",
    "int4x2",
    "int8",
    "int16",
    "int32",
    "int64",
    "linspace",
    "matvec",
    "max",
    "max_pool",
    "mean",
    "meshgrid",
    "min",
    "nrm2",
    "ones",
    "ones_like",
    "packed",
    "packed_size",
    "prod",
    "random",
    "rank_update",
    "rot",
    "rotg",
    "rotm",
    "rotmg",
    "scal",
    "sdsdot",
    "solve",
    "split_band",
    "split_packed",
    "std",
    "sum",
    "swap",
    "symmetric",
    "tensorfloat32",
    "triangular",
    "tril",
    "triu",
    "uint4x2",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "var",
    "why_absent",
    "zeros",
    "zeros_like",
]
# fmt: on
