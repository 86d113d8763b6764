#pragma once

#include <functional>
#include <memory>
#include <string>

#include "bench/workload.hpp"

namespace headrace::cli {

/// The BLAS that a device's users would otherwise call, loaded at run time.
class Peer {
 public:
  Peer() = default;
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  virtual ~Peer() = default;

  virtual std::string name() const = 0;

  /// A call of the peer on the workload's own memory and on the queue that it was opened with.
  virtual std::function<void()> bind(const Workload& workload) = 0;
};

std::unique_ptr<Peer> open_vendor_peer(const Queue& queue);
std::unique_ptr<Peer> open_clblast_peer(const Queue& queue);
std::unique_ptr<Peer> open_cblas_peer();

}  // namespace headrace::cli
