#pragma once

// The host's side of kernels/fill/slots.h.

#include <initializer_list>

#include "gpu/queue.hpp"
#include "problems/fill.hpp"

namespace headrace::gpu {

/// The shared headers and then `files`. Its constants follow those of slots.h. It lives until the
/// process ends.
const Recipe& fill_recipe(std::vector<std::string_view> files, std::string kernel,
                          std::vector<std::string_view> constants);

/// A strided array as rows of slots. The rows run along the space's first axis.
class Slots {
 public:
  Slots(GpuQueue& queue, const detail::Space& space, Index unit_bytes, detail::Address target,
        CachePolicy tuned);

  void set_memory(int operand, detail::Address address);
  void set_index(Index first, Index head);

  Index vector() const { return detail::CHUNK_BYTES / unit_bytes_; }
  Index row_length() const { return walk_.row_length; }
  bool is_adjacent() const { return walk_.axes[row_axis_].strides[detail::TARGET] == 1; }

  /// Whether, in every row, the chunks of the index are aligned in the target.
  bool is_in_phase() const;

  /// The most units that a row of this operand starts after a multiple of vector().
  Index longest_head(int operand) const;

  /// Cuts each row into slots that start up to `head` units early, and adds `spare` more.
  /// Neighbouring slots are then as near in the target as they can be.
  void cut_rows(Index head, Index spare);

  const detail::FillWalk& walk() const { return walk_; }

  const std::shared_ptr<void>& kernel(const Recipe& recipe, Type real,
                                      std::initializer_list<int> constants) const;

 private:
  bool fits_32_bits() const;

  GpuQueue& queue_;
  CachePolicy tuned_;
  std::array<CachePolicy, detail::FILL_OPERANDS> policies_{};
  Index unit_bytes_;
  int rank_;
  int row_axis_ = 0;
  detail::FillWalk walk_{};
};

}  // namespace headrace::gpu
