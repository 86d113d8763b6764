#include "gpu/fused/interpreter.hpp"

#include <fmt/format.h>

#include <algorithm>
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

Index steps_of(const BytecodeRoutine& routine) {
  const Index instructions = routine.stores - routine.instructions;
  return steps_of_call + instructions +
         steps_of_transfer * (routine.end - routine.loads - instructions);
}

/// Of the thread that has the most.
Index steps_of(const Bytecode& code) {
  const Index finish = steps_of(code.routines[FINISH_ROUTINE]);
  if (code.fields == 0) return finish;
  const Index term = steps_of(code.routines[TERM_ROUTINE]);
  return code.run_length * term + code.lane_shift * steps_of(code.routines[COMBINE_ROUTINE]) +
         (code.is_scan != 0 ? code.run_length * (term + finish) : finish);
}

Index points_in(std::span<const Axis> axes) {
  Index product = 1;
  for (const Axis& axis : axes) product *= axis.extent;
  return product;
}

/// Fills `words`, unless they are too few.
bool write_words(Bytecode& code, const Assembly& assembly, const Bound& bound,
                 std::initializer_list<std::span<const Axis>> spaces) {
  const ir::Program& program = *bound.program;
  const auto operands = static_cast<int>(program.operands.size());
  code.uniforms = static_cast<int>(assembly.words.size());
  code.axes = code.uniforms +
              2 * (operands + program.scalars + static_cast<int>(assembly.constants.size()));
  code.axis_words = AXIS_STRIDES + 2 * operands;
  code.end = code.axes;
  for (const auto axes : spaces) code.end += code.axis_words * static_cast<int>(axes.size());
  if (code.end > BYTECODE_WORDS) return false;

  unsigned* word = std::ranges::copy(assembly.words, code.words).out;
  const auto add_long = [&](auto number) {
    *word++ = static_cast<unsigned>(number);
    *word++ = static_cast<unsigned>(static_cast<ir::Bits>(number) >> 32);
  };
  for (int k = 0; k < operands; ++k) add_long(bound.starts[k].offset);
  for (int k = 0; k < program.scalars; ++k) add_long(bound.scalars[k]);
  for (const ir::Bits constant : assembly.constants) add_long(constant);
  for (const auto axes : spaces) {
    for (const Axis& axis : axes) {
      const Divisor divisor = divisor_for(axis.extent);
      for (const Index number :
           {std::max<Index>(axis.extent, 1), divisor.multiplier, divisor.shift})
        *word++ = static_cast<unsigned>(number);
      for (int k = 0; k < operands; ++k) {
        const auto [type, is_index] = program.operands[k];
        add_long(axis.strides[k] * (is_index ? 1 : size_of(type)));
      }
    }
  }
  return true;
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
  return run(reduction.bound,
             {std::span{reduction.folded.axes}.first(reduction.folded.rank), reduction.kept});
}

bool Interpreter::run(const Scanning& scanning) {
  return !scanning.exclusive && run(scanning.bound, {{&scanning.along, 1}, scanning.lines, true});
}

Interpreter::Known& Interpreter::known(const ir::Program& program) {
  if (const auto found = programs_.find(program.fingerprint); found != programs_.end())
    return found->second;
  if (programs_.size() == max_known_programs) programs_.clear();
  return programs_[program.fingerprint] = {assemble(program)};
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
  auto& [assembly, steps_spent] = known(program);
  if (!assembly) return false;

  const int group_size = group_size_on(queue_, 256);
  const Index width =
      power_of_two_below(std::min(group_size, register_cells_on(queue_) / assembly->registers));
  if (width == 0) return false;
  // A pass over the threads' totals costs more than a few terms do.
  const Index lanes = length <= 4 ? 1 : std::min(power_of_two_above(length), width);
  Bytecode code{};
  code.lines = static_cast<int>(count);
  code.line_length = static_cast<int>(length);
  code.run_length = static_cast<int>(divide_up(length, lanes));
  code.lane_shift = static_cast<int>(log2_floor(lanes));
  code.width_shift = static_cast<int>(log2_floor(width));
  code.fields = static_cast<int>(program.fields.size());
  code.is_scan = lines.is_scan ? 1 : 0;
  std::ranges::copy(assembly->routines, code.routines);
  const Index groups = divide_up(count * lanes, width);

  if (scope_ == Scope::small) {
    const Index steps = steps_of(code);
    if (steps * count * lanes > max_steps_of_all_threads) return false;
    const Index of_unit = steps * divide_up(groups, queue_.device().info().compute_units);
    // Only a map has the same bits either way, so only its choice may depend on the past.
    if (lines.along.empty() ? steps_spent > steps_before_compiling : of_unit > max_steps_of_fold)
      return false;
    steps_spent += steps_of_launch + of_unit;
  }
  if (!write_words(code, *assembly, bound,
                   {lines.along, std::span{lines.across.axes}.first(lines.across.rank)}))
    return false;
  launch_interpreter(queue_, code, assembly->has_long_functions, bound, {groups, group_size, true});
  return true;
}

}  // namespace headrace::gpu
