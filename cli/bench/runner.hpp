#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "bench/matrix_store.hpp"
#include "bench/peer.hpp"
#include "bench/reference.hpp"
#include "bench/report.hpp"

namespace headrace::cli {

/// Checks and times rows on one device, and keeps what the next row can use again.
class Runner {
 public:
  Runner(const BenchOptions& options, Device device);

  Result measure(const Problem& problem, CachePolicy policy);

 private:
  using RoofKey = std::pair<Traffic, Index>;

  Result measure_level1(const Problem& problem);
  Timer::Work bind_peer(const Workload& workload);
  PeerResult measure_peer(const Timer::Work& call, const Workload& workload,
                          const Reference* reference);
  double time_within_budget(const Timer::Work& call, const Problem& problem);
  void add_trsv_time(const Problem& problem, PeerResult& peer);
  RoofKey roof_key(const Problem& problem) const;
  const Timer::Work& roof_of(const Problem& problem);
  void time_beside_roof(const Timer::Work& call, Result& result);

  const BenchOptions& options_;
  Queue queue_;
  Timer timer_;
  Timer one_call_timer_;
  std::unique_ptr<Peer> peer_;
  MatrixStore matrices_;
  RoofKey held_roof_key_;
  Timer::Work held_roof_;
  std::map<std::string, double> peer_trsv_seconds_;
};

}  // namespace headrace::cli
