#pragma once

// `headrace bench --cache`, for rows of every kind.

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "bench/bench.hpp"
#include "common/difference.hpp"

namespace headrace::cli {

struct CacheResult {
  CachePolicy policy = CachePolicy::standard;
  std::optional<Difference> over_default = {};  ///< with --cache all
};

/// Each row runs under each of these.
std::vector<CachePolicy> policies_to_run(const BenchOptions& options, Device device);

/// The queue's policy, and with --cache all what `work` gains by it.
CacheResult judge_policy(const BenchOptions& options, Queue& queue, Timer& timer,
                         const Timer::Work& work);

/// An unused queue with the same device and policy.
Queue new_queue_like(const Queue& queue);

void add_cache_fields(nlohmann::ordered_json& row, const CacheResult& result);

/// A table's last columns. They are empty under the default policy alone.
std::string cache_heading(const CacheResult& result);
std::string cache_cells(const CacheResult& result, Device device);

}  // namespace headrace::cli
