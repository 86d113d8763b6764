#include "gpu/fused/interpreter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <span>

#include "core/environment.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "gpu/division.hpp"
#include "gpu/fused/opcodes.hpp"
#include "gpu/queue.hpp"

namespace headrace::gpu {

using namespace detail;

/// As in kernels/fused/bytecode.h.
struct Interpreter::Lines {
  std::span<const Axis> along;
  const Space& across;
  bool is_scan = false;
};

namespace {

// Sizes are in steps. One is the time of an instruction, and a thread takes them one by one.
// bench/small_expressions.py measures what these bounds cost.
constexpr Index steps_of_transfer = 4;
constexpr Index steps_of_call = 2;
constexpr Index steps_of_launch = 16;

constexpr Index max_interpreted_points = 1 << 16;
constexpr Index max_steps_of_all_threads = 1 << 22;
/// A fold is interpreted however often it runs, so it must be short. This bounds the steps of
/// one thread, times the groups of one compute unit.
constexpr Index max_steps_of_fold = 512;
/// A map is compiled once it has taken about as long as that does.
constexpr Index steps_before_compiling = 1 << 20;

constexpr std::size_t max_known_programs = 4096;

std::span<const Axis> axes_of(const Space& space) {
  return std::span{space.axes}.first(space.rank);
}

/// Of the thread that has the most.
Index steps_of(const Bytecode& code) {
  Index steps = 0;
  for (int phase = code.phases; phase < code.uniforms; ++phase) {
    const unsigned word = code.words[phase];
    const unsigned* const parts = &code.words[std::size_t{ROUTINE_WORDS} * (word >> 8 & 255)];
    const Index instructions = parts[ROUTINE_STORES] - parts[ROUTINE_INSTRUCTIONS];
    const Index transfers = parts[ROUTINE_END] - parts[ROUTINE_LOADS] - instructions;
    steps += (steps_of_call + instructions + steps_of_transfer * transfers) *
             ((word & 255) == AT_EACH_TERM ? code.run_length : 1);
  }
  return steps;
}

Index points_in(std::span<const Axis> axes) {
  Index product = 1;
  for (const Axis& axis : axes) product *= axis.extent;
  return product;
}

/// A bit for each output that does not move along the axes.
int outputs_per_line(const ir::Program& program, std::span<const Axis> along) {
  int outputs = 0;
  for (int k = program.inputs; k < std::ssize(program.operands); ++k) {
    const auto moves = [&](const Axis& axis) { return axis.extent > 1 && axis.strides[k] != 0; };
    if (std::ranges::none_of(along, moves)) outputs |= 1 << k;
  }
  return outputs;
}

/// Counts the words that do not fit, too.
void add_word(Bytecode& code, unsigned word) {
  if (code.end < BYTECODE_WORDS) code.words[code.end] = word;
  ++code.end;
}

void write_phases(Bytecode& code, const Assembly& assembly, bool has_outputs_at_terms) {
  const auto add = [&](int kind, int routine, unsigned fields) {
    add_word(code, word_of(kind, routine, fields));
  };
  code.phases = code.end;
  if (code.fields > 0) add(IN_EVERY_LANE, Assembly::identity_routine, 0);
  unsigned prefixes = 0;
  for (const Assembly::Pass& pass : assembly.passes) {
    add(AT_EACH_TERM, pass.term_routine, prefixes);
    prefixes |= pass.of_prefix;
    if (code.lane_shift == 0) continue;
    for (int k = 0; k < code.lane_shift; ++k)
      add(FROM_EARLIER + k, pass.combine_routine, pass.of_line | pass.of_prefix);
    if (pass.of_prefix != 0) add(FROM_EARLIER, Assembly::empty_routine, pass.of_prefix);
    if (pass.of_line != 0 && (has_outputs_at_terms || &pass != &assembly.passes.back()))
      add(FROM_LAST_LANE, Assembly::empty_routine, pass.of_line);
  }
  if (has_outputs_at_terms) add(AT_EACH_TERM, Assembly::finish_routine, prefixes);
  if (code.per_line != 0) add(IN_LAST_LANE, Assembly::finish_routine, prefixes);
}

/// Gives false if `words` is too short.
bool write_words(Bytecode& code, const Assembly& assembly, const Bound& bound,
                 std::initializer_list<std::span<const Axis>> spaces) {
  const ir::Program& program = *bound.program;
  const auto operands = static_cast<int>(program.operands.size());
  if (assembly.words.size() > BYTECODE_WORDS) return false;
  std::ranges::copy(assembly.words, code.words);
  code.end = static_cast<int>(assembly.words.size());
  write_phases(code, assembly,
               std::popcount(static_cast<unsigned>(code.per_line)) < operands - program.inputs);

  const auto add_long = [&](auto number) {
    add_word(code, static_cast<unsigned>(number));
    add_word(code, static_cast<unsigned>(static_cast<ir::Bits>(number) >> 32));
  };
  code.uniforms = code.end;
  for (int k = 0; k < operands; ++k) add_long(bound.starts[k].offset);
  for (int k = 0; k < program.scalars; ++k) add_long(bound.scalars[k]);
  for (const ir::Bits constant : assembly.constants) add_long(constant);
  code.axes = code.end;
  code.axis_words = AXIS_STRIDES + 2 * operands;
  for (const auto axes : spaces) {
    for (const Axis& axis : axes) {
      const Divisor divisor = divisor_for(axis.extent);
      for (const Index number :
           {std::max<Index>(axis.extent, 1), divisor.multiplier, divisor.shift})
        add_word(code, static_cast<unsigned>(number));
      for (int k = 0; k < operands; ++k) {
        const auto [type, is_index] = program.operands[k];
        add_long(axis.strides[k] * (is_index ? 1 : size_of(type)));
      }
    }
  }
  return code.end <= BYTECODE_WORDS;
}

std::string interpreter_definitions(const Variant& variant) {
  std::vector<std::string> parameters;
  std::string memories;
  for (int k = 0; k < ir::max_operands; ++k) {
    parameters.push_back(fmt::format("GLOBAL char* memory{}", k));
    memories += fmt::format("(k == {0} ? (u64)memory{0} : 0) | ", k);
  }
  return fmt::format(
      "#line 1 \"opcodes\"\n#define MEMORY_PARAMETERS {}\n#define MEMORY_OF(k) ({}0)\n{}",
      fmt::join(parameters, ", "), memories,
      printed_opcodes(variant.constants[2] != 0, variant.constants[3] != 0));
}

const Recipe& interpreter_recipe(bool by_value) {
  static const std::array<Recipe, 2>& recipes = *[] {
    const Recipe recipe{{"common/division.h", "fused/bytecode.h", "fused/interpreter.cl"},
                        {"interpret"},
                        {"GROUP_SIZE", "REGISTER_CELLS", "HAS_F64", "HAS_LONG_FUNCTIONS"},
                        interpreter_definitions};
    auto* const both = new std::array{recipe, recipe};
    both->front().files.insert(both->front().files.begin(), "fused/operands_in_memory.h");
    return both;
  }();
  return recipes[by_value ? 1 : 0];
}

int register_cells_on(const GpuQueue& queue) {
  const Index bytes = std::min<Index>(queue.device().info().shared_memory_bytes, 32 << 10);
  // Some drivers keep a few bytes for themselves.
  return static_cast<int>(bytes / 8) - UNIFORM_REGISTERS - 32;
}

void launch_interpreter(GpuQueue& queue, const Bytecode& code, bool has_long_functions,
                        const Bound& bound, const driver::Grid& grid) {
  constexpr Index parameter_bytes = sizeof code + (1 + ir::max_operands) * sizeof(void*);
  static_assert(parameter_bytes <= driver::Dialect{}.max_parameter_bytes);
  const bool by_value = parameter_bytes <= queue.device().dialect().max_parameter_bytes;
  const bool has_f64 = std::ranges::count(queue.device().info().types, Type::f64) != 0;
  const Kernels& kernels =
      queue.kernels({.recipe = &interpreter_recipe(by_value),
                     .access = {.short_coordinates = true},
                     .constants = {grid.group_size, register_cells_on(queue), has_f64 ? 1 : 0,
                                   has_long_functions ? 1 : 0}});

  std::array<void*, ir::max_operands> memories{};
  std::array<driver::Argument, 1 + ir::max_operands> arguments;
  arguments[0] = {&code, sizeof code, false, !by_value};
  for (std::size_t k = 0; k < memories.size(); ++k) {
    if (k < bound.program->operands.size()) memories[k] = bound.starts[k].handle;
    arguments[1 + k] = driver::Argument::of(memories[k]);
  }
  queue.launch_with(kernels[0], grid, arguments);
}

}  // namespace

Interpreter::Interpreter(GpuQueue& queue) : queue_{queue}, scope_{scope_from_environment()} {}

Interpreter::Scope Interpreter::scope_from_environment() {
  const std::string value = environment_variable("HEADRACE_INTERPRET");
  if (value.empty() || value == "small") return Scope::small;
  if (value != "none" && value != "all")
    reject("HEADRACE_INTERPRET", "{:?} is not one of none, small and all", value);
  return value == "all" ? Scope::all : Scope::none;
}

bool Interpreter::run(const Mapping& mapping) { return run(mapping.bound, {{}, mapping.space}); }

bool Interpreter::run(const Reduction& reduction) {
  return reduction.bound.program->term_outputs == 0 &&
         run(reduction.bound, {axes_of(reduction.folded), reduction.kept});
}

bool Interpreter::run(const Scanning& scanning) {
  return !scanning.exclusive && run(scanning.bound, {{&scanning.along, 1}, scanning.lines, true});
}

bool Interpreter::run(const RowProgram& program) {
  return run(program.bound, {axes_of(program.along), program.rows});
}

Interpreter::Known& Interpreter::known(const ir::Program& program, bool is_scan) {
  const std::pair key{program.fingerprint, is_scan};
  if (const auto found = programs_.find(key); found != programs_.end()) return found->second;
  if (programs_.size() == max_known_programs) programs_.clear();
  return programs_[key] = {assemble(program, is_scan)};
}

bool Interpreter::run(const Bound& bound, const Lines& lines) {
  const ir::Program& program = *bound.program;
  const Index count = lines.across.size();
  const Index length = points_in(lines.along);
  const Index points = count * std::max<Index>(length, 1);
  if (scope_ == Scope::none || points > (scope_ == Scope::all ? 1 << 30 : max_interpreted_points))
    return false;
  // A cache policy is part of a compiled instruction.
  if (queue_.policies_for(std::span{bound.policies}.first(program.operands.size())) != Policies{})
    return false;
  auto& [assembly, steps_spent] = known(program, lines.is_scan);
  // Only a map has the same bits either way, so only its choice may depend on the past.
  const bool is_map = lines.along.empty();
  if (!assembly || (is_map && steps_spent > steps_before_compiling)) return false;

  const int group_size = group_size_on(queue_, 256);
  const Index width =
      power_of_two_below(std::min(group_size, register_cells_on(queue_) / assembly->registers));
  if (width == 0) return false;
  // Combining the threads' totals costs more than a few terms do.
  const Index lanes = length <= 4 ? 1 : std::min(power_of_two_above(length), width);
  Bytecode code{};
  code.lines = static_cast<int>(count);
  code.line_length = static_cast<int>(length);
  code.run_length = static_cast<int>(divide_up(length, lanes));
  code.lane_shift = static_cast<int>(log2_floor(lanes));
  code.width_shift = static_cast<int>(log2_floor(width));
  code.fields = static_cast<int>(program.fields.size());
  code.per_line = outputs_per_line(program, lines.along);
  if (!write_words(code, *assembly, bound, {lines.along, axes_of(lines.across)})) return false;
  const Index groups = divide_up(count * lanes, width);

  if (scope_ == Scope::small) {
    const Index steps = steps_of(code);
    if (steps * count * lanes > max_steps_of_all_threads) return false;
    const Index of_unit = steps * divide_up(groups, queue_.device().info().compute_units);
    if (!is_map && of_unit > max_steps_of_fold) return false;
    steps_spent += steps_of_launch + of_unit;
  }
  launch_interpreter(queue_, code, assembly->has_long_functions, bound, {groups, group_size, true});
  return true;
}

}  // namespace headrace::gpu
