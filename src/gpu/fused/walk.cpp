#include "gpu/fused/walk.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "core/position.hpp"
#include "gpu/division.hpp"

namespace headrace::gpu {

using namespace detail;

const FusedRecipe& fused_recipe(std::vector<std::string_view> files,
                                std::vector<std::string> kernels,
                                std::vector<std::string_view> constants, std::string_view option) {
  files.insert(files.begin(),
               {"common/division.h", "common/words.h", "fused/schedules.h", "fused/operands.h"});
  if (!option.empty()) files.insert(files.begin(), option);
  constants.insert(constants.begin(),
                   {"RANK", "VECTOR", "ADJACENT", "REPEATED", "IN_PARTS", "SAME_STRIDES"});
  const Recipe by_value{std::move(files), std::move(kernels), std::move(constants)};
  Recipe in_memory = by_value;
  in_memory.files.insert(in_memory.files.begin(), "fused/operands_in_memory.h");
  return *new FusedRecipe{by_value, in_memory};
}

void Walk::add(const Axis& axis) {
  axes_[rank_] = &axis;
  extents_[rank_++] = axis.extent;
}

void Walk::add(const Space& space) {
  for (int k = 0; k < space.rank; ++k) add(space.axes[k]);
}

Index Walk::address_of(int k) const {
  return position_of(queue_.device().info(), bound_.starts[k].handle, bound_.starts[k].offset);
}

Index Walk::head_of(int k, int vector) const {
  return address_of(k) >> std::countr_zero(static_cast<std::uint64_t>(
                              size_of(bound_.program->operands[k].type))) &
         (vector - 1);
}

bool Walk::is_in_parts(int k) const {
  const Type type = bound_.program->operands[k].type;
  return is_complex(type) && (address_of(k) & (size_of(type) - 1)) != 0;
}

bool Walk::is_in_place() const {
  const ir::Program& program = *bound_.program;
  for (int k = program.inputs; k < operands_; ++k) {
    // A rehearsal's operands have no memory yet.
    const void* const handle = bound_.starts[k].handle;
    for (int input = 0; input < program.inputs && handle; ++input) {
      if (!program.operands[input].is_index && address_of(input) == address_of(k) &&
          (has_pointers(queue_.device().info()) || bound_.starts[input].handle == handle))
        return true;
    }
  }
  return false;
}

double Walk::bytes_of(int k) const {
  const auto [type, is_index] = bound_.program->operands[k];
  auto bytes = static_cast<double>(is_index ? 0 : size_of(type));
  for (int a = 0; a < rank_; ++a) {
    if (axis(a).strides[k] != 0) bytes *= static_cast<double>(axis(a).extent);
  }
  return bytes;
}

int Walk::line_of(int k) const {
  return static_cast<int>(128 / size_of(bound_.program->operands[k].type));
}

bool Walk::has_vectors(int k, int along, int vector, Head head) const {
  const auto [type, is_index] = bound_.program->operands[k];
  Index misalignment = address_of(k) - head.elements * size_of(type);
  for (int other = 0; other < rank_; ++other) {
    const auto& strides = axis(other).strides;
    if (other != along)
      misalignment |= (strides[k] - (head.leader ? strides[*head.leader] : 0)) * size_of(type);
  }
  return !is_index && axis(along).strides[k] == 1 &&
         (misalignment & (vector * size_of(type) - 1)) == 0;
}

int Walk::widest_vector(int first, int end) const {
  Index largest = 1;
  for (int k = first; k < end; ++k) {
    const auto [type, is_index] = bound_.program->operands[k];
    if (!is_index) largest = std::max(largest, size_of(type));
  }
  return static_cast<int>(16 / largest);
}

bool Walk::fits_32_bits() const {
  constexpr double limit = short_coordinate_limit;
  double points = 1;
  for (int a = 0; a < rank_; ++a) points *= static_cast<double>(std::max<Index>(axis(a).extent, 1));
  for (int k = 0; k < operands_ && points < limit; ++k) {
    const ir::Operand& operand = bound_.program->operands[k];
    double reach = operand.is_index && !operand.is_address()
                       ? std::abs(static_cast<double>(bound_.starts[k].offset))
                       : 0;
    // Kernels step a little past the end of an axis.
    for (int a = 0; a < rank_; ++a)
      reach += static_cast<double>(axis(a).extent + std::min<Index>(axis(a).extent, 32)) *
               std::abs(static_cast<double>(axis(a).strides[k]));
    if (reach >= limit) return false;
  }
  return points < limit;
}

bool Walk::fits_parameters() const {
  const int words =
      operands_ + std::max(bound_.program->scalars, 1) + rank_ * (3 + operands_) + attached_count_;
  return std::cmp_less_equal((words + operands_) * sizeof(Index) + other_parameter_bytes,
                             queue_.device().dialect().max_parameter_bytes);
}

std::span<Index> Walk::attach(int words) {
  attached_count_ = words;
  std::fill_n(attached_.begin(), words, 0);
  return std::span{attached_}.first(words);
}

const Kernels& Walk::kernels_with(const FusedRecipe& recipe, int along, int vector, Head head,
                                  std::span<const int> constants) {
  int adjacent = 0;
  int repeated = 0;
  int in_parts = 0;
  for (int k = 0; k < operands_; ++k) {
    if (vector > 1 && has_vectors(k, along, vector, head)) adjacent |= 1 << k;
    if (vector > 1 && k < bound_.program->inputs && axis(along).strides[k] == 0) repeated |= 1 << k;
    if (is_in_parts(k)) in_parts |= 1 << k;
  }
  // A stencil's many operands share their offsets. With few, that would only multiply the variants.
  // In a tile, each has a place of its own.
  int same_strides = 0;
  for (int k = 1; k < operands_ && rank_ > 1 && operands_ > 4 && attached_count_ == 0; ++k) {
    const auto is_same = [&](const Axis* each) { return each->strides[k] == each->strides[k - 1]; };
    if (std::ranges::all_of(std::span{axes_}.first(rank_), is_same)) same_strides |= 1 << k;
  }
  Variant variant{.recipe = fits_parameters() ? &recipe.by_value : &recipe.in_memory,
                  .access = {.short_coordinates = fits_32_bits(),
                             .policies = queue_.policies_for(
                                 std::span{bound_.policies}.first(operands_), tuned_)},
                  .constants = {rank_, vector, adjacent, repeated, in_parts, same_strides},
                  .expression = bound_.program->fingerprint};
  std::ranges::copy(constants, variant.constants.begin() + 6);
  return queue_.kernels(variant, bound_.program);
}

void Walk::launch_with(const std::shared_ptr<void>& kernel, const driver::Grid& grid,
                       std::initializer_list<driver::Argument> others) {
  std::array<Index,
             ir::max_operands + ir::max_scalars + max_axes * (3 + ir::max_operands) + max_attached>
      words;
  auto word = words.begin();
  for (int k = 0; k < operands_; ++k) *word++ = bound_.starts[k].offset;
  for (int k = 0; k < bound_.program->scalars; ++k) *word++ = static_cast<Index>(bound_.scalars[k]);
  if (bound_.program->scalars == 0) *word++ = 0;
  for (int a = 0; a < rank_; ++a) {
    // Tiles may count their axes in any order.
    const Divisor divisor =
        a + 1 < rank_ || attached_count_ > 0 ? divisor_for(extents_[a]) : Divisor{};
    *word++ = extents_[a];
    *word++ = divisor.multiplier;
    *word++ = divisor.shift;
    word = std::copy_n(axis(a).strides.begin(), operands_, word);
  }
  word = std::copy_n(attached_.begin(), attached_count_, word);

  std::array<driver::Argument, driver::max_arguments> arguments;
  arguments[0] = {words.data(), static_cast<std::size_t>(word - words.begin()) * sizeof(Index),
                  false, !fits_parameters()};
  auto argument = std::ranges::copy(others, arguments.begin() + 1).out;
  for (int k = 0; k < operands_; ++k) *argument++ = driver::Argument::of(bound_.starts[k].handle);
  queue_.launch_with(kernel, grid, {arguments.begin(), argument});
}

int words_read(const ir::Program& program, const Axis& along) {
  Index bytes = 0;
  const bool is_map = program.fields.empty();
  for (int k = 0; k < (is_map ? program.inputs : program.term_inputs); ++k) {
    if (!program.operands[k].is_index && along.strides[k] != 0)
      bytes += size_of(program.operands[k].type);
  }
  for (const ir::Instruction& each : (is_map ? program.finish : program.term).code)
    bytes += each.op == ir::Op::load ? size_of(each.type) : 0;
  return std::max(static_cast<int>(bytes / 4), 1);
}

int cost_of(ir::Op op) {
  using ir::Op;
  const bool is_function = (op >= Op::sqrt && op <= Op::erfc) ||
                           (op >= Op::pow && op <= Op::hypot) || op == Op::divide ||
                           op == Op::remainder;
  return is_function ? 20 : input_count(op) > 0 ? 1 : 0;
}

int cost_of(const ir::Routine& routine) {
  int cost = 0;
  for (const ir::Instruction& instruction : routine.code) cost += cost_of(instruction.op);
  return cost;
}

}  // namespace headrace::gpu
