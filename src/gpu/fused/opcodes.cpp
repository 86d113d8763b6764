#include "gpu/fused/opcodes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/fail.hpp"
#include "gpu/fused/printer.hpp"
#include "ir/arithmetic.hpp"

namespace headrace::gpu {
namespace {

using ir::Op;

/// For each real type, these come first and take no jump.
constexpr std::array frequent_ops{Op::add, Op::subtract, Op::multiply};
constexpr std::array real_types{Type::f32, Type::f64};

std::vector<Opcode> list_opcodes() {
  std::vector<Opcode> list;
  const auto add = [&](Op op, Type from, Type to) {
    if (std::ranges::count(list, Opcode{op, from, to}) == 0) list.push_back({op, from, to});
  };
  for (const Type real : real_types) {
    for (const Op op : frequent_ops) add(op, real, real);
  }
  for (const Type type : {Type::f32, Type::f64, Type::i64, Type::u64}) {
    for (auto k = static_cast<int>(Op::negate); k <= static_cast<int>(Op::fma); ++k) {
      const auto op = static_cast<Op>(k);
      if (ir::with_arithmetic_type(type, [&]<class T>(T) { return ir::takes<T>(op); }))
        add(op, type, is_comparison(op) ? Type::boolean : type);
    }
    for (const Type to : {Type::f32, Type::f64, Type::boolean}) add(Op::convert, type, to);
  }
  for (const Type integer :
       {Type::i8, Type::i16, Type::i32, Type::i64, Type::u8, Type::u16, Type::u32, Type::u64}) {
    for (const Type from : {Type::f32, Type::f64, Type::u64}) add(Op::convert, from, integer);
    if (is_signed_integer(integer)) continue;
    add(Op::load, Type::u64, integer);
  }
  for (const Type narrow : {Type::f16, Type::bf16}) {
    add(Op::convert, narrow, Type::f32);
    add(Op::convert, Type::f32, narrow);
  }
  add(Op::select, Type::u64, Type::u64);
  return list;
}

const std::vector<Opcode>& all_opcodes() {
  static const std::vector<Opcode>& list = *new std::vector{list_opcodes()};
  return list;
}

std::string from_register(Type type, std::string_view name) {
  if (type == Type::f32) return fmt::format("as_float((unsigned){})", name);
  if (type == Type::f64) return fmt::format("as_double({})", name);
  return fmt::format("({}{})", type == Type::i64 ? "(i64)" : "", name);
}

std::string register_value(const Opcode& opcode) {
  const auto [op, from, to] = opcode;
  std::array inputs{from_register(from, "a"), from_register(from, "b"),
                    from_register(from, "previous")};
  // The third input is a condition, which the instruction before has often just computed.
  if (op == Op::select) std::ranges::rotate(inputs, inputs.begin() + 2);
  const std::string_view bits = to == Type::f32 ? "as_uint" : to == Type::f64 ? "as_ulong" : "";
  return fmt::format("(u64){}({})", bits, printed_operation(op, from, to, inputs));
}

}  // namespace

bool is_long_function(const Opcode& opcode) {
  const Op op = opcode.op;
  return (op > Op::sqrt && op <= Op::erfc) || (op >= Op::pow && op <= Op::hypot) ||
         (op == Op::remainder && is_floating(opcode.to));
}

unsigned number_of(const Opcode& opcode) {
  const auto found = std::ranges::find(all_opcodes(), opcode);
  if (found == all_opcodes().end()) {
    detail::fail(Error::Kind::unsupported, "the interpreter lacks operation {} from {} to {}",
                 static_cast<int>(opcode.op), name_of(opcode.from), name_of(opcode.to));
  }
  return static_cast<unsigned>(found - all_opcodes().begin());
}

std::string printed_opcodes(bool with_f64, bool with_long_functions) {
  const std::vector<Opcode>& opcodes = all_opcodes();
  const auto has = [&](std::size_t k) {
    return (with_f64 || (opcodes[k].from != Type::f64 && opcodes[k].to != Type::f64)) &&
           (with_long_functions || !is_long_function(opcodes[k]));
  };
  std::string text = "FUNCTION u64 operate(int opcode, u64 a, u64 b, u64 previous) {\n";
  std::size_t k = 0;
  for (; k < real_types.size() * frequent_ops.size(); k += frequent_ops.size()) {
    if (!has(k)) continue;
    text += fmt::format(R"(  if (opcode < {}) {{
    const u64 x = {}, y = {}, z = {};
    return opcode == {} ? x : opcode == {} ? y : z;
  }}
)",
                        k + 3, register_value(opcodes[k]), register_value(opcodes[k + 1]),
                        register_value(opcodes[k + 2]), k, k + 1);
  }
  // Mesa turns a switch into nested branches, and miscompiles those that are over 80 deep.
  constexpr std::size_t most_cases = 48;
  while (k < opcodes.size()) {
    const std::size_t end = std::min(k + most_cases, opcodes.size());
    text += fmt::format("  if (opcode < {}) {{\n    switch (opcode) {{\n", end);
    for (; k < end; ++k) {
      if (has(k)) text += fmt::format("      case {}: return {};\n", k, register_value(opcodes[k]));
    }
    text += "    }\n    return 0;\n  }\n";
  }
  return text + "  return 0;\n}\n";
}

}  // namespace headrace::gpu
