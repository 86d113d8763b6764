#include "gpu/fused/printer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "gpu/fused/kept_values.hpp"
#include "ir/folds.hpp"
#include "ir/routine.hpp"

namespace headrace::gpu {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Program;
using ir::Routine;

int words_in(Type type) { return static_cast<int>(std::max<Index>(size_of(type) / 4, 1)); }

std::string_view c_name(Type type) {
  return type == Type::boolean ? "boolean" : type == Type::f64 ? "double" : name_of(type);
}

std::string_view stored_name(Type type) { return c_name(type == Type::boolean ? Type::u8 : type); }

std::string from_words(Type type, const std::string& low, const std::string& high) {
  if (type == Type::f32) return fmt::format("as_float({})", low);
  if (size_of(type) < 8) return low;
  return fmt::format("{}({}, {})", type == Type::f64 ? "join_double" : "join_words", low, high);
}

std::string read_words(Type type, std::string_view array, int first) {
  return from_words(type, fmt::format("{}[{}]", array, first),
                    fmt::format("{}[{}]", array, first + 1));
}

std::string write_words(Type type, std::string_view array, int first, int value) {
  const auto word = [&](int k, std::string_view form) {
    return fmt::format("  {}[{}] = {};\n", array, first + k,
                       fmt::format(fmt::runtime(form), value));
  };
  if (type == Type::f64) return word(0, "low_word(v{})") + word(1, "high_word(v{})");
  if (type == Type::f32) return word(0, "as_uint(v{})");
  return word(0, "(unsigned)v{}") +
         (size_of(type) == 8 ? word(1, "(unsigned)((u64)v{} >> 32)") : "");
}

std::string conversion(Type from, Type to) {
  if (from == Type::f16 || from == Type::bf16)
    return from == Type::f16 ? "half_to_float({0})" : "bfloat_to_float({0})";
  if (to == Type::f16 || to == Type::bf16)
    return to == Type::f16 ? "float_to_half({0})" : "float_to_bfloat({0})";
  if (to == Type::boolean) return "{0} != 0";
  if (!is_floating(from) || is_floating(to)) return "{0}";
  const std::uint64_t high =
      ~std::uint64_t{0} >> (64 - 8 * size_of(to) + (is_signed_integer(to) ? 1 : 0));
  return fmt::format("saturated({0}, {1}, {{0}}, ({0}){2:#x}UL, ({0}){3:#x}UL)", c_name(to),
                     c_name(from), ~high, high);
}

/// How an operation is written, with {0}, {1} and {2} for its inputs.
std::string form_of(Op op, Type from, Type to) {
  constexpr std::array<std::string_view, 27> of_one_real{
      "sqrt",  "cbrt",  "exp",   "exp2", "expm1", "log",   "log2", "log10", "log1p",
      "sin",   "cos",   "tan",   "asin", "acos",  "atan",  "sinh", "cosh",  "tanh",
      "asinh", "acosh", "atanh", "erf",  "erfc",  "floor", "ceil", "trunc", "rint"};
  static_assert(of_one_real.size() ==
                static_cast<std::size_t>(Op::rint) - static_cast<std::size_t>(Op::sqrt) + 1);
  const auto either = [&](std::string_view name, std::string_view for_reals) {
    if (is_floating(from)) return std::string{for_reals};
    return fmt::format("integer_{}({}, {}, {})", name, c_name(from),
                       size_of(from) == 8 ? "u64" : "u32",
                       input_count(op) == 1 ? "{0}" : "{0}, {1}");
  };
  switch (op) {
    case Op::convert: return conversion(from, to);
    case Op::reinterpret:
      if (size_of(to) == 8) return to == Type::f64 ? "as_double({0})" : "as_ulong({0})";
      return to == Type::f32 ? "as_float({0})" : from == Type::f32 ? "as_uint({0})" : "{0}";
    case Op::negate: return either("negate", "-{0}");
    case Op::abs: return either("abs", "fabs({0})");
    case Op::add: return either("add", "{0} + {1}");
    case Op::subtract: return either("subtract", "{0} - {1}");
    case Op::multiply:
      return either("multiply", to == Type::f64 ? "rounded_double_product({0}, {1})"
                                                : "rounded_product({0}, {1})");
    case Op::divide: return either("divide", "{0} / {1}");
    case Op::remainder: return either("remainder", "fmod({0}, {1})");
    case Op::min: return either("min", "real_min({0}, {1})");
    case Op::max: return either("max", "real_max({0}, {1})");
    case Op::shift_left: return either("shift_left", "");
    case Op::shift_right: return either("shift_right", "");
    case Op::pow: return "pow({0}, {1})";
    case Op::atan2: return "atan2({0}, {1})";
    case Op::hypot: return "hypot({0}, {1})";
    case Op::copysign: return "copysign({0}, {1})";
    case Op::bit_not: return "~{0}";
    case Op::bit_and: return "{0} & {1}";
    case Op::bit_or: return "{0} | {1}";
    case Op::bit_xor: return "{0} ^ {1}";
    case Op::less: return "{0} < {1}";
    case Op::less_equal: return "{0} <= {1}";
    case Op::equal: return "{0} == {1}";
    case Op::not_equal: return "{0} != {1}";
    case Op::fma: return "fma({0}, {1}, {2})";
    case Op::select: return "{0} ? {1} : {2}";
    case Op::load: return fmt::format("*(GLOBAL const {}*)global_pointer({{0}})", stored_name(to));
    default:
      return fmt::format("{}({{0}})", of_one_real.at(static_cast<std::size_t>(op) -
                                                     static_cast<std::size_t>(Op::sqrt)));
  }
}

int first_word_of_field(const Program& program, std::size_t field) {
  int first = 0;
  for (std::size_t k = 0; k < field; ++k) first += words_in(program.fields[k]);
  return first;
}

std::string value_of(const Program& program, const Routine& routine,
                     const Instruction& instruction) {
  const auto& [op, type, inputs, value] = instruction;
  const auto operand = [&](ir::Bits k, int word) {
    return read_words(type, fmt::format("elements.words[{}]", k), word);
  };
  const Instruction& input = routine.code[inputs[0]];
  if (op == Op::convert && input.op == Op::convert && input.type == Type::bf16)
    return fmt::format("rounded_to_bfloat(v{})", input.inputs[0]);
  switch (op) {
    case Op::operand: return operand(value, 0);
    case Op::real_part: return operand(routine.code[inputs[0]].value, 0);
    case Op::imaginary_part: return operand(routine.code[inputs[0]].value, words_in(type));
    case Op::scalar: return read_words(type, "scalars.words", 2 * static_cast<int>(value));
    case Op::constant:
      return from_words(type, fmt::format("{:#x}U", value & 0xFFFFFFFF),
                        fmt::format("{:#x}U", value >> 32));
    case Op::field:
      return read_words(type, value < program.fields.size() ? "state.words" : "later.words",
                        first_word_of_field(program, value % program.fields.size()));
    default:
      return fmt::format(fmt::runtime(form_of(op, routine.code[inputs[0]].type, type)),
                         fmt::format("v{}", inputs[0]), fmt::format("v{}", inputs[1]),
                         fmt::format("v{}", inputs[2]));
  }
}

/// A complex value is never held whole: its parts come from an operand, or go to an output.
std::string statements(const Program& program, const Routine& routine, bool is_term = false,
                       std::span<const KeptValue> kept = {}) {
  const std::vector<bool> is_needed = needed_for(routine, routine.results);
  std::string text;
  for (int k = 0; k < std::ssize(routine.code); ++k) {
    const Instruction& instruction = routine.code[k];
    if (is_complex(instruction.type) || !is_needed[k]) continue;
    // The compiler is free to fuse a plain product with the sum that it goes into. Among a row
    // program's instructions, those of `term` keep their places.
    const bool is_plain = is_term && program.is_summand(k) &&
                          std::ranges::count(kept, k, &KeptValue::instruction) == 0;
    std::string value = is_plain
                            ? fmt::format("v{} * v{}", instruction.inputs[0], instruction.inputs[1])
                            : value_of(program, routine, instruction);
    const auto own = std::ranges::find(kept, k, &KeptValue::instruction);
    const std::string_view type = c_name(instruction.type);
    if (own != kept.end())
      value = fmt::format("(known >> {} & 1) != 0 ? ({}){} : ({})({})", own->word, type,
                          read_words(instruction.type, "kept->words", own->word), type, value);
    text += fmt::format("  const {0} v{1} = ({0})({2});\n", type, k, value);
    if (own != kept.end()) text += write_words(instruction.type, "kept->words", own->word, k);
  }
  return text;
}

/// Writes some results of a routine to those of `operands`, which has a bit for each.
std::string outputs(const Routine& routine, std::span<const int> results, unsigned operands,
                    std::string_view elements) {
  std::string text;
  for (const int result : results) {
    const Instruction& instruction = routine.code[result];
    const std::string words = fmt::format("{}words[{}]", elements, std::countr_zero(operands));
    operands &= operands - 1;
    const Type part = real_type(instruction.type);
    text += !is_complex(instruction.type)
                ? write_words(part, words, 0, result)
                : write_words(part, words, 0, instruction.inputs[0]) +
                      write_words(part, words, words_in(part), instruction.inputs[1]);
  }
  return text;
}

std::string state_function(const Program& program, const Routine& routine,
                           std::string_view signature, bool is_term = false,
                           std::span<const KeptValue> kept = {}) {
  std::string text = fmt::format("FUNCTION State {} {{\n{}  State result = {{{{0}}}};\n", signature,
                                 statements(program, routine, is_term, kept));
  const std::size_t fields = program.fields.size();
  for (std::size_t k = 0; k < fields; ++k) {
    text += write_words(program.fields[k], "result.words", first_word_of_field(program, k),
                        routine.results[k]);
  }
  text += outputs(routine, std::span{routine.results}.subspan(fields), program.term_outputs,
                  "outputs->");
  return text + "  return result;\n}\n";
}

std::string finish_function(const Program& program, const Routine& routine,
                            std::string_view signature, std::span<const KeptValue> kept = {}) {
  return fmt::format("FUNCTION Elements {} {{\n{}{}  return elements;\n}}\n", signature,
                     statements(program, routine, false, kept),
                     outputs(routine, routine.results, ~0U << program.inputs, "elements."));
}

std::string term_and_finish(const Program& program) {
  const ir::Runs runs = ir::runs_of(program);
  return state_function(program, runs.extend,
                        "extend_run(Scalars scalars, State state, State later)") +
         state_function(program, runs.close, "close_run(Scalars scalars, State state)") +
         state_function(program, program.term,
                        "term_and_outputs(Scalars scalars, Elements elements, Elements* outputs)",
                        true) +
         R"(FUNCTION State term(Scalars scalars, Elements elements) {
  return term_and_outputs(scalars, elements, &elements);
}
)" +
         finish_function(program, program.finish,
                         "finish(Scalars scalars, State state, Elements elements)");
}

