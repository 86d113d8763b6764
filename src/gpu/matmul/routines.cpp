#include "gpu/matmul/routines.hpp"

namespace headrace::gpu {

void run_matrix_product(GpuQueue&, const detail::MatrixProduct&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}

}  // namespace headrace::gpu
