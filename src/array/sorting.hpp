#pragma once

// What sorts, order statistics and sets share.

#include "headrace/sorting.hpp"
#include "problems/sort.hpp"

namespace headrace::array {

/// Calls work(queue, prologue) on lines along the last axis of x, which is not empty. `arrays` are
/// the others that it uses.
void read_lines(const Tensor& x, std::span<const runtime::Access> arrays,
                const std::function<void(Queue&, const detail::Prologue&)>& work);

inline detail::Address start_of(const View& dense) {
  return {dense.memory().handle, dense.byte_offset()};
}

/// take_along_axis along the last, with no check of the places.
Tensor at_places(const Tensor& x, const Tensor& places);

/// sort_with_indices, of a vector of unsigned integers that are at most `highest`. A dense
/// payload, as Sorting has it, takes the place of the indices.
Sorted sort_keys(const Tensor& keys, Index highest, const std::optional<View>& payload = {});

/// The values of these ranks of each line along the last axis, ascending.
Tensor values_of_ranks(const Tensor& x, std::span<const Index> ranks);

}  // namespace headrace::array
