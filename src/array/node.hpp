#pragma once

// The pending graph. A node is one version of a storage: all of its elements, either in memory or
// as an operation on earlier nodes. A write makes the next version, and pending readers keep the
// old.

#include <atomic>

#include "array/layout.hpp"
#include "headrace/elementwise.hpp"
#include "ir/program.hpp"

namespace headrace::array {

enum class Kind : std::uint8_t {
  map,     // `function` of inputs that broadcast to the layout. With only a number, a constant
  offset,  // each element is its own offset, as an i64. It is never stored
  fold,    // `fold` of input 0 along `axes`. Input 1 is the count, or the correction
  scan,    // the same, along one axis
  roll,  // input 0, with element i of an axis at i + shifts[axis]. Input 1's layout has the shifts
  gather,    // the elements of input 0's whole storage at the offsets in input 1
  update,    // input 0's whole storage, with input 1 in the region that input 0's layout has
  compact,   // the elements of input 0 that have a bit in input 1. Input 2 has their totals
  prologue,  // its inputs, for `consumer`, in lines along `axes`. It has no elements of its own
};

enum class Fold : std::uint8_t { sum, prod, min, max, argmin, argmax, any, all, mean, var, stddev };

struct Consumer;
struct Node;

void note_freed(const Node& retained);

/// Elements of a node. With no node, it is a number in its user's `operand_type`.
struct Input {
  std::shared_ptr<Node> node;
  SharedLayout layout;
  std::array<ir::Bits, 2> number{};
};

/// Only the evaluation of its device, which holds a lock, changes a node after it has been
/// recorded.
struct Node {
  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() {
    if (is_retained) note_freed(*this);
  }

  Kind kind = Kind::map;
  Elementwise function = Elementwise::cast;
  Fold fold = Fold::sum;
  Type type = Type::f32;
  Type operand_type = Type::f32;  // what the inputs are cast to
  std::uint8_t axes = 0;          // a bit for each
  std::uint8_t input_count = 0;
  bool is_foreign = false;   // its memory is not the pool's
  bool is_in_place = false;  // of an update whose memory others can see
  bool is_unset = false;     // of a constant that updates will cover: storing it writes nothing
  bool is_retained = false;  // its array has been dropped or written, but pending nodes read it
  std::uint8_t postponements = 0;  // the plans that have left it pending, though it was live

  /// A map is lazy while it has far more elements than those that it comes from, as a constant or
  /// an outer product has. It is then stored only when it must be. This counts the lazy steps.
  std::uint8_t laziness = 0;
  Index source_size = 0;

  int depth = 0;
  Index sequence = 0;   // above that of every input
  SharedLayout layout;  // dense, over the whole storage
  std::array<Input, 3> inputs;
  const Consumer* consumer = nullptr;

  /// With one axis. It is null until the node is stored, and after another has taken the memory.
  std::unique_ptr<View> memory;
  std::atomic<bool> is_stored = false;

  // Its place in the latest trace that reached it.
  Index trace = 0;
  int entry = 0;

  bool is_constant() const { return kind == Kind::map && input_count == 1 && !inputs[0].node; }
};

/// What the views of one array share.
struct Storage {
  Storage(Device its_device, std::shared_ptr<Node> first);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  // These guard `node` and `exported`, for a few instructions at a time.
  void lock() {
    while (is_locked.test_and_set(std::memory_order_acquire)) continue;
  }
  void unlock() { is_locked.clear(std::memory_order_release); }

  /// Whether memory can be read or written without the tensors' knowing. It needs the lock.
  bool is_exposed() const { return is_foreign || exported.use_count() > 1; }

  const Device device;
  const Type type;
  const Index size;
  const bool is_foreign;
  bool is_scalar = false;  // NumPy would have given a scalar, and not an array of no axes
  bool is_blank = false;   // nothing has written it, so no bad index can have reached it
  std::atomic_flag is_locked;
  std::shared_ptr<Node> node;
  std::weak_ptr<void> exported;  // the owner of its memory, of which the node has one count
};

}  // namespace headrace::array
