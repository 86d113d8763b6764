#include "ops/overlap.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/backend.hpp"

namespace headrace::ops {
namespace {

/// Elements at bytes first, first + step, ..., last.
struct Run {
  Index first;
  Index last;
  Index step;
};

Run run_of(const View& view, Index base) {
  const Index element = size_of(view.type());
  const Index count = view.size();
  const Index step = count > 1 ? view.strides()[0] * element : 0;
  const Index start = base + view.byte_offset();
  const Index finish = start + (count - 1) * step;
  return {std::min(start, finish), std::max(start, finish), std::max(std::abs(step), element)};
}

bool touches(const Run& run, Index byte, Index element) {
  const Index below =
      run.first + (std::clamp(byte, run.first, run.last) - run.first) / run.step * run.step;
  const Index above = std::min(below + run.step, run.last);
  return std::abs(byte - below) < element || std::abs(byte - above) < element;
}

}  // namespace

bool overlap(const View& a, const View& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const bool has_pointers = a.device().impl().info().backend != Backend::opencl;
  if (!has_pointers && a.memory().handle != b.memory().handle) return false;
  const auto base = [&](const View& view) {
    return has_pointers ? reinterpret_cast<std::intptr_t>(view.memory().handle) : 0;
  };
  const Index element = size_of(a.type());
  Run sparse = run_of(a, base(a));
  Run dense = run_of(b, base(b));
  if (sparse.last + element <= dense.first || dense.last + element <= sparse.first) return false;
  if (sparse.step == dense.step) {
    return touches(dense, sparse.first, element) || touches(sparse, dense.first, element);
  }
  if (sparse.step < dense.step) std::swap(sparse, dense);
  for (Index byte = sparse.first; byte <= sparse.last; byte += sparse.step) {
    if (touches(dense, byte, element)) return true;
  }
  return false;
}

}  // namespace headrace::ops
