#pragma once

// Cache policies for the library's own operands. docs/cache.md has the details.

#include <array>
#include <string_view>

#include "headrace/cache.hpp"
#include "headrace/device.hpp"
#include "headrace/export.hpp"
#include "headrace/view.hpp"

namespace headrace {

inline constexpr std::array cache_policies{CachePolicy::standard, CachePolicy::streaming,
                                           CachePolicy::bypass_l1, CachePolicy::write_through,
                                           CachePolicy::keep};

/// "default", "streaming", "bypass-l1", "write-through" or "keep".
HEADRACE_API std::string_view name_of(CachePolicy policy);

/// Takes `_` for `-` too.
HEADRACE_API CachePolicy cache_policy_named(std::string_view name);

/// The same elements. A call reads and writes them with this policy, and so it does their slices,
/// and a Matrix made of them.
HEADRACE_API View with_policy(const View& elements, CachePolicy policy);

inline View streaming(const View& elements) {
  return with_policy(elements, CachePolicy::streaming);
}

/// What a policy becomes, in words. One that is empty means that it changes nothing.
struct CacheEffect {
  std::string_view loads;
  std::string_view stores;
};

HEADRACE_API CacheEffect effect_of(CachePolicy policy, Device device);

}  // namespace headrace
