#include "gpu/level2/arguments.hpp"
#include "gpu/level2/routines.hpp"
#include "problems/tiling.hpp"

namespace headrace::gpu {

using namespace detail;

void run_conversion(GpuQueue& queue, const Conversion& conversion) {
  static const Recipe& recipe =
      level2_recipe({"level2/convert.cl"}, {"convert_tiles"}, {"GROUP_SIZE"});
  const int group_size = group_size_on(queue, 256);
  const Kernels& kernels = queue.kernels(
      {.recipe = &recipe,
       .type = conversion.type,
       .access = access_of(queue, conversion.type, {conversion.source, conversion.target}),
       .constants = {group_size}});
  // Square tiles, so that the cache serves a source that is read across its columns.
  const Tiling tiling = make_tiling(conversion.target_shape, 32, 32);
  const ConversionArguments arguments{conversion.source_shape, conversion.terms,
                                      place_of(conversion.source), place_of(conversion.target)};
  queue.launch(kernels[0], {conversion.members * slot_count(tiling), group_size}, arguments, tiling,
               static_cast<unsigned>(slot_count(tiling)), conversion.source.handle,
               conversion.target.handle);
}

}  // namespace headrace::gpu
