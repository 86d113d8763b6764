#pragma once

// The values that a row program's threads keep, and do not compute again. Compilers find some of
// these, but none that comes from inline assembly, as products and roundings do.

#include <vector>

#include "ir/program.hpp"

namespace headrace::gpu {

struct KeptValue {
  int instruction;
  int word;             // its first
  int passes;           // that come before it is known
  bool is_per_element;  // or else it is the same all along a row
};

struct KeptValues {
  std::vector<ir::Instruction> code;  // of `term` and `finish` together
  std::vector<int> term_results;
  std::vector<int> finish_results;
  std::vector<KeptValue> values;
  int words = 0;
};

KeptValues find_kept_values(const ir::Program& program);

}  // namespace headrace::gpu
