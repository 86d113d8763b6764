#include "gpu/fused/assembler.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>

#include "gpu/fused/opcodes.hpp"
#include "ir/routine.hpp"

namespace headrace::gpu {
namespace {

using ir::Op;

constexpr int nameable_registers = 256;

/// The type that a register is computed in.
Type widened(Type type) {
  return is_floating(type) ? type : is_signed_integer(type) ? Type::i64 : Type::u64;
}

Type unsigned_like(Type type) {
  constexpr std::array types{Type::u8, Type::u16, Type::u32, Type::u64};
  return types.at(std::countr_zero(static_cast<unsigned>(size_of(type))));
}

/// Whether an integer result may lie outside the range of its inputs' type.
bool may_wrap(Op op) {
  return (op >= Op::negate && op <= Op::bit_not) || (op >= Op::add && op <= Op::divide) ||
         op == Op::shift_left;
}

/// The results that have a bit in `wanted`.
std::vector<int> chosen_results(const ir::Routine& routine, unsigned wanted) {
  std::vector<int> results;
  for (std::size_t k = 0; k < routine.results.size(); ++k) {
    if ((wanted >> k & 1) != 0) results.push_back(routine.results[k]);
  }
  return results;
}

/// Assembles one routine. Values from `nameable_registers` on are temporaries, which get their
/// registers last. The others are registers.
class RoutineAssembler {
 public:
  RoutineAssembler(const ir::Program& program, Assembly& assembly)
      : program_{program}, assembly_{assembly} {}

  /// Sets some fields of the thread's state, or with `is_earlier` of the earlier one.
  void start(unsigned fields, bool is_earlier) {
    set(fields, add(program_.identity, fields), is_earlier ? earlier_state() : own_state());
  }

  void fold_term(unsigned fields) {
    const std::vector<int> terms = add(program_.term, fields, own_state());
    set(fields, add(program_.combine, fields, own_state(), terms), own_state());
  }

  void fold_earlier_state(unsigned fields) {
    set(fields, add(program_.combine, fields, earlier_state(), own_state()), own_state());
  }

  void finish() {
    const std::vector<int> values = add(program_.finish, ~0U, own_state());
    auto value = values.begin();
    for (int k = program_.inputs; k < std::ssize(program_.operands); ++k) {
      const Type type = program_.operands[k].type;
      const Index bytes = size_of(real_type(type));
      for (Index offset = 0; offset < size_of(type); offset += bytes)
        stores_.push_back({k, *value++, bytes, offset});
    }
  }

  /// Allocates the registers, and writes the routine with this number.
  void write(int number) {
    const int reserved = 2 * static_cast<int>(program_.fields.size());
    std::vector<Index> last_use(next_value_, -1);
    for (Index k = 0; k < std::ssize(steps_); ++k)
      last_use[steps_[k].a] = last_use[steps_[k].b] = k;
    for (const Transfer& store : stores_) last_use[store.value] = std::ssize(steps_);

    std::vector<int> registers(next_value_);
    std::iota(registers.begin(), registers.end(), 0);
    std::vector<Index> busy_until;  // of each register after the reserved ones
    const auto allocate = [&](int value, Index now) {
      if (value < nameable_registers) return value;
      const auto free = std::ranges::find_if(busy_until, [&](Index end) { return end <= now; }) -
                        busy_until.begin();
      if (free == std::ssize(busy_until)) busy_until.emplace_back();
      busy_until[free] = last_use[value];
      return registers[value] = UNIFORM_REGISTERS + reserved + static_cast<int>(free);
    };

    std::vector<unsigned>& words = assembly_.words;
    const auto mark = [&](int part) {
      words[ROUTINE_WORDS * number + part] = static_cast<unsigned>(words.size());
    };
    mark(ROUTINE_LOADS);
    for (const auto& [operand, value, bytes, offset] : loads_)
      words.push_back(word_of(operand, allocate(value, -2), bytes, offset));
    mark(ROUTINE_INSTRUCTIONS);
    for (Index now = 0; const auto& [opcode, result, a, b] : steps_)
      words.push_back(word_of(opcode, allocate(result, now++), registers[a], registers[b]));
    mark(ROUTINE_STORES);
    for (const auto& [operand, value, bytes, offset] : stores_)
      words.push_back(word_of(operand, registers[value], bytes, offset));
    mark(ROUTINE_END);
    assembly_.registers =
        std::max(assembly_.registers, reserved + static_cast<int>(busy_until.size()));
  }

