#pragma once

#include <string_view>

#include "core/fail.hpp"
#include "headrace/cache.hpp"

namespace headrace::detail {

inline void require_cache_policy(std::string_view operation, CachePolicy policy) {
  if (policy > CachePolicy::keep)
    reject(operation, "policy = {} is not a CachePolicy", static_cast<int>(policy));
}

}  // namespace headrace::detail
