#include "gpu/index/routines.hpp"

namespace headrace::gpu {

void run_selection(GpuQueue&, const detail::Selection&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}
void run_scatter(GpuQueue&, const detail::Scatter&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}
void run_counting(GpuQueue&, const detail::Counting&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}

}  // namespace headrace::gpu
