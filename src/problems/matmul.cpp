#include "problems/matmul.hpp"

#include <algorithm>
#include <bit>
#include <climits>

#include "ir/routine.hpp"

namespace headrace::detail {
namespace {

/// Takes the first `extent` steps of a space's fastest axis out of it, as an axis of their own.
Axis take_axis(Space& space, Index extent, int operands) {
  Axis& fastest = space.axes[0];
  const Axis taken{extent, fastest.strides};
  fastest.extent /= extent;
  for (int k = 0; k < operands; ++k) fastest.strides[k] *= fastest.extent > 1 ? extent : 0;
  if (fastest.extent == 1 && space.rank > 1)
    std::shift_left(space.axes.begin(), space.axes.begin() + space.rank--, 1);
  return taken;
}

unsigned inputs_of(const ir::Routine& routine, int result) {
  const std::vector<bool> is_needed = needed_for(routine, {&routine.results[result], 1});
  unsigned inputs = 0;
  for (std::size_t k = 0; k < is_needed.size(); ++k) {
    if (is_needed[k] && routine.code[k].op == ir::Op::operand)
      inputs |= 1U << routine.code[k].value;
  }
  return inputs;
}

bool are_same_operand(const MatrixProduct& product, ir::Bits first, ir::Bits second) {
  const auto moves_alike = [&](const Axis& axis) {
    return axis.strides[first] == axis.strides[second];
  };
  const auto& starts = product.bound.starts;
  return starts[first].handle == starts[second].handle &&
         starts[first].offset == starts[second].offset && moves_alike(product.lines) &&
         moves_alike(product.depth) &&
         std::all_of(product.batch.axes.begin(), product.batch.axes.begin() + product.batch.rank,
                     moves_alike);
}

/// `twins` has, for each instruction, the latest that was found to equal it.
bool are_equal(const MatrixProduct& product, int first, int second, std::vector<int>& twins) {
  if (first == second || twins[first] == second) return true;
  const ir::Instruction& one = product.bound.program->finish.code[first];
  const ir::Instruction& other = product.bound.program->finish.code[second];
  if (one.op != other.op || one.type != other.type) return false;
  if (one.op == ir::Op::operand) return are_same_operand(product, one.value, other.value);
  if (one.value != other.value) return false;
  for (int k = 0; k < input_count(one.op); ++k) {
    if (!are_equal(product, one.inputs[k], other.inputs[k], twins)) return false;
  }
  twins[first] = second;
  return true;
}

}  // namespace

MatrixProduct::MatrixProduct(const Prologue& prologue, Index rows, Index columns,
                             std::array<bool, 2> plain, Address its_result)
    : bound{prologue.bound},
      type{bound.program->operands.back().type},
      counts{rows, columns},
      lines{std::max(rows, columns), {}},
      depth{prologue.along.axes[0]},
      batch{prologue.lines},
      inputs{inputs_of(bound.program->finish, 0), inputs_of(bound.program->finish, 1)},
      is_plain{plain},
      result{its_result} {
  const int operands = bound.program->inputs;
  for (const Index count : {columns, rows}) {
    const Axis own = take_axis(batch, count, operands);
    for (int k = 0; k < operands; ++k) lines.strides[k] += own.strides[k];
  }
  for (const int output : {operands, operands + 1}) {
    depth.strides[output] = 0;
    for (int axis = 0; axis < batch.rank; ++axis) batch.axes[axis].strides[output] = 0;
  }
}

bool MatrixProduct::is_symmetric() const {
  if (counts[0] != counts[1]) return false;
  const ir::Routine& finish = bound.program->finish;
  std::vector<int> twins(finish.code.size(), -1);
  return are_equal(*this, finish.results[0], finish.results[1], twins);
}

Index offset_of_member(const Space& batch, int operand, Index member) {
  Index offset = 0;
  for (int axis = 0; axis + 1 < batch.rank; member /= batch.axes[axis++].extent)
    offset += member % batch.axes[axis].extent * batch.axes[axis].strides[operand];
  return offset + member * batch.axes[batch.rank - 1].strides[operand];
}

bool suits_blas(Index extent, Index stride, Index other_extent, Index other_stride) {
  return ((stride == 1 && other_stride >= extent) ||
          (other_stride == 1 && stride >= other_extent)) &&
         std::max({extent, stride, other_extent, other_stride}) <= INT_MAX;
}

bool run_as_gemms(const MatrixProduct& product, const std::function<bool(const Gemm&)>& gemm) {
  if (!product.is_plain[0] || !product.is_plain[1] || !is_floating(product.type)) return false;
  const Index size = size_of(product.type);
  const auto [rows, columns] = product.counts;

  // A call has the members along the longest axis.
  const Space& batch = product.batch;
  const Axis& longest = *std::ranges::max_element(
      batch.axes.begin(), batch.axes.begin() + batch.rank, {}, &Axis::extent);
  Index step = 1;
  for (const Axis* axis = batch.axes.data(); axis != &longest; ++axis) step *= axis->extent;
  if (longest.extent > INT_MAX) return false;

  std::array<Gemm::Matrix, 2> sides{};
  for (int side = 0; side < 2; ++side) {
    const int k = std::countr_zero(product.inputs[side]);
    const Index across = product.lines.strides[k];
    const Index along = product.depth.strides[k];
    const auto [handle, offset] = product.bound.starts[k];
    // A complex array may be aligned only as its parts.
    if (!suits_blas(product.counts[side], across, product.depth.extent, along) ||
        longest.strides[k] < 0 || (std::bit_cast<Index>(handle) | offset) % size != 0)
      return false;
    sides[side] = {{handle, offset, longest.strides[k] * size},
                   static_cast<int>(std::max(across, along)),
                   (along == 1) == (side == 1)};
  }
  for (Index call = 0; call < batch.size() / longest.extent; ++call) {
    const Index member = call / step * step * longest.extent + call % step;
    const auto moved = [&](int side) {
      Gemm::Matrix matrix = sides[side];
      matrix.at.offset +=
          size * offset_of_member(batch, std::countr_zero(product.inputs[side]), member);
      return matrix;
    };
    const Index member_bytes = rows * columns * size;
    const Address result{product.result.handle, product.result.offset + member * member_bytes,
                         step * member_bytes};
    // In column-major order the result is transposed, so b comes first.
    if (!gemm({product.type,
               static_cast<int>(columns),
               static_cast<int>(rows),
               static_cast<int>(product.depth.extent),
               static_cast<int>(longest.extent),
               moved(1),
               moved(0),
               {result, static_cast<int>(columns), false}}))
      return false;
  }
  return true;
}

}  // namespace headrace::detail