/// Each function reads the words of `kept` that have a bit in `known`, and sets the others.
std::string row_functions(const Program& program) {
  const KeptValues kept = find_kept_values(program);
  std::vector<int> of_rows;
  std::string known;
  int per_element = 0;
  for (const KeptValue& value : kept.values) {
    const int words = ((1 << words_in(kept.code[value.instruction].type)) - 1) << value.word;
    known += fmt::format("(passes >= {} ? {} : 0) | ", value.passes, words);
    per_element |= value.is_per_element ? words : 0;
    if (!value.is_per_element) of_rows.push_back(value.instruction);
  }
  return fmt::format(
      R"(enum {{ KEPT_WORDS = {}, KEPT_PER_ELEMENT = {} }};
typedef struct {{ unsigned words[KEPT_WORDS]; }} Kept;
FUNCTION int kept_after(int passes) {{ return {}0; }}
FUNCTION void keep_row_values(Scalars scalars, State state, Kept* kept, int known) {{
{}}}
{}{}FUNCTION Elements finish(Scalars scalars, State state, Elements elements) {{
  Kept kept;
  return finish_with(scalars, state, elements, &kept, 0);
}}
)",
      std::max(kept.words, 1), per_element, known,
      statements(program, {kept.code, of_rows}, false, kept.values),
      state_function(program, {kept.code, kept.term_results},
                     "term(Scalars scalars, State state, Elements elements, Kept* kept, int known)",
                     true, kept.values),
      finish_function(
          program, {kept.code, kept.finish_results},
          "finish_with(Scalars scalars, State state, Elements elements, Kept* kept, int known)",
          kept.values));
}

