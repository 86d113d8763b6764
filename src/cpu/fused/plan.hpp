#pragma once

// A program as lists of loops over blocks. A slot holds the address of one block.

#include <vector>

#include "cpu/fused/simd/chain.hpp"
#include "cpu/fused/simd/dot_products.hpp"
#include "cpu/fused/simd/moves.hpp"
#include "cpu/fused/simd/segments.hpp"
#include "cpu/fused/simd/shortcuts.hpp"

namespace headrace::cpu::fused {

/// Only sums in segments have this many. Other blocks are held to their plan's block_size.
inline constexpr Index max_block_size = 8192;

// The first slots are the operands'. These follow.
inline constexpr int field_slots = ir::max_operands;  // the earlier state, then the later
inline constexpr int result_slots = field_slots + 2 * ir::max_fields;
inline constexpr int value_slots = result_slots + ir::max_fields;

struct Step {
  Loop loop;
  int result;
  std::array<int, 3> inputs;
  Operation operation;
  std::array<std::uint8_t, 4> sizes{};  // of an element of each input, and then of the result
};

/// A set of operands, with one bit for each.
using OperandSet = unsigned;

struct Code {
  std::vector<Step> steps;
  Chain chain;                             // the same, if it has links
  StreamingLoop streaming_loop = nullptr;  // for the last step, if that has one
  OperandSet reads = 0;                    // those that are not uniform
  int echo = -1;                           // an operand that is the only result, if there is one
};

/// The elements of an operand, a field or a value.
struct Elements {
  explicit Elements(Type type) : size{size_of(type)}, moves{&moves_for(size)} {}

  Index size;
  const Moves* moves;
};

/// A value that is the same in every element, and is found once for a call.
struct Uniform {
  ir::Instruction instruction;
  Elements elements;
  Step step;  // has a loop if the instruction has inputs
};

struct Plan {
  /// The operands in `uniform` have one value for the whole call.
  Plan(const ir::Program& program, OperandSet uniform);

  OperandSet uniform_operands;
  std::vector<Elements> operands;
  std::vector<Elements> fields;
  std::vector<Uniform> uniforms;
  int slots = value_slots;
  Index widest = 1;      // the size of the largest element
  Index block_size = 0;  // of a block that stays in L1: a power of two

  // The results of `accumulate` and `combine` may replace the earlier state, and those of `finish`
  // its operands.
  Code term, identity, combine, finish;
  Code accumulate;  // combine(earlier, term())

  std::vector<const Sums*> sums;  // for each field, if all are sums
  std::optional<DotProduct> dot_product;

  // For a lone sum, argmin or argmax of a simple function of one operand.
  const SegmentLoops* segment_loops = nullptr;
  int segment_operand = 0;

  // For a lone argmin or argmax.
  const Extremes* extremes = nullptr;
  Code key;       // the term without its place
  int place = 0;  // the operand that has the places
};

}  // namespace headrace::cpu::fused
