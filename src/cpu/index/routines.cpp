#include "cpu/index/routines.hpp"

namespace headrace::cpu {

void run_selection(detail::QueueImpl&, fused::Executor&, const detail::Selection&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}
void run_scatter(detail::QueueImpl&, fused::Executor&, const detail::Scatter&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}
void run_counting(detail::QueueImpl&, fused::Executor&, const detail::Counting&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}

}  // namespace headrace::cpu
