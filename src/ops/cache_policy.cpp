#include "headrace/cache_policy.hpp"

#include <string>

#include "core/cache_policy.hpp"
#include "problems/backend.hpp"

namespace headrace {

std::string_view name_of(CachePolicy policy) {
  switch (policy) {
    case CachePolicy::standard: return "default";
    case CachePolicy::streaming: return "streaming";
    case CachePolicy::bypass_l1: return "bypass-l1";
    case CachePolicy::write_through: return "write-through";
    case CachePolicy::keep: return "keep";
  }
  detail::reject("name_of", "policy = {} is not a CachePolicy", static_cast<int>(policy));
}

CachePolicy cache_policy_named(std::string_view name) {
  const int number = cache::detail::number_of_policy(std::string{name}.c_str());
  if (number < 0 || name.find('\0') != std::string_view::npos) {
    detail::fail(Error::Kind::invalid_argument,
                 "cache policy {:?} is not default, streaming, bypass-l1, write-through or keep",
                 name);
  }
  return static_cast<CachePolicy>(number);
}

View with_policy(const View& elements, CachePolicy policy) {
  Memory memory = elements.memory();
  memory.cache_policy = policy;
  return {memory, elements.type(), elements.byte_offset(), elements.shape(), elements.strides()};
}

CacheEffect effect_of(CachePolicy policy, Device device) {
  detail::require_cache_policy("effect_of", policy);
  return device.impl().effect_of(policy);
}

}  // namespace headrace
