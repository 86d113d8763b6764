#pragma once

// What a back end runs: typed straight-line code over a few primitive operations. Complex
// arithmetic, composite functions and the folds are lowered to these. builder.hpp makes one.
//
// Each operation rounds its own result. Only a product that `is_summand` may skip its rounding.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "headrace/type.hpp"

namespace headrace::ir {

inline constexpr int max_operands = 16;
inline constexpr int max_scalars = 32;
inline constexpr int max_fields = 16;

/// arithmetic.hpp defines each. The inputs of an operation have one type, which is its result's too
/// unless noted. That type is boolean, an integer, f32 or f64: the others are only moved.
enum class Op : std::uint8_t {
  // No inputs. `Instruction::value` says which.
  operand,   // this element of Program::operands[value]; booleans are read as u8
  scalar,    // a number of the call
  constant,  // the value is its bits
  field,     // of the state. In `combine`, those of the later state follow those of the earlier.

  // One input.
  convert,      // between any two of boolean, the integers, f32 and f64; or f32 and f16 or bf16
  reinterpret,  // the same bits: between u32 and f32 or u64 and f64, or from u16 to f16
  real_part,    // of a c32 or c64
  imaginary_part,
  load,     // the element at an address, which is a u64. It is of any type but a complex one
  negate,   // not boolean
  abs,      // signed integers and reals
  bit_not,  // integers
  // Only reals, as in <cmath>.
  sqrt,
  cbrt,
  exp,
  exp2,
  expm1,
  log,
  log2,
  log10,
  log1p,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  erfc,
  floor,
  ceil,
  trunc,
  rint,

  // Two inputs.
  make_complex,  // a c32 or c64 from its parts
  // Only reals, as in <cmath>.
  pow,
  atan2,
  hypot,
  copysign,
  // Not boolean.
  add,
  subtract,
  multiply,
  divide,
  remainder,
  min,
  max,
  // Only integers.
  shift_left,
  shift_right,
  // Integers and booleans.
  bit_and,
  bit_or,
  bit_xor,
  // Not boolean; the result is boolean.
  less,
  less_equal,
  equal,
  not_equal,

  // Three inputs.
  fma,     // reals, rounded once
  select,  // the first input is a boolean
};

constexpr int input_count(Op op) {
  return op < Op::convert ? 0 : op < Op::make_complex ? 1 : op < Op::fma ? 2 : 3;
}

constexpr bool is_comparison(Op op) { return op >= Op::less && op <= Op::not_equal; }

/// A value of 8 bytes or fewer, in the low bytes. The rest are 0. A boolean is 0 or 1.
using Bits = std::uint64_t;

struct Instruction {
  Op op = Op::constant;
  Type type = Type::f32;        // of the result
  std::array<int, 3> inputs{};  // earlier instructions
  Bits value = 0;

  bool operator==(const Instruction&) const = default;
};

/// It has no unused or repeated instruction. A result may be any instruction, even one with no
/// inputs, and two results may be the same one.
struct Routine {
  std::vector<Instruction> code;
  std::vector<int> results;
};

struct Operand {
  Type type = Type::f32;  // never an encoded one: see encodings.hpp
  bool is_index = false;  // it is not read. An i64's value is its offset

  /// An index of type u64 has strides of 0, and its value is the address of its memory.
  bool is_address() const { return is_index && type == Type::u64; }
};

/// What a field folds, in a row program.
enum class Span : std::uint8_t {
  row,     // all of the row's terms
  prefix,  // the row's terms up to and with the present one
  column,  // the terms at this place in every row. Only outputs that no row moves read it
};

/// A row program's terms may read the fields of earlier passes over the row.
struct Pass {
  int number;
  Span span;
};

/// With no fields, a map: outputs = finish(). Otherwise a fold, whose state is one value of each
/// field's type: outputs = finish(combine(... combine(identity(), term()) ..., term())).
///
/// `combine` is associative, and in a reduction commutative too. Any routine may read scalars.
struct Program {
  /// Those that `term` reads, then those that `finish` reads, then the outputs.
  std::vector<Operand> operands;
  int term_inputs = 0;
  int inputs = 0;

  /// In a reduction, a bit for each term input that is instead written, with a result of `term`.
  /// A back end may do that more than once.
  unsigned term_outputs = 0;

  int scalars = 0;
  std::vector<Type> fields;

  /// In a row program, that of each field; otherwise empty. All of a row program's inputs are term
  /// inputs, which `finish` may read too.
  std::vector<Pass> passes;

  Routine term;      // one result for each field, and then for each term output
  Routine identity;  // one result for each field
  Routine combine;   // likewise
  Routine finish;    // one result for each output, of its type

  /// If the only fold is argmin or argmax: min or max. The fields are then the extreme and its
  /// place. A back end may use this to skip terms that cannot win.
  std::optional<Op> sought_extreme;

  /// Of all the above. Equal programs share their compiled kernels.
  std::array<std::uint64_t, 2> fingerprint{};

  bool is_written(int operand) const {
    return operand >= inputs || (term_outputs >> operand & 1) != 0;
  }

  /// Whether `combine` only adds this field of one state to that of the other.
  bool is_sum(std::size_t field) const;

  /// Whether any operand or instruction has f64 or c64.
  bool uses_fp64() const;

  /// Whether every field is a sum.
  bool only_adds() const;

  /// Whether instruction `k` of `term` is a product of reals whose only use is to be summed. A back
  /// end may fuse it with that addition.
  bool is_summand(int k) const;
};

}  // namespace headrace::ir
