#pragma once

// The host's side of kernels/sort/stored_source.h and computed_source.h.

#include <optional>

#include "gpu/fused/prologue.hpp"
#include "problems/sort.hpp"

namespace headrace::gpu {

/// The recipes of some kernels, for each kind of source and each size of key and of position.
class SourceRecipes {
 public:
  SourceRecipes(const std::vector<std::string_view>& files, const std::vector<std::string>& kernels,
                const std::vector<std::string_view>& constants);

  struct Forms {
    Recipe stored;
    const FusedRecipe* computed;
  };

  const Forms& of(Index key_bytes, Index position_bytes) const {
    return forms_[key_bytes / 8][position_bytes / 8];
  }

 private:
  std::array<std::array<Forms, 2>, 2> forms_;
};

/// The elements that a kernel reads.
class Source {
 public:
  Source(GpuQueue& queue, const detail::Address& elements) : queue_{queue}, elements_{elements} {}

  /// A prologue that only reads a dense array needs no programs of its own.
  Source(GpuQueue& queue, const detail::Prologue& prologue);

  const Kernels& kernels(const SourceRecipes::Forms& forms, std::initializer_list<int> constants);

  /// The kernel's parameters are FIRST_GROUP SOURCE_PARAMETER, `others`, SOURCE_MEMORIES.
  template <class... Others>
  void launch(const std::shared_ptr<void>& kernel, const driver::Grid& grid,
              const Others&... others) {
    if (walk_) return walk_->launch(kernel, grid, others...);
    queue_.launch(kernel, grid, elements_.offset, others..., elements_.handle);
  }

 private:
  GpuQueue& queue_;
  detail::Address elements_;
  std::optional<PrologueWalk> walk_;
};

}  // namespace headrace::gpu
