#include "gpu/fused/prologue.hpp"

#include <algorithm>
#include <utility>

namespace headrace::gpu {

const FusedRecipe& prologue_recipe(std::vector<std::string_view> files,
                                   std::vector<std::string> kernels,
                                   std::vector<std::string_view> constants) {
  files.insert(files.begin(), "fused/prologue.h");
  return fused_recipe(std::move(files), std::move(kernels), std::move(constants));
}

PrologueWalk::PrologueWalk(GpuQueue& queue, const detail::Prologue& prologue)
    : places_{detail::places_of(prologue)},
      inputs_{prologue.bound.program->inputs},
      walk_{queue, prologue.bound, CachePolicy::standard} {
  walk_.add(places_);
}

int PrologueWalk::vector(int most) const {
  int vector = std::min(most, walk_.widest_vector(0, inputs_));
  // A chunk lies along the first axis alone.
  while (places_.rank > 1 && places_.axes[0].extent % vector != 0) vector /= 2;
  return vector;
}

}  // namespace headrace::gpu
