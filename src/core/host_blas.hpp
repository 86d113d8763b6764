#pragma once

#include <string_view>

namespace headrace::detail {

/// A function of the host's BLAS or LAPACK by its plain name, such as "cblas_dgemm" or "dgesdd_",
/// or null. Its integers have 32 bits. The libraries are opened by the first call.
void* find_host_blas(std::string_view name);

}  // namespace headrace::detail
