#include "bench/matrix_store.hpp"

namespace headrace::cli {

bool MatrixStore::suits(const Problem& problem, const MatrixData& wanted) const {
  // An update takes a changed matrix, because it restores the part that it checks.
  if (!held_ || (updated_ && !problem.routine->is_update())) return false;
  if (!wanted.is_plain()) return wanted == *held_;
  if (held_->poisoned || held_->type != wanted.type) return false;
  return held_->is_plain() ? held_->layout.size() >= wanted.layout.size()
                           : held_->layout == wanted.layout;
}

DeviceMatrix MatrixStore::provide(Queue& queue, const Problem& problem, const MatrixData& wanted) {
  const Index size = wanted.layout.size();
  if (!buffer_ || buffer_->type() != problem.type || buffer_->size() < problem.offset + size) {
    held_.reset();
    buffer_.reset();  // first, so that the two need not fit together
    buffer_ = queue.allocate(problem.type, {problem.offset + size});
  }
  const View storage = buffer_->slice(problem.offset, size);
  if (!held_ || !suits(problem, wanted)) {
    upload(queue, storage, {0, size},
           [&](Index first, std::span<Number> values) { wanted.generate(first, values); });
    held_ = wanted;
    updated_ = false;
  }
  updated_ = updated_ || problem.routine->is_update();
  return {storage, *held_};
}

}  // namespace headrace::cli
