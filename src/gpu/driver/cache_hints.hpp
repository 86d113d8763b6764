#pragma once

#include <cstdint>
#include <string_view>

#include "headrace/cache_policy.hpp"

namespace headrace::gpu {

/// Which file of kernels/cache/ a device can compile.
enum class CacheHints : std::uint8_t { none, nvidia, amd };

std::string_view file_of(CacheHints hints);

/// What that file makes of a policy on this device.
CacheEffect effect_of(CachePolicy policy, CacheHints hints, const DeviceInfo& info);

/// A policy for each operand of a program.
class Policies {
 public:
  void set(int operand, CachePolicy policy) {
    bits_ |= static_cast<std::uint64_t>(policy) << 4 * operand;
  }

  /// As kernels/cache/policies.h reads them.
  std::uint64_t bits() const { return bits_; }

  bool operator==(const Policies&) const = default;

 private:
  std::uint64_t bits_ = 0;
};

}  // namespace headrace::gpu
