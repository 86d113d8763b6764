#pragma once

#include "headrace/cache.hpp"
#include "headrace/type.hpp"

namespace headrace::detail {

/// Member m of a batch is at handle + offset + m * member_stride. If `indirect`, the handle is a
/// table of pointers, and the member is at table[m] + offset.
struct Address {
  void* handle = nullptr;
  Index offset = 0;         // in bytes
  Index member_stride = 0;  // in bytes
  bool indirect = false;
  CachePolicy policy = CachePolicy::standard;
};

}  // namespace headrace::detail
