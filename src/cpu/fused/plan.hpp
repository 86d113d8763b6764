#pragma once

// A program as lists of loops. A slot holds the address of a tile, or for one of the program's own
// values, of a *block*: as much of a tile as stays in L1.

#include <vector>

#include "cpu/fused/field_folds.hpp"
#include "cpu/fused/simd/chain.hpp"
#include "cpu/fused/simd/dot_products.hpp"
#include "cpu/fused/simd/moves.hpp"

namespace headrace::cpu::fused {

// The first slots are the operands'. These follow.
inline constexpr int field_slots = ir::max_operands;  // the earlier state, then the later
inline constexpr int result_slots = field_slots + 2 * ir::max_fields;
inline constexpr int value_slots = result_slots + ir::max_fields;

struct Step {
  Loop loop;
  int result;
  std::array<int, 3> inputs;
  Operation operation;
  /// Of an element of each input, and then of the result; but 0 for one that has only a block.
  std::array<std::uint8_t, 4> sizes{};
};

/// A set of operands, with one bit for each.
using OperandSet = unsigned;

struct Code {
  std::vector<Step> steps;
  Chain chain;           // the same, if it has links
  OperandSet reads = 0;  // those that are not uniform
  int echo = -1;         // an operand or a field that is the only result, if there is one
};

/// A value that is the same in every element, and is found once for a call.
struct Uniform {
  ir::Instruction instruction;
  const Moves* moves;
  Step step;  // has a loop if the instruction has inputs
};

struct Plan {
  /// The operands in `uniform` have one value for the whole call.
  Plan(const ir::Program& program, OperandSet uniform, bool is_scan);

  OperandSet uniform_operands;
  std::vector<Index> sizes;  // of each operand's elements
  std::vector<Index> field_sizes;
  std::vector<Uniform> uniforms;
  int slots = value_slots;
  Index widest = 1;  // the size of the largest element
  Index widest_field = 1;
  Index block_size = 0;  // a power of two

  // The results of `accumulate` and `combine` may replace the earlier state, and those of `finish`
  // its operands.
  Code term, identity, combine, finish;
  Code accumulate;  // combine(earlier, term())

  // If all the folds are built-in.
  std::vector<FieldFold> folds;
  std::vector<FieldFold> state_folds;      // the same of states, if they all can
  Code fold_terms;                         // the source of each of `folds`, then the term outputs
  ColumnFold::Merge merge = nullptr;       // in place of `combine`
  int folded_operand = -1;                 // if that code would only copy it
  int place = -1;                          // the operand that has the places of a sought extreme
  std::optional<std::byte> deciding_byte;  // a state of a lone `any` or `all` that no term changes

  std::optional<DotProduct> dot_product;
};

}  // namespace headrace::cpu::fused
