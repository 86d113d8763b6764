#pragma once

// The owner of every View that Python holds is a Block. All of this needs the GIL.

#include <unordered_map>

#include "lane.hpp"

namespace headrace::python {

/// Keeps the memory of dropped arrays: a driver is slow to allocate, and waits before it frees.
class Pool {
 public:
  struct Idle {
    std::shared_ptr<void> memory;
    SharedLane last;
  };

  explicit Pool(Device device) : device_{device} {}

  Idle take(Index bytes);
  void give(Index bytes, Idle idle);
  void release();

 private:
  Device device_;
  std::unordered_map<Index, std::vector<Idle>> idle_;
  Index idle_bytes_ = 0;
};

Pool& pool_of(Device device);

/// An allocation, and where it was last used.
struct Block {
  Block() = default;
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  /// Nothing orders the owner's use of the memory after the library's.
  bool needs_waiting() const { return is_foreign && !current_stream.is_valid(); }

  std::shared_ptr<void> memory;
  SharedLane last;  // null on the CPU. Its device's mutex guards it, but for its last holder.
  Pool* pool = nullptr;
  Index bytes = 0;
  bool is_foreign = false;
  nb::object current_stream;  // of the framework that owns the memory: see _frameworks.py
};

inline Block& block_of(const View& view) { return *static_cast<Block*>(view.memory().owner.get()); }

/// Last axis fastest.
View allocate(Device device, Type type, const Extents& shape);

/// For an array that the library has allocated on `lane`.
View adopt(const View& array, SharedLane lane);

}  // namespace headrace::python
