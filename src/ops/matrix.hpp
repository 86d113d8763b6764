#pragma once

#include "core/kernel_types.hpp"
#include "headrace/matrix.hpp"

namespace headrace::ops {

/// The stored triangle without its diagonal, read in column-major order. For a row-major matrix
/// that is the transpose.
detail::Shape off_diagonal_shape(const detail::MatrixForm& form);

}  // namespace headrace::ops