std::string declarations(const Program& program) {
  std::vector<std::string> parameters;
  std::vector<std::string> memories;
  std::string sizes;
  int addresses = 0;
  for (const ir::Operand& operand : program.operands) {
    if (operand.is_address()) addresses |= 1 << memories.size();
    sizes += fmt::format("k == {} ? {} : ", memories.size(),
                         operand.is_index ? 0 : size_of(operand.type));
    memories.push_back(fmt::format("memory{}", memories.size()));
    parameters.push_back("GLOBAL char* " + memories.back());
  }
  return fmt::format(
      R"(enum {{ OPERANDS = {}, TERM_INPUTS = {}, INPUTS = {}, STATE_WORDS = {}, ADDRESSES = {} }};
enum {{ TERM_OUTPUTS = {} }};
#define MEMORY_PARAMETERS {}
#define MEMORIES {}
typedef struct {{ unsigned words[{}]; }} Scalars;
typedef struct {{ unsigned words[OPERANDS][4]; }} Elements;
typedef struct {{ unsigned words[STATE_WORDS]; }} State;
FUNCTION int bytes_of(int k) {{ return {}0; }}
)",
      memories.size(), program.term_inputs, program.inputs, state_words(program), addresses,
      program.term_outputs, fmt::join(parameters, ", "), fmt::join(memories, ", "),
      2 * std::max(program.scalars, 1), sizes);
}

