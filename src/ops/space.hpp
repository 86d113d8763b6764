#pragma once

#include <span>

#include "problems/fused.hpp"

namespace headrace::ops {

/// Makes a Space of any axes, the slowest first: drops those of extent 1, reverses those that
/// operand `key` runs down, sorts them by its strides, and merges what it can.
void simplify(detail::Space& space, std::span<const ir::Operand> operands,
              std::span<detail::Bound::Start> starts, int key);

/// The term input with the most bytes of its own; or the first output, if they are all indices.
int largest_term_input(const ir::Program& program, const detail::Space& space);

inline void simplify(detail::Space& space, detail::Bound& bound, int key) {
  simplify(space, bound.program->operands, bound.starts, key);
}

}  // namespace headrace::ops
