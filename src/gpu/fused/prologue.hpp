#pragma once

// The host's side of kernels/fused/prologue.h.

#include "gpu/fused/walk.hpp"
#include "problems/prologue.hpp"

namespace headrace::gpu {

/// fused_recipe, with prologue.h before `files`. It may have ten constants.
const FusedRecipe& prologue_recipe(std::vector<std::string_view> files,
                                   std::vector<std::string> kernels,
                                   std::vector<std::string_view> constants);

/// Finds and launches kernels that read a prologue.
class PrologueWalk {
 public:
  PrologueWalk(GpuQueue& queue, const detail::Prologue& prologue);
  PrologueWalk(const PrologueWalk&) = delete;
  PrologueWalk& operator=(const PrologueWalk&) = delete;

  Index size() const { return places_.size(); }

  /// The largest VECTOR, up to `most`, which is a power of two.
  int vector(int most = 16) const;

  const Kernels& kernels(const FusedRecipe& recipe, int vector,
                         std::initializer_list<int> constants) {
    return walk_.kernels(recipe, 0, vector, {}, constants);
  }

  /// The kernel's parameters are FIRST_GROUP OPERANDS_PARAMETER, `others`, MEMORY_PARAMETERS.
  template <class... Others>
  void launch(const std::shared_ptr<void>& kernel, const driver::Grid& grid,
              const Others&... others) {
    static_assert(sizeof...(Others) <= 10);
    walk_.launch(kernel, grid, others...);
  }

 private:
  detail::Space places_;
  int inputs_;
  Walk walk_;
};

}  // namespace headrace::gpu
