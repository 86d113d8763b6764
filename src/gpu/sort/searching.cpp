// Plans the kernels of kernels/sort/search.cl.

#include "core/index_math.hpp"
#include "gpu/sort/routines.hpp"
#include "gpu/sort/source.hpp"

namespace headrace::gpu {

void run_searching(GpuQueue& queue, const detail::Searching& problem) {
  using namespace detail;
  static const SourceRecipes& recipes =
      *new SourceRecipes{{"sort/search.cl"},
                         {"bisect", "copy_table", "search_tree"},
                         {"KEY_BYTES", "GROUP_SIZE", "TREE_BITS"}};
  const DeviceInfo& info = queue.device().info();
  const Index element_bytes = size_of(problem.type);
  const Index key_bytes = std::max<Index>(element_bytes, 4);
  const int group_size = group_size_on(queue, 512);
  const Index most_bits = log2_floor((suits_large_groups(queue) ? 32 << 10 : 16 << 10) / key_bytes);
  Source source{queue, *problem.source};
  const Kernels& kernels =
      source.kernels(recipes.of(key_bytes, 4),
                     {static_cast<int>(element_bytes), group_size, static_cast<int>(most_bits)});

  // The tree has a leaf for each place, or else for each block.
  const Index bits = std::min(log2_floor(problem.count) + 1, most_bits);
  const Index block = problem.count >> bits == 0
                          ? 1
                          : round_up(divide_up(problem.count, Index{1} << bits), 16 / key_bytes);
  const sort::Search search{.table = problem.table.offset,
                            .count = problem.count,
                            .stride = problem.stride,
                            .answers = problem.answers.offset,
                            .searches = problem.source->lines.size() * problem.source->along.size(),
                            .answer = problem.answer,
                            .tree_bits = bits,
                            .block = block};
  const sort::KeyCode code = sort::key_code(problem.type, false);
  const Index groups = divide_up(search.searches, group_size);
  const Index wave = 4 * info.compute_units;
  if (groups < 2 * wave || search.searches < problem.count / 16) {
    return source.launch(kernels[0], {groups, group_size, true}, search, code, problem.table.handle,
                         problem.answers.handle);
  }
  const Index padded = std::max(problem.count + 4, Index{1} << bits);
  void* const scratch = queue.scratch(((Index{1} << most_bits) + padded) * key_bytes);
  queue.launch(kernels[1], {divide_up(padded, group_size), group_size, true}, search, code,
               problem.table.handle, scratch);
  const Index used = std::clamp(groups / 64, wave, 8 * wave);
  source.launch(kernels[2], {used, group_size, true}, search, code, used, problem.table.handle,
                problem.answers.handle, scratch);
}

}  // namespace headrace::gpu
