#include "bench/cache.hpp"

#include <fmt/core.h>

#include "headrace/cache_policy.hpp"
#include "json.hpp"

namespace headrace::cli {

std::vector<CachePolicy> policies_to_run(const BenchOptions& options, Device device) {
  if (options.compares_policies()) return {cache_policies.begin(), cache_policies.end()};
  return {options.cache.empty() ? Queue{device}.cache_policy() : cache_policy_named(options.cache)};
}

CacheResult judge_policy(const BenchOptions& options, Queue& queue, Timer& timer,
                         const Timer::Work& work) {
  CacheResult result{queue.cache_policy()};
  if (!options.compares_policies()) return result;
  const auto under = [&](CachePolicy policy) {
    return [&, policy] {
      queue.set_cache_policy(policy);
      work();
    };
  };
  result.over_default =
      measure_difference(timer, under(CachePolicy::standard), under(result.policy));
  queue.set_cache_policy(result.policy);
  return result;
}

Queue new_queue_like(const Queue& queue) {
  Queue unused{queue.device()};
  unused.set_cache_policy(queue.cache_policy());
  return unused;
}

void add_cache_fields(Json& row, const CacheResult& result) {
  row["cache"] = name_of(result.policy);
  if (!result.over_default) return;
  row["cache_speedup"] = result.over_default->speedup();
  row["cache_noise"] = result.over_default->noise();
  row["cache_verdict"] = result.over_default->verdict();
}

std::string cache_heading(const CacheResult& result) {
  if (result.over_default)
    return fmt::format("  {:<13} {:>12} {:>6}", "cache", "over default", "noise");
  return result.policy == CachePolicy::standard ? "" : "  cache";
}

std::string cache_cells(const CacheResult& result, Device device) {
  const CacheEffect effect = effect_of(result.policy, device);
  const char* note = effect.loads.empty() && effect.stores.empty() ? " (does nothing here)" : "";
  if (const auto& difference = result.over_default) {
    return fmt::format("  {:<13} {:>11.3f}x {:>5.1f}%  {}{}", name_of(result.policy),
                       difference->speedup(), 100 * difference->noise(), difference->verdict(),
                       note);
  }
  if (result.policy == CachePolicy::standard) return "";
  return fmt::format("  {}{}", name_of(result.policy), note);
}

}  // namespace headrace::cli
