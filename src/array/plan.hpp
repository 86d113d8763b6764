#pragma once

// A plan: the kernels for one trace's key, ready to be given memory and numbers.

#include <variant>

#include "array/planner.hpp"
#include "problems/fused.hpp"

namespace headrace::array {

/// One operand of a kernel's program.
struct Slot {
  int entry = -1;  // whose memory it is, if it has any
  Placement at = {};
  std::vector<Wrap> wraps = {};
  bool is_whole = false;  // the program may reach any element of the storage
};

/// One scalar of a kernel's program.
struct Argument {
  int scalar = -1;     // in Trace::scalars
  ir::Bits fixed = 0;  // with none, this number of the plan's own

  bool operator==(const Argument&) const = default;
};

struct Output {
  int entry;
  Placement at;
  int donor = -1;  // an entry that nothing needs afterwards, whose memory it may be written over
};

/// The problem for one box of a kernel's points. Each operand's start counts from its storage's.
struct Launch {
  std::variant<detail::Mapping, detail::Reduction, detail::Scanning, detail::RowProgram,
               detail::Prologue>
      problem;
  std::array<Index, ir::max_operands> starts;
};

struct Kernel {
  Kind kind;  // map for any element-wise one
  Extents points;
  unsigned axes;
  unsigned row_axes;  // of a row program, which may be of any kind but a compaction
  ir::Program program;
  std::vector<Slot> slots;
  std::vector<Argument> scalars;
  std::vector<Output> outputs;
  int base = -1;           // of an update: the entry whose other elements it keeps
  std::vector<int> nodes;  // the entries that it computes
  std::vector<Launch> launches;
};

struct Plan {
  std::vector<std::unique_ptr<Kernel>> kernels;  // launches point into them
  std::vector<int> left_pending;                 // live entries that are computed but not stored
};

Plan make_plan(Trace& trace, const DeviceInfo& info);

/// All but the launches and the donors. `is_stored` is by entry.
std::unique_ptr<Kernel> build_kernel(const Trace& trace, const Group& group,
                                     const std::vector<bool>& is_stored);

/// For the kernel's program, with these slots.
std::vector<Launch> launches_of(const Kernel& kernel, std::span<const Slot> slots);

std::string describe(const Trace& trace, const Plan& plan);

}  // namespace headrace::array
