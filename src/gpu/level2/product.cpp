#include "gpu/level2/dense_product.hpp"
#include "gpu/level2/routines.hpp"
#include "gpu/level2/staged_product.hpp"
#include "gpu/level2/tile_product.hpp"

namespace headrace::gpu {

void run_product(GpuQueue& queue, const detail::Product& product) {
  const bool dense = is_dense(product);
  if (!dense || product.members > 1) {
    const StagePolicy policy = choose_stage_policy(queue, product);
    if (const auto schedule = plan_stage(queue, product, policy)) {
      return run_staged_product(queue, product, policy, *schedule);
    }
  }
  if (dense) return run_dense_product(queue, product, choose_dense_policy(queue, product));
  const GpuDevice& device = queue.device();
  run_tile_product(queue, product, choose_tile_policy(device.info(), device.dialect(), product));
}

}  // namespace headrace::gpu
