#pragma once

// A plan: the kernels for one trace's key, ready to be given memory and numbers.

#include <list>
#include <variant>

#include "array/planner.hpp"
#include "problems/row_steps.hpp"

namespace headrace::array {

/// One operand of a kernel's program.
struct Slot {
  int entry = -1;  // whose memory it is, if it has any
  Placement at = {};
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

/// The program and the problem for one box of a kernel's points.
struct Launch {
  Extents points;
  ir::Program program;
  std::vector<Slot> slots;
  std::vector<Argument> scalars;
  double work = 0;  // instructions for each point
  std::variant<detail::Mapping, detail::Reduction, detail::Scanning, detail::RowProgram,
               detail::Prologue>
      problem = {};
  std::array<Index, ir::max_operands> starts = {};  // of the operands, from their storages'
};

struct Kernel {
  Kind kind;  // map for any element-wise one
  Extents points;
  unsigned axes;
  unsigned row_axes;  // of a row program, which may be of any kind but a compaction
  std::vector<Output> outputs = {};
  int base = -1;                    // of an update: the entry whose other elements it keeps
  std::vector<int> nodes = {};      // the entries that it computes, in order
  std::list<Launch> launches = {};  // each problem points to its program
  std::unique_ptr<detail::RowSteps> steps = {};  // on the CPU, a row program: one for each launch
};

struct Plan {
  std::vector<std::unique_ptr<Kernel>> kernels;
  std::vector<int> left_pending;  // live entries that are not stored
  bool has_run = false;
};

Plan make_plan(Trace& trace, const DeviceInfo& info);

/// All but the donors. `is_stored` is by entry. Null if some launch has too many operands or
/// scalars.
std::unique_ptr<Kernel> make_kernel(const Trace& trace, const Group& group,
                                    const std::vector<bool>& is_stored, const Costs& costs);

/// The entries that it reads, each once.
std::vector<int> inputs_of(const Kernel& kernel);

/// Sets the launch's problem and starts, from its program and slots.
void pose_problem(const Kernel& kernel, Launch& launch);

std::string describe(const Trace& trace, const Plan& plan);

}  // namespace headrace::array
