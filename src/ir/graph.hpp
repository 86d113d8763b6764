#pragma once

// All the instructions of a program go into one graph, and its routines are then cut out of that.

#include <cmath>
#include <functional>
#include <map>
#include <span>
#include <tuple>

#include "ir/program.hpp"

namespace headrace::ir {

class Graph;

/// An instruction's result. The operators below need both sides to have one type.
struct Value {
  Graph* graph = nullptr;
  int id = 0;

  explicit operator bool() const { return graph != nullptr; }
  Type type() const;

  /// A constant of this value's type.
  Value like(double number) const;
};

class Graph {
 public:
  explicit Graph(bool has_uniform_scalars) : has_uniform_scalars_{has_uniform_scalars} {}

  /// Instructions of constants are done now, and repeated ones are shared.
  Value emit(Op op, Type type, std::initializer_list<Value> inputs, Bits value = 0);
  Value constant(Type type, Bits bits) { return emit(Op::constant, type, {}, bits); }

  const Instruction& operator[](Value value) const { return code_[value.id]; }

  /// Inputs come before the instructions that use them.
  std::span<const Instruction> code() const { return code_; }

  /// Whether the host can compute it, once for the whole call.
  bool is_uniform(Value value) const { return uniform_[value.id]; }

  /// What `results` need. `cut` may replace an instruction with one that has no inputs.
  Routine routine(std::span<const Value> results,
                  const std::function<void(Value, Instruction&)>& cut);

 private:
  bool has_uniform_scalars_;
  std::vector<Instruction> code_;
  std::vector<bool> uniform_;
  std::map<std::tuple<Op, Type, std::array<int, 3>, Bits>, int> known_;
};

/// An instruction with inputs, none of them complex or 16-bit reals. `from` is its last input's
/// type.
Bits evaluate(const Instruction& instruction, Type from, const std::array<Bits, 3>& inputs);

Value operation(Op op, Value a);
Value operation(Op op, Value a, Value b);
Value select(Value condition, Value chosen, Value otherwise);
Value fma(Value a, Value b, Value c);

/// Between any two of boolean, the integers, f32 and f64; or between f32 and f16 or bf16.
Value converted(Value value, Type type);

/// The same bits, as Op::reinterpret allows.
Value reinterpreted(Value value, Type type);

/// The layout of an f32 or an f64.
struct RealFormat {
  int fraction_bits;
  int bias;
  Type word;  // the unsigned integer of its size
};

constexpr RealFormat format_of(Type real) {
  return real == Type::f32 ? RealFormat{23, 127, Type::u32} : RealFormat{52, 1023, Type::u64};
}

inline Value operator-(Value a) { return operation(Op::negate, a); }
inline Value operator+(Value a, Value b) { return operation(Op::add, a, b); }
inline Value operator-(Value a, Value b) { return operation(Op::subtract, a, b); }
inline Value operator*(Value a, Value b) { return operation(Op::multiply, a, b); }
inline Value operator/(Value a, Value b) { return operation(Op::divide, a, b); }
inline Value operator&(Value a, Value b) { return operation(Op::bit_and, a, b); }
inline Value operator|(Value a, Value b) { return operation(Op::bit_or, a, b); }
inline Value operator^(Value a, Value b) { return operation(Op::bit_xor, a, b); }
inline Value less(Value a, Value b) { return operation(Op::less, a, b); }
inline Value less_equal(Value a, Value b) { return operation(Op::less_equal, a, b); }
inline Value equal(Value a, Value b) { return operation(Op::equal, a, b); }
inline Value not_equal(Value a, Value b) { return operation(Op::not_equal, a, b); }
inline Value abs(Value a) { return operation(Op::abs, a); }
inline Value is_infinite(Value a) { return equal(abs(a), a.like(HUGE_VAL)); }
inline Value is_nan(Value a) { return not_equal(a, a); }
inline Value is_false(Value a) { return a ^ a.like(1); }

}  // namespace headrace::ir
