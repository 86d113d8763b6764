#include "gpu/sort/routines.hpp"

namespace headrace::gpu {

void run_ranking(GpuQueue&, const detail::Ranking&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}

}  // namespace headrace::gpu
