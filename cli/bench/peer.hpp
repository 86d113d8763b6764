#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include "bench/vector_workload.hpp"
#include "bench/workload.hpp"

namespace headrace::cli {

/// The peer has no such routine.
struct PeerLacks : std::runtime_error {
  explicit PeerLacks(const std::string& function)
      : std::runtime_error{"--peer: the peer has no " + function} {}
};

/// The BLAS that a device's users would otherwise call, loaded at run time.
class Peer {
 public:
  Peer() = default;
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  virtual ~Peer() = default;

  virtual std::string name() const = 0;

  /// A call of the peer on the workload's own memory and on the queue that it was opened with.
  /// Empty if even one call would take too long.
  virtual std::function<void()> bind(const Workload& workload) = 0;

  /// The same for level 1. Empty if this peer's level 1 is not timed.
  virtual std::function<void()> bind_level1(const VectorWorkload& /*workload*/) { return nullptr; }
};

/// The vendors' libraries work on the calling thread's current device.
void make_current(const Queue& queue);

std::unique_ptr<Peer> open_vendor_peer(const Queue& queue);
std::unique_ptr<Peer> open_clblast_peer(const Queue& queue);
std::unique_ptr<Peer> open_cblas_peer();

}  // namespace headrace::cli
