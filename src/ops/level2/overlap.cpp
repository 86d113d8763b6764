// Comparing address ranges settles most cases, and comparing a strided lattice that covers each
// operand nearly all the rest. Only then are the operands compared member by member and column by
// column.

#include "ops/level2/overlap.hpp"

#include <vector>

#include "ops/sharing.hpp"

namespace headrace::ops {
namespace {

using namespace detail;

/// Pairs of members that may be compared, beyond a few for each member.
constexpr Index spare_comparisons = 1 << 16;

Footprint member_of(Footprint batch, Index member) {
  batch.origin += batch.table ? reinterpret_cast<std::intptr_t>(batch.table[member])
                              : member * batch.member_stride;
  batch.members = 1;
  batch.table = nullptr;
  return batch;
}

/// Covers the whole rectangle, or its diagonals if they are fewer than its rows.
Lattice cover_of(const Footprint& f) {
  const Shape& shape = f.shape;
  const Index size = f.element_size;
  const Index diagonals = larger(shape.below + shape.above + 1, 1);
  Lattice lattice{.origin = f.origin, .element_size = size, .rank = 3};
  if (shape.curve != 0) {
    lattice.axes = {{{(member_of(f, 0).end() - f.origin) / size, size}, {1, 0}}};
  } else if (diagonals < shape.rows) {
    lattice.origin -= shape.above * size;
    lattice.axes = {{{diagonals, size}, {shape.columns, (shape.pitch + 1) * size}}};
  } else {
    lattice.axes = {{{shape.rows, size}, {shape.columns, shape.pitch * size}}};
  }
  lattice.axes[2] = {f.members, f.member_stride};
  return lattice;
}

/// Of two single matrices. Each one's columns lie in rising order, so they are merged.
bool columns_overlap(const Footprint& a, const Footprint& b) {
  struct Bytes {
    Index first;
    Index end;
  };
  const auto column = [](const Footprint& f, Index j) {
    const Index start = f.origin + column_start(f.shape, j) * f.element_size;
    return Bytes{start + first_row(f.shape, j) * f.element_size,
                 start + end_row(f.shape, j) * f.element_size};
  };
  for (Index i = 0, j = 0; i < a.shape.columns && j < b.shape.columns;) {
    const Bytes of_a = column(a, i);
    const Bytes of_b = column(b, j);
    if (of_a.end <= larger(of_a.first, of_b.first)) {
      ++i;
    } else if (of_b.end <= larger(of_a.first, of_b.first)) {
      ++j;
    } else {
      return true;
    }
  }
  return false;
}

bool lattices_meet(const Footprint& a, const Footprint& b) {
  return may_share(cover_of(a), cover_of(b));
}

/// The origins of a batch's members, in rising order.
void sort_origins(const Footprint& batch, std::vector<Index>& origins) {
  origins.resize(batch.members);
  for (Index m = 0; m < batch.members; ++m) origins[m] = member_of(batch, m).origin;
  if (!std::ranges::is_sorted(origins)) std::ranges::sort(origins);
}

/// Compares the members whose bounds meet. With `is_one_batch`, a is b, and a member is not
/// compared with itself.
bool some_members_overlap(const Footprint& a, const Footprint& b, bool is_one_batch) {
  // Kept, so that a warm call allocates nothing.
  thread_local std::vector<Index> a_origins;
  thread_local std::vector<Index> b_origins;
  sort_origins(a, a_origins);
  sort_origins(b, b_origins);
  Footprint of_a = member_of(a, 0);
  Footprint of_b = member_of(b, 0);
  const Index a_bytes = of_a.end() - of_a.origin;
  const Index b_bytes = of_b.end() - of_b.origin;
  Index comparisons_left = spare_comparisons + 16 * (a.members + b.members);
  Index known_distance = INT64_MIN;  // at which two members are apart
  Index first = 0;
  for (Index i = 0; i < a.members; ++i) {
    of_a.origin = a_origins[i];
    if (is_one_batch) first = i + 1;
    while (first < b.members && b_origins[first] + b_bytes <= of_a.origin) ++first;
    for (Index j = first; j < b.members && b_origins[j] < of_a.origin + a_bytes; ++j) {
      of_b.origin = b_origins[j];
      if (of_b.origin - of_a.origin == known_distance) continue;
      if (--comparisons_left < 0) return true;
      if (lattices_meet(of_a, of_b) && columns_overlap(of_a, of_b)) return true;
      known_distance = of_b.origin - of_a.origin;
    }
  }
  return false;
}

}  // namespace

bool elements_overlap(const Footprint& a, const Footprint& b) {
  if (!a.table && !b.table) {
    if (!lattices_meet(a, b)) return false;
    if (a.members == 1 && b.members == 1) return columns_overlap(a, b);
  }
  return some_members_overlap(a, b, false);
}

bool members_overlap(const Footprint& batch) {
  if (batch.is_empty() || batch.members == 1) return false;
  if (batch.table) return some_members_overlap(batch, batch, true);
  // Any two members are as far apart as the first is from one of the others.
  Footprint others = member_of(batch, 1);
  others.members = batch.members - 1;
  return overlap(member_of(batch, 0), others);
}

}  // namespace headrace::ops
