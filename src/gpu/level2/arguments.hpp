#pragma once

// Turns the operands of a canonical problem into kernel arguments.

#include <initializer_list>

#include "gpu/queue.hpp"
#include "problems/level2.hpp"

namespace headrace::gpu {

/// The shared level 2 headers and then `files`. It lives until the process ends.
const Recipe& level2_recipe(std::vector<std::string_view> files, std::vector<std::string> kernels,
                            std::vector<std::string_view> constants);

detail::Place place_of(const detail::Address& address);
detail::Place place_of(const detail::VectorOperand& vector);
detail::ScalarPlace place_of(const detail::ScalarOperand& scalar, Type type);

detail::SingleVector single_of(const detail::VectorOperand& vector);
detail::SingleScalar single_of(const detail::ScalarOperand& scalar, Type type);

/// Whether the address of every member is known to be a multiple of `bytes`.
bool is_aligned(const GpuQueue& queue, const detail::Address& address, Index bytes);

/// The alignment is an element's size if every address is a multiple of it, else that of its parts.
/// The policies are in the order of the addresses.
Access access_of(const GpuQueue& queue, Type type,
                 std::initializer_list<detail::Address> addresses);
Access access_of(const GpuQueue& queue, const detail::Product& product);

/// A product or an update whose matrix has the tuned policy, unless it is given another.
template <class Problem>
Problem with_tuned_policy(const GpuQueue& queue, Problem problem, const Settings& settings) {
  problem.a.policy = queue.policy_for(problem.a.policy, settings.cache);
  return problem;
}

/// Of a product or an update. A kernel that is told so finds their elements by constant offsets.
template <class Problem>
bool has_unit_steps(const Problem& problem) {
  return problem.x.step == 1 && problem.y.step == 1;
}

/// `access` for a kernel that walks `shape`'s tiles, and numbers `outputs` outputs.
Access tiled(Access access, const detail::Shape& shape, Index outputs = 0);

detail::ProductArguments arguments_of(const detail::Product& product);

/// All the product kernels have the same parameters, but for their schedule.
template <class Schedule>
void launch_product(GpuQueue& queue, const std::shared_ptr<void>& kernel, const driver::Grid& grid,
                    const detail::Product& product, const Schedule& schedule, void* scratch) {
  queue.launch(kernel, grid, arguments_of(product), schedule, product.a.handle,
               product.x.address.handle, product.y.address.handle, product.alpha.address.handle,
               product.beta.address.handle, scratch);
}

}  // namespace headrace::gpu
