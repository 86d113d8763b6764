#include "cpu/matmul/routines.hpp"

namespace headrace::cpu {

void run_matrix_product(detail::QueueImpl&, fused::Executor&, const detail::MatrixProduct&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}

}  // namespace headrace::cpu
