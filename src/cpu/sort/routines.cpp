#include "cpu/sort/routines.hpp"

namespace headrace::cpu {

void run_sorting(detail::QueueImpl&, fused::Executor&, const detail::Sorting&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}
void run_ranking(detail::QueueImpl&, fused::Executor&, const detail::Ranking&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}
void run_searching(detail::QueueImpl&, fused::Executor&, const detail::Searching&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}

}  // namespace headrace::cpu
