#pragma once

// The libraries that a device's users would otherwise call. Each is loaded at run time, and works
// on a queue's own stream and memory.

#include "bench/case.hpp"
#include "blas/operands.hpp"
#include "peers/library.hpp"

namespace headrace::cli {

class BlasPeer {
 public:
  BlasPeer() = default;
  BlasPeer(const BlasPeer&) = delete;
  BlasPeer& operator=(const BlasPeer&) = delete;
  virtual ~BlasPeer() = default;

  virtual std::string name() const = 0;

  /// Empty if even one call would take too long. Both throw PeerLacks.
  virtual Timer::Work bind(const Level2Operands& work) = 0;
  /// Empty if this peer's level 1 is not timed.
  virtual Timer::Work bind_level1(const Level1Operands& /*work*/) { return nullptr; }
};

std::unique_ptr<BlasPeer> open_vendor_peer(const Queue& queue);
std::unique_ptr<BlasPeer> open_clblast_peer(const Queue& queue);
std::unique_ptr<BlasPeer> open_cblas_peer();

inline std::unique_ptr<BlasPeer> open_blas_peer(const Queue& queue) {
  const Backend backend = queue.device().info().backend;
  if (backend == Backend::cpu) return open_cblas_peer();
  return backend == Backend::opencl ? open_clblast_peer(queue) : open_vendor_peer(queue);
}

/// What the BLAS cases of one context share.
struct OpenPeer {
  explicit OpenPeer(const Queue& queue) : library{open_blas_peer(queue)} {}

  std::unique_ptr<BlasPeer> library;
  std::map<std::string, double> trsv_seconds;  ///< by type, options and size
};

/// The vendors' libraries work on the calling thread's current device.
void make_current(const Queue& queue);

/// cuRAND's host API.
class Curand {
 public:
  struct Engine {
    const char* name;
    const char* field;  ///< of its time, in json and csv
    int rng_type;       ///< a curandRngType_t
  };
  static constexpr std::array<Engine, 2> engines{
      {{"cuRAND Philox", "curand_philox_us", 161}, {"cuRAND XORWOW", "curand_xorwow_us", 101}}};

  explicit Curand(const Queue& queue);

  /// A call of each engine for "raw", "uniform" or "normal"; none if cuRAND has no such fill.
  std::vector<PeerCall> bind(std::string_view function, const View& out) const;

 private:
  Library library_{{"libcurand.so.10"}, Toolkit::cuda};
  std::vector<std::shared_ptr<void>> generators_;
};

}  // namespace headrace::cli
