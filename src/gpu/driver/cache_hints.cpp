#include "gpu/driver/cache_hints.hpp"

namespace headrace::gpu {
namespace {

using enum CachePolicy;

constexpr std::string_view usual_loads = "streaming for a product's matrix, else plain";
constexpr std::string_view kept_loads = "plain, for a product's matrix too";

CacheEffect on_nvidia(CachePolicy policy, int capability) {
  switch (policy) {
    case standard: return {usual_loads, "plain"};
    case streaming: return {"ld.global.cs", "st.global.cs"};
    case bypass_l1: return {"ld.global.cg", "st.global.cg"};
    case write_through: return {"", "st.global.wt"};
    default:
      if (capability < 7) return {kept_loads, ""};
      return {"ld.global.L1::evict_last", "st.global.L1::evict_last"};
  }
}

CacheEffect on_amd(CachePolicy policy, std::string_view architecture) {
  const bool has_scope_bits = architecture.starts_with("gfx94") ||
                              architecture.starts_with("gfx95") ||
                              architecture.starts_with("gfx12");
  switch (policy) {
    case standard: return {usual_loads, "plain"};
    case streaming: return {"non-temporal", "non-temporal"};
    case bypass_l1: return {"device scope, 8 bytes at most", ""};
    case write_through: return {"", has_scope_bits ? "system scope, 8 bytes at most" : ""};
    default: return {kept_loads, ""};
  }
}

}  // namespace

std::string_view file_of(CacheHints hints) {
  return hints == CacheHints::nvidia ? "cache/nvidia.h"
         : hints == CacheHints::amd  ? "cache/amd.h"
                                     : "cache/none.h";
}

CacheEffect effect_of(CachePolicy policy, CacheHints hints, const DeviceInfo& info) {
  if (hints == CacheHints::nvidia) return on_nvidia(policy, info.compute_capability[0]);
  // AMD's OpenCL names a device by its architecture.
  if (hints == CacheHints::amd)
    return on_amd(policy, info.backend == Backend::opencl ? info.name : info.architecture);
  return policy == standard ? CacheEffect{"plain", "plain"} : CacheEffect{};
}

}  // namespace headrace::gpu