 private:
  struct Transfer {
    int operand;
    int value;
    Index bytes;
    Index offset;
  };

  struct Step {
    unsigned opcode;
    int result;
    int a;
    int b;
  };

  std::vector<int> state_at(int first) const {
    std::vector<int> registers(program_.fields.size());
    std::iota(registers.begin(), registers.end(), UNIFORM_REGISTERS + first);
    return registers;
  }

  std::vector<int> own_state() const { return state_at(0); }
  std::vector<int> earlier_state() const {
    return state_at(static_cast<int>(program_.fields.size()));
  }

  /// Adds the code for some results, on the fields of up to two states. Gives all the results: a
  /// complex one as two, and an unwanted one as -1.
  std::vector<int> add(const ir::Routine& routine, unsigned wanted, std::vector<int> fields = {},
                       const std::vector<int>& later = {}) {
    fields.insert(fields.end(), later.begin(), later.end());
    const std::vector<bool> is_needed = needed_for(routine, chosen_results(routine, wanted));
    std::vector<int> values;
    values.reserve(routine.code.size());
    for (const ir::Instruction& instruction : routine.code) {
      values.push_back(!is_needed[values.size()] || is_complex(instruction.type) ? -1
                       : instruction.op == Op::field ? fields[instruction.value]
                                                     : lowered(routine, instruction, values));
    }
    std::vector<int> results;
    for (const int result : routine.results) {
      const ir::Instruction& instruction = routine.code[result];
      if (is_complex(instruction.type)) {
        results.insert(results.end(),
                       {values[instruction.inputs[0]], values[instruction.inputs[1]]});
      } else {
        results.push_back(values[result]);
      }
    }
    return results;
  }

  void set(unsigned fields, std::vector<int> values, const std::vector<int>& state) {
    const bool is_alone = std::has_single_bit(fields);
    std::vector<int> chosen;
    for (int k = 0; k < std::ssize(values); ++k) {
      if ((fields >> k & 1) == 0) continue;
      chosen.push_back(k);
      // A field may get the old value of another.
      if (values[k] >= UNIFORM_REGISTERS && values[k] < nameable_registers)
        values[k] = copied(values[k]);
    }
    for (const int k : chosen) {
      if (!is_alone || !is_latest(values[k])) copied(values[k]);
      steps_.back().result = state[k];
    }
  }

  bool is_latest(int value) const { return !steps_.empty() && steps_.back().result == value; }

  int emitted(const Opcode& opcode, int a, int b) {
    assembly_.has_long_functions |= is_long_function(opcode);
    steps_.push_back({number_of(opcode), next_value_, a, b});
    return next_value_++;
  }

  int emitted(const Opcode& opcode, int a, int b, int third) {
    if (!is_latest(third)) copied(third);
    return emitted(opcode, a, b);
  }

  int copied(int value) { return emitted({Op::convert, Type::u64, Type::u64}, value, value); }

  /// An integer's low bits, as a register holds one of `type`.
  int wrapped(int value, Type type) {
    return size_of(type) == 8 ? value : emitted({Op::convert, Type::u64, type}, value, value);
  }

  /// Of a value that has been extended by zeros.
  int sign_extended(int value, Type type) {
    return is_signed_integer(type) ? wrapped(value, type) : value;
  }

  int loaded(ir::Bits number, Type type, Index offset) {
    const auto k = static_cast<int>(number);
    const ir::Operand& operand = program_.operands[k];
    if (operand.is_address()) return k;
    loads_.push_back({k, next_value_, operand.is_index ? 0 : size_of(type), offset});
    return sign_extended(next_value_++, type);
  }

  int uniform(Index number) const {
    // assemble() refuses a program with more.
    return static_cast<int>(
        std::min<Index>(std::ssize(program_.operands) + number, UNIFORM_REGISTERS - 1));
  }

  int constant(ir::Bits bits, Type type) {
    if (is_signed_integer(type)) {
      const ir::Bits sign = ir::Bits{1} << (8 * size_of(type) - 1);
      bits = (bits ^ sign) - sign;
    }
    std::vector<ir::Bits>& constants = assembly_.constants;
    const auto place = std::ranges::find(constants, bits) - constants.begin();
    if (place == std::ssize(constants)) constants.push_back(bits);
    return uniform(program_.scalars + place);
  }

