#pragma once

#include "array/plan.hpp"

namespace headrace::array {

/// Moves each map of a fold's results into that fold's kernel, where it can go. `kernels` are those
/// of the groups. Results that nothing else reads are then no longer stored.
void fuse_epilogues(const Trace& trace, const Costs& costs, std::vector<Group> groups,
                    std::vector<bool>& is_stored, std::vector<std::unique_ptr<Kernel>>& kernels);

}  // namespace headrace::array
