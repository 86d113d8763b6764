#pragma once

// The part of the graph that an evaluation needs, as a list.

#include <vector>

#include "array/evaluation.hpp"
#include "array/region.hpp"

namespace headrace::array {

/// One part of a number, in the type that arithmetic on it is done in.
struct Scalar {
  Type type;
  ir::Bits bits;

  bool operator==(const Scalar&) const = default;
};

struct Entry {
  Node* node = nullptr;
  std::array<int, 3> inputs{-1, -1, -1};        // entries; -1 for a number
  std::array<std::array<int, 2>, 3> scalars{};  // of each number: its parts, in Trace::scalars
  int uses = 0;                                 // by the trace's own nodes and roots
  bool is_in_memory = false;
  bool is_live = false;  // something outside the trace can read it
  bool must_store = false;
  bool is_wanted = false;  // by name
  bool may_wait = false;   // it is stored only by a kernel that others need

  // The planner sets these.
  bool may_unroll = false;  // a fold whose terms another kernel can compute one after another
  bool is_mapped = false;   // the kernel that stores it is a map
  bool suits_rows = false;  // a fold or a scan that can be a pass of a row program

  /// Of a fold, a short axis that it keeps, along which one thread has all of the results.
  struct Unrolled {
    int axis;
    Extents points;  // with one along that axis
  };
  std::unique_ptr<Unrolled> unrolled = {};
  std::unique_ptr<Region> region = {};  // of an update that may be computed where it is read

  /// Whether the kernel that stores it writes only its region, into the memory of its input.
  bool updates_memory() const { return node->kind == Kind::update && !is_mapped; }

  /// Whether that kernel has no fold or scan of its own.
  bool is_elementwise() const { return is_mapped || updates_memory(); }
};

/// Pending nodes in the order of their calls, and then the stored ones that they read.
class Trace {
 public:
  /// Of the roots on one device, which hold their nodes for as long as it is used.
  void read(std::span<const Root> roots, Scope its_scope);

  /// Equal for two traces only if one plan serves both: it holds the operations, the layouts and
  /// which nodes and numbers are shared, but no address or value.
  std::array<std::uint64_t, 2> key() const;

  std::vector<Entry> entries;
  int pending_count = 0;
  std::vector<Scalar> scalars;  // all different
  Scope scope = Scope::live_nodes;

  /// Whether it is one call's work on another library's array. That library's graph capture may
  /// take in the call's kernel, which would then not run now.
  bool may_be_captured = false;

 private:
  bool visit(Node* node);
  void want_sources_of(Node* lazy);
  void link(int entry);
  int scalar_of(Scalar scalar);

  Index number_ = 0;
  std::vector<Node*> found_;
  std::vector<Node*> wanted_;
  std::vector<std::uint64_t> words_;
};

}  // namespace headrace::array