/// Tells rows.cl when each word of the state is folded, and over what.
std::string passes(const Program& program) {
  std::string numbers;
  std::string spans;
  int count = 0;
  std::array<int, 3> with_span{};
  for (std::size_t k = 0; k < program.passes.size(); ++k) {
    const auto [number, span] = program.passes[k];
    const int end = first_word_of_field(program, k + 1);
    numbers += fmt::format("w < {} ? {} : ", end, number);
    spans += fmt::format("w < {} ? {} : ", end, static_cast<int>(span));
    count = std::max(count, number + 1);
    with_span[static_cast<std::size_t>(span)] |= 1 << number;
  }
  return fmt::format(
      R"(enum {{ PASSES = {}, ROW_PASSES = {}, PREFIX_PASSES = {}, COLUMN_PASSES = {} }};
FUNCTION int pass_of_word(int w) {{ return {}-1; }}
FUNCTION int span_of_word(int w) {{ return {}-1; }}
)",
      count, with_span[0], with_span[1], with_span[2], numbers, spans);
}

}  // namespace

int state_words(const Program& program) {
  return std::max(first_word_of_field(program, program.fields.size()), 1);
}

std::string printed_operation(Op op, Type from, Type to, const std::array<std::string, 3>& inputs) {
  return fmt::format(
      "({})({})", c_name(to),
      fmt::format(fmt::runtime(form_of(op, from, to)), inputs[0], inputs[1], inputs[2]));
}

std::string printed(const Program& program) {
  return "#line 1 \"expression\"\n" + declarations(program) +
         state_function(program, program.identity, "identity(Scalars scalars)") +
         state_function(program, program.combine,
                        "combine(Scalars scalars, State state, State later)") +
         (program.passes.empty() ? term_and_finish(program)
                                 : passes(program) + row_functions(program));
}

}  // namespace headrace::gpu
