#pragma once

// The host's side of kernels/fused/operands.h.

#include <initializer_list>
#include <optional>

#include "gpu/queue.hpp"
#include "problems/fused.hpp"

namespace headrace::gpu {

/// Two forms of a kernel. Many operands with many axes may not fit in a device's parameters.
struct FusedRecipe {
  Recipe by_value;
  Recipe in_memory;
};

/// The shared headers and then `files`. Its constants follow those of operands.h. It lives until
/// the process ends. `option` is a file that comes before them all.
const FusedRecipe& fused_recipe(std::vector<std::string_view> files,
                                std::vector<std::string> kernels,
                                std::vector<std::string_view> constants,
                                std::string_view option = {});

/// How many elements before the start of a line its vectors begin.
struct Head {
  Index elements = 0;
  /// If set, `elements` is for the first line, and the others follow this operand's strides.
  std::optional<int> leader = {};
};

/// A problem's operands, with its axes in the order that a kernel wants them.
class Walk {
 public:
  Walk(GpuQueue& queue, const detail::Bound& bound, CachePolicy tuned)
      : queue_{queue},
        bound_{bound},
        tuned_{tuned},
        operands_{static_cast<int>(bound.program->operands.size())} {}

  /// The walk refers to the axis, and does not copy it.
  void add(const detail::Axis& axis);
  void add(const detail::Space& space);

  const ir::Program& program() const { return *bound_.program; }
  int rank() const { return rank_; }
  const detail::Axis& axis(int number) const { return *axes_[number]; }

  /// For a kernel that counts an axis in chunks or tiles.
  void set_extent(int number, Index extent) { extents_[number] = extent; }

  /// How many elements operand k starts after a multiple of `vector` of them.
  Index head_of(int k, int vector) const;

  /// Whether operand k is complex, and aligned only as its parts.
  bool is_in_parts(int k) const;

  /// Whether some output is also an input.
  bool is_in_place() const;

  /// The bytes of the elements of operand k that the walk meets, each counted once.
  double bytes_of(int k) const;

  /// The elements of operand k in a cache line.
  int line_of(int k) const;

  /// Whether operand k has aligned vectors along an axis.
  bool has_vectors(int k, int along, int vector, Head head = {}) const;

  /// The most elements of each of operands [first, end) that 16 bytes hold.
  int widest_vector(int first, int end) const;

  /// Words that follow the axes in the kernel's Operands. They start as 0.
  std::span<Index> attach(int words);

  /// For vectors of `vector` elements along an axis.
  const Kernels& kernels(const FusedRecipe& recipe, int along, int vector, Head head,
                         std::initializer_list<int> constants) {
    return kernels_with(recipe, along, vector, head, constants);
  }
  const Kernels& kernels_with(const FusedRecipe& recipe, int along, int vector, Head head,
                              std::span<const int> constants);

  /// The kernel's parameters are its operands, then `others`, then the memories.
  template <class... Others>
  void launch(const std::shared_ptr<void>& kernel, const driver::Grid& grid,
              const Others&... others) {
    static_assert((sizeof(Index) + ... + sizeof(Others)) <= other_parameter_bytes);
    launch_with(kernel, grid, {driver::Argument::of(others)...});
  }

 private:
  static constexpr int max_axes = max_rank + 2;
  static constexpr std::size_t other_parameter_bytes = 384;  // with FIRST_GROUP

  static constexpr int max_attached = 256;

  Index address_of(int k) const;
  bool fits_32_bits() const;
  bool fits_parameters() const;
  void launch_with(const std::shared_ptr<void>& kernel, const driver::Grid& grid,
                   std::initializer_list<driver::Argument> others);

  GpuQueue& queue_;
  const detail::Bound& bound_;
  CachePolicy tuned_;
  int operands_;
  int rank_ = 0;
  std::array<const detail::Axis*, max_axes> axes_{};
  std::array<Index, max_axes> extents_{};
  int attached_count_ = 0;
  std::array<Index, max_attached> attached_;
};

/// For one element of a map or one term of a fold, by the inputs that move along an axis and by the
/// expression's own loads; at least 1.
int words_read(const ir::Program& program, const detail::Axis& along);

/// The instructions that one element costs, roughly. Long expressions are unrolled less.
int cost_of(const ir::Routine& routine);
int cost_of(ir::Op op);

}  // namespace headrace::gpu
