#include "gpu/band/routines.hpp"

namespace headrace::gpu {

void run_band_solve(GpuQueue&, const detail::BandSolve&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}

}  // namespace headrace::gpu
