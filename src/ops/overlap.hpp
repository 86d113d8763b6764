#pragma once

#include "headrace/view.hpp"

namespace headrace::ops {

/// Whether two vectors or single elements of one type and device share a byte. The answer is
/// exact, so two rows of one matrix do not overlap.
bool overlap(const View& a, const View& b);

}  // namespace headrace::ops