  int conversion(int value, Type from, Type to) {
    if (is_floating(from) || is_floating(to) || to == Type::boolean)
      return emitted({Op::convert, widened(from), to}, value, value);
    return from == Type::boolean ? value : wrapped(value, to);
  }

  int lowered(const ir::Routine& routine, const ir::Instruction& instruction,
              std::span<const int> values) {
    const auto& [op, type, inputs, number] = instruction;
    const ir::Instruction& first = routine.code[inputs[0]];
    const auto input = [&](int k) {
      return values[instruction.inputs[std::min(k, input_count(instruction.op) - 1)]];
    };
    const Type from = widened(first.type);
    switch (op) {
      case Op::operand: return loaded(number, type, 0);
      case Op::real_part: return loaded(first.value, type, 0);
      case Op::imaginary_part: return loaded(first.value, type, size_of(type));
      case Op::scalar: return sign_extended(uniform(static_cast<Index>(number)), type);
      case Op::constant: return constant(number, type);
      case Op::reinterpret: return input(0);
      case Op::convert: return conversion(input(0), first.type, type);
      case Op::load:
        return sign_extended(emitted({op, from, unsigned_like(type)}, input(0), input(0)), type);
      case Op::fma: return emitted({op, type, type}, input(0), input(1), input(2));
      case Op::select: return emitted({op, Type::u64, Type::u64}, input(1), input(2), input(0));
      default: {
        const int result = emitted({op, from, is_comparison(op) ? type : from}, input(0), input(1));
        return !is_floating(from) && may_wrap(op) ? wrapped(result, type) : result;
      }
    }
  }

  const ir::Program& program_;
  Assembly& assembly_;
  std::vector<Transfer> loads_;
  std::vector<Step> steps_;
  std::vector<Transfer> stores_;
  int next_value_ = nameable_registers;
};

std::vector<Assembly::Pass> passes_of(const ir::Program& program, bool is_scan) {
  std::vector<Assembly::Pass> passes;
  for (std::size_t k = 0; k < program.fields.size(); ++k) {
    const auto [number, span] = program.passes.empty()
                                    ? ir::Pass{0, is_scan ? ir::Span::prefix : ir::Span::row}
                                    : program.passes[k];
    if (number >= std::ssize(passes)) passes.resize(number + 1);
    (span == ir::Span::prefix ? passes[number].of_prefix : passes[number].of_line) |= 1U << k;
  }
  std::erase_if(passes, [](const auto& pass) { return (pass.of_line | pass.of_prefix) == 0; });
  return passes;
}

}  // namespace

std::optional<Assembly> assemble(const ir::Program& program, bool is_scan) {
  if (std::ranges::count(program.passes, ir::Span::column, &ir::Pass::span) > 0)
    return std::nullopt;
  Assembly assembly;
  assembly.passes = passes_of(program, is_scan);
  assembly.words.resize(ROUTINE_WORDS *
                        (Assembly::finish_routine + 1 + 2 * assembly.passes.size()));
  RoutineAssembler identity{program, assembly};
  identity.start(~0U, false);
  // A routine that runs at each term begins by bringing the prefixes of earlier passes up to it.
  RoutineAssembler at_term{program, assembly};
  int number = Assembly::finish_routine;
  for (Assembly::Pass& pass : assembly.passes) {
    RoutineAssembler term = at_term;
    term.fold_term(pass.of_line | pass.of_prefix);
    term.write(pass.term_routine = ++number);
    RoutineAssembler combine{program, assembly};
    combine.fold_earlier_state(pass.of_line | pass.of_prefix);
    combine.write(pass.combine_routine = ++number);
    identity.start(pass.of_prefix, true);
    at_term.fold_term(pass.of_prefix);
  }
  identity.write(Assembly::identity_routine);
  at_term.finish();
  at_term.write(Assembly::finish_routine);
  const Index uniforms =
      std::ssize(program.operands) + program.scalars + std::ssize(assembly.constants);
  if (uniforms > UNIFORM_REGISTERS || UNIFORM_REGISTERS + assembly.registers > nameable_registers)
    return std::nullopt;
  return assembly;
}

}  // namespace headrace::gpu
