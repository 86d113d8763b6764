#pragma once

// What a back end gives to `ops`.

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "headrace/cache_policy.hpp"
#include "headrace/device.hpp"
#include "headrace/error.hpp"
#include "problems/fill.hpp"
#include "problems/fused.hpp"
#include "problems/level2.hpp"
#include "problems/roof.hpp"
#include "problems/stream.hpp"

namespace headrace::detail {

struct BandSolve;
struct Counting;
struct Gather;
struct MatrixProduct;
struct RowSteps;
struct Scatter;
struct Searching;
struct Selection;
struct Sorting;
struct Windowing;

namespace tuning {
class Table;
}

/// Holds memory of a device that it can do without.
class MemoryCache : public Interface {
 public:
  virtual void release_idle() = 0;
};

class QueueImpl : public Interface {
 public:
  virtual Stream& stream() = 0;
  virtual void run(const Product& product) = 0;
  virtual void run(const Update& update) = 0;
  virtual void run(const Solve& solve) = 0;
  virtual void run(const Conversion& conversion) = 0;
  virtual void run(const Mapping& mapping) = 0;
  virtual void run(const Reduction& reduction) = 0;
  virtual void run(const Scanning& scanning) = 0;
  virtual void run(const Windowing& windowing) = 0;
  virtual void run(const RandomFill& fill) = 0;
  virtual void run(const SequenceFill& fill) = 0;
  virtual void run(const BandFill& fill) = 0;
  virtual void run(const MatrixFill& fill) = 0;
  virtual void run(const RoofPass& pass) = 0;
  virtual void run(const Sorting& problem) = 0;
  virtual void run(const Searching& problem) = 0;
  virtual void run(const Selection& problem) = 0;
  virtual void run(const Scatter& problem) = 0;
  virtual void run(const Counting& problem) = 0;
  virtual void run(const MatrixProduct& problem) = 0;
  virtual void run(const BandSolve& problem) = 0;

  /// Only GPUs are given these.
  virtual void run(const RowProgram& /*program*/) {
    throw Error{Error::Kind::unsupported, "this device does not run row programs"};
  }

  /// Only the CPU is given these.
  virtual void run(const RowSteps& /*steps*/) {
    throw Error{Error::Kind::unsupported, "this device does not run rows in steps"};
  }
  virtual void run(const Gather& /*problem*/) {
    throw Error{Error::Kind::unsupported, "this device gathers inside its maps"};
  }

  /// Does the part of run() that may fail, for a call that writes its output before this product.
  virtual void prepare(const Product& /*product*/) {}

  /// Compiles, side by side, the kernels that `work` would launch on this queue. It launches none.
  virtual void compile_ahead(const std::function<void()>& /*work*/) {}

  /// If the device is full, it tries again with the memory cache's released.
  std::shared_ptr<void> allocate(Index bytes) {
    bytes = larger(bytes, 1);  // drivers refuse an empty allocation
    MemoryCache* const cache = memory_cache ? memory_cache->load() : nullptr;
    try {
      return stream().allocate(bytes);
    } catch (const Error& error) {
      if (!cache || error.kind() != Error::Kind::out_of_memory) throw;
    }
    cache->release_idle();
    return stream().allocate(bytes);
  }

  /// The handle of at least `bytes` of memory that is the caller's until the next operation.
  void* scratch(Index bytes) {
    if (void* const owned_by_graph = stream().scratch_for_capture(bytes)) return owned_by_graph;
    if (bytes > scratch_bytes_ || !scratch_) {
      // An allocation is slow, so a run of rising sizes must not grow at every step.
      const Index grown = larger(bytes, scratch_bytes_ + scratch_bytes_ / 8);
      scratch_.reset();
      scratch_bytes_ = 0;
      scratch_ = allocate(grown);
      scratch_bytes_ = grown;
    }
    return scratch_.get();
  }

  Index scratch_bytes() const { return scratch_bytes_; }

  /// An operand's own policy, else the queue's, else the tuned one.
  CachePolicy policy_for(CachePolicy own, CachePolicy tuned = CachePolicy::standard) const {
    if (own != CachePolicy::standard) return own;
    return cache_policy != CachePolicy::standard ? cache_policy : tuned;
  }

  std::shared_ptr<void> stream_owner;                       // keeps a borrowed stream alive
  const std::atomic<MemoryCache*>* memory_cache = nullptr;  // the device's
  CachePolicy cache_policy = CachePolicy::standard;
  std::shared_ptr<const tuning::Table> tuning;  // null if there is nothing in it

 private:
  std::shared_ptr<void> scratch_;
  Index scratch_bytes_ = 0;
};

class DeviceImpl : public Interface {
 public:
  explicit DeviceImpl(DeviceInfo info) : info_{std::move(info)} {}

  const DeviceInfo& info() const { return info_; }
  virtual std::shared_ptr<QueueImpl> make_queue() = 0;

  /// Null if the stream is not one of this device's.
  virtual std::shared_ptr<QueueImpl> borrow_queue(void* /*stream*/) { return nullptr; }

  virtual CacheEffect effect_of(CachePolicy policy) const = 0;

  /// Reads the files when it is first asked.
  const std::shared_ptr<const tuning::Table>& tuning_table();

  /// Null until the runtime is first used on the device.
  std::atomic<MemoryCache*> memory_cache = nullptr;

 private:
  DeviceInfo info_;
  std::once_flag tuning_is_read_;
  std::shared_ptr<const tuning::Table> tuning_;
};

}  // namespace headrace::detail
