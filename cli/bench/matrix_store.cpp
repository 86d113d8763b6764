#include "bench/matrix_store.hpp"

namespace headrace::cli {

bool MatrixStore::suits(const Problem& problem, const MatrixData& wanted) const {
  // An update takes a changed matrix, because it refills the part that it checks.
  if (!held_ || (updated_ && !problem.routine->is_update())) return false;
  if (problem.offset != offset_) return false;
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
    fill_matrix(queue, problem, wanted, storage);
    copied_ = 0;
    held_ = wanted;
    offset_ = problem.offset;
    updated_ = false;
  }
  // A whole check of an update needs the room for a copy of its own.
  if (wanted.poisoned && problem.routine->is_update()) host_room_.reset();
  updated_ = updated_ || problem.routine->is_update();
  return {storage, *held_};
}

HostValues MatrixStore::on_host(Queue& queue, const View& storage) {
  if (queue.device().info().backend == Backend::cpu) return HostValues{storage};
  const Index bytes = storage.size() * size_of(storage.type());
  if (!host_room_ || host_room_->bytes < bytes) {
    copied_ = 0;
    host_room_.reset();
    host_room_ = host_room(bytes);
  }
  if (copied_ >= storage.size()) {
    return HostValues{{*host_room_, storage.type(), 0, {storage.size()}, {1}}};
  }
  copied_ = storage.size();
  return download(queue, storage, *host_room_);
}

}  // namespace headrace::cli
