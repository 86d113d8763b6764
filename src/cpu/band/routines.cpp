#include "cpu/band/routines.hpp"

namespace headrace::cpu {

void run_band_solve(detail::QueueImpl&, fused::Executor&, const detail::BandSolve&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}

}  // namespace headrace::cpu
