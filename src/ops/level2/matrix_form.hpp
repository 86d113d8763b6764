#pragma once

// What a whole matrix and a shard check alike.

#include <string_view>

#include "headrace/matrix.hpp"

namespace headrace::ops {

/// n(n+1)/2. Refuses a negative n, and overflow.
Index triangle_size(std::string_view operation, Index n);

/// `elements` needs only `size` elements.
Matrix packed_matrix(std::string_view operation, View elements, Index n, Triangle triangle,
                     Layout layout, Index size);

/// `elements` needs only `runs` columns, or rows if they come first.
Matrix band_matrix(std::string_view operation, View elements, detail::MatrixForm form, Index runs);

Matrix as_triangle(Matrix matrix, Triangle triangle);

void require_size(std::string_view operation, std::string_view name, Index value);

}  // namespace headrace::ops
