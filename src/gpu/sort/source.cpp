#include "gpu/sort/source.hpp"

#include <algorithm>

namespace headrace::gpu {

SourceRecipes::SourceRecipes(const std::vector<std::string_view>& files,
                             const std::vector<std::string>& kernels,
                             const std::vector<std::string_view>& constants) {
  for (const bool long_keys : {false, true}) {
    for (const bool long_positions : {false, true}) {
      const auto files_with = [&](std::string_view source) {
        std::vector<std::string_view> all{
            long_keys ? "sort/long_keys.h" : "sort/short_keys.h",
            long_positions ? "sort/long_positions.h" : "sort/short_positions.h",
            "sort/arguments.h",
            "sort/key_code.h",
            "sort/keys.h",
            source};
        all.insert(all.end(), files.begin(), files.end());
        return all;
      };
      forms_.at(long_keys ? 1 : 0).at(long_positions ? 1 : 0) = {
          {files_with("sort/stored_source.h"), kernels, constants,
           [](const Variant&) { return std::string{}; }},
          &prologue_recipe(files_with("sort/computed_source.h"), kernels, constants)};
    }
  }
}

Source::Source(GpuQueue& queue, const detail::Prologue& prologue) : queue_{queue} {
  const ir::Program& program = *prologue.bound.program;
  const detail::Space places = detail::places_of(prologue);
  const bool only_reads = program.inputs == 1 && !program.operands[0].is_index &&
                          program.finish.code.size() == 1 &&
                          program.finish.code[0].op == ir::Op::operand;
  if (only_reads && places.rank == 1 && (places.axes[0].strides[0] == 1 || places.size() == 1)) {
    elements_ = {prologue.bound.starts[0].handle, prologue.bound.starts[0].offset};
  } else {
    walk_.emplace(queue, prologue);
  }
}

const Kernels& Source::kernels(const SourceRecipes::Forms& forms,
                               std::initializer_list<int> constants) {
  if (walk_) return walk_->kernels(*forms.computed, 1, constants);
  Variant variant{.recipe = &forms.stored};
  std::ranges::copy(constants, variant.constants.begin());
  return queue_.kernels(variant);
}

}  // namespace headrace::gpu
