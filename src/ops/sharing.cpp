#include "ops/sharing.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>

#include "core/position.hpp"
#include "problems/backend.hpp"

namespace headrace::ops {
namespace {

bool are_in_one_space(const View& a, const View& b) {
  return detail::has_pointers(a.device().impl().info()) || a.memory().handle == b.memory().handle;
}

Index start_of(const View& view) {
  return detail::position_of(view.device().impl().info(), view.memory().handle, view.byte_offset());
}

/// The usual case, and far quicker to tell than where their elements lie.
bool have_separate_blocks(const View& a, const View& b) {
  const auto ends_before = [](const Memory& first, const Memory& second) {
    const auto start = reinterpret_cast<std::uintptr_t>(first.handle);
    const auto other = reinterpret_cast<std::uintptr_t>(second.handle);
    return start < other && other - start >= static_cast<std::uintptr_t>(first.bytes);
  };
  return ends_before(a.memory(), b.memory()) || ends_before(b.memory(), a.memory());
}

Lattice lattice_of(const View& view) {
  Lattice lattice{start_of(view), size_of(view.type()), view.rank()};
  for (int axis = 0; axis < view.rank(); ++axis) {
    // The stride of an axis with one element is arbitrary, and its bytes may overflow.
    const Index extent = view.shape()[axis];
    lattice.axes[axis] = {extent, extent > 1 ? view.strides()[axis] * lattice.element_size : 0};
  }
  return lattice;
}

/// The first and last bytes of a lattice.
struct Bounds {
  explicit Bounds(const Lattice& lattice)
      : first{lattice.origin}, last{first + lattice.element_size - 1} {
    for (const auto [extent, stride] : std::span{lattice.axes}.first(lattice.rank))
      (stride < 0 ? first : last) += (extent - 1) * stride;
  }

  Index first;
  Index last;
};

/// Up to `count` steps of `bytes`.
struct Steps {
  Index bytes;
  Index count;
  Index reach = 0;    // of these and all the smaller steps
  Index divisor = 0;  // likewise, the greatest common one
};

/// Whether some numbers of the steps, largest first, come within `slack` below `distance`.
bool may_reach(std::span<const Steps> steps, Index distance, Index slack, int& tries_left) {
  if (steps.empty()) return distance <= slack;
  const Steps& largest = steps[0];
  if (distance % largest.divisor > slack) return false;
  const Index beyond_the_rest = distance - slack - (largest.reach - largest.bytes * largest.count);
  for (Index taken = std::min(largest.count, distance / largest.bytes);
       taken >= 0 && taken * largest.bytes >= beyond_the_rest; --taken) {
    if (--tries_left < 0) return true;
    if (may_reach(steps.subspan(1), distance - taken * largest.bytes, slack, tries_left))
      return true;
  }
  return false;
}

}  // namespace

// A shared byte is some steps up from the first of a, and some steps down from the last of b.
bool may_share(const Lattice& a, const Lattice& b) {
  const Bounds of_a{a};
  const Bounds of_b{b};
  if (of_a.last < of_b.first || of_b.last < of_a.first) return false;

  std::array<Steps, std::size_t{2} * max_rank> room{};
  std::span<Steps> steps{room.data(), 0};
  for (const Lattice* lattice : {&a, &b}) {
    for (const auto [extent, stride] : std::span{lattice->axes}.first(lattice->rank)) {
      if (extent == 1 || stride == 0) continue;
      const auto place = static_cast<std::size_t>(
          std::ranges::find(steps, std::abs(stride), &Steps::bytes) - steps.begin());
      if (place == steps.size()) steps = {room.data(), place + 1};
      steps[place].bytes = std::abs(stride);
      steps[place].count += extent - 1;
    }
  }
  std::ranges::sort(steps, std::greater{}, &Steps::bytes);
  Steps smaller{};
  for (auto step = steps.rbegin(); step != steps.rend(); smaller = *step++) {
    step->reach = smaller.reach + step->bytes * step->count;
    step->divisor = std::gcd(smaller.divisor, step->bytes);
  }
  int tries_left = 1 << 16;
  return may_reach(steps, of_b.last - of_a.first, a.element_size + b.element_size - 2, tries_left);
}

bool may_share(const View& a, const View& b) {
  return are_in_one_space(a, b) && !have_separate_blocks(a, b) && a.size() > 0 && b.size() > 0 &&
         may_share(lattice_of(a), lattice_of(b));
}

bool start_together(const View& a, const View& b) {
  return are_in_one_space(a, b) && start_of(a) == start_of(b);
}

bool may_repeat_elements(const View& view) {
  if (view.is_contiguous() || view.size() == 0) return false;
  std::array<std::pair<Index, Index>, max_rank> axes{};
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape()[axis] > 1) axes[axis] = {std::abs(view.strides()[axis]), view.shape()[axis]};
  }
  std::ranges::sort(axes);
  Index reach = 0;
  for (const auto& [stride, extent] : axes) {
    if (extent == 0) continue;
    if (stride <= reach) return true;
    reach += stride * (extent - 1);
  }
  return false;
}

}  // namespace headrace::ops
