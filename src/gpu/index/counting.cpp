#include <cstring>

#include "gpu/index/routines.hpp"
#include "gpu/index/schedules.hpp"

namespace headrace::gpu {
namespace {

static_assert(2 * detail::max_weighted_bins <= LOCAL_BINS);

const FusedRecipe& counting_recipe(std::string_view reals) {
  return prologue_recipe(
      {reals, "index/schedules.h", "index/batch.h", "index/count.cl"}, {"count_keys"},
      {"GROUP_SIZE", "BATCH", "HAS_EDGES", "IS_CACHED", "ARE_BINS_EQUAL", "MAY_CARRY"});
}

void put_real(double real, Type type, unsigned* words) {
  const auto single = static_cast<float>(real);
  type == Type::f64 ? std::memcpy(words, &real, sizeof real)
                    : std::memcpy(words, &single, sizeof single);
}

}  // namespace

void run_counting(GpuQueue& queue, const detail::Counting& problem) {
  static const FusedRecipe& in_f32 = counting_recipe("common/f32.h");
  static const FusedRecipe& in_f64 = counting_recipe("common/f64.h");
  const auto& [values, edges, bins, counts] = problem;
  const Type type = detail::value_type(values, 0);
  PrologueWalk walk{queue, values};
  const Index size = walk.size();
  const int group_size = group_size_on(queue, 512);
  const int vector = walk.vector(unrolled_elements(values, 16));
  const int batch = batch_of(values, vector, std::min(4, 16 / vector));

  // Several waves shorten the tail, but each group has a table to add to the result.
  const Index wave = 4 * Index{queue.device().info().compute_units};
  const Index groups =
      std::clamp(size / (64 * std::min<Index>(bins, LOCAL_BINS) + 1), wave, 2 * wave);
  const Index span = detail::round_up(std::min(detail::divide_up(size, groups), Index{1} << 30),
                                      Index{group_size} * vector * batch);
  CountSchedule schedule{size, span, bins, {}, {}, {}};
  put_real(edges.first, type, schedule.first);
  put_real(edges.scale, type, schedule.scale);
  put_real(edges.margin, type, schedule.margin);
  const Kernels& kernels =
      walk.kernels(type == Type::f64 ? in_f64 : in_f32, vector,
                   {group_size, batch, edges.handle != nullptr, bins > LOCAL_BINS,
                    edges.handle && edges.margin < 0.25 && bins<1 << 22, size> UINT32_MAX ||
                        detail::value_count(values) > 1});
  walk.launch(kernels[0], {detail::divide_up(size, span), group_size, true}, schedule, edges.handle,
              counts);
}

}  // namespace headrace::gpu
