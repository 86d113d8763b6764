#pragma once

#include <string>
#include <string_view>

namespace headrace::cli::replay {

struct TypedName {
  std::string function;
  std::string_view precision;  ///< empty if the name has none, or Headrace lacks the routine
};

/// Splits a name such as rocblas_chpmv or hipblasDgemvStridedBatched.
TypedName split_typed_name(std::string_view name);

}  // namespace headrace::cli::replay
