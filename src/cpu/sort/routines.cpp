#include "cpu/sort/routines.hpp"

namespace headrace::cpu {

void run_ranking(detail::QueueImpl&, fused::Executor&, const detail::Ranking&) {
  throw Error{Error::Kind::unsupported, "not built yet"};
}

}  // namespace headrace::cpu
