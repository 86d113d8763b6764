#include "gpu/sort/routines.hpp"

namespace headrace::gpu {

void run_sorting(GpuQueue&, const detail::Sorting&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}
void run_ranking(GpuQueue&, const detail::Ranking&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}
void run_searching(GpuQueue&, const detail::Searching&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}

}  // namespace headrace::gpu
