#include "ops/fill/band.hpp"

#include <algorithm>

#include "core/position.hpp"
#include "ops/fill/target.hpp"
#include "ops/space.hpp"
#include "problems/backend.hpp"

namespace headrace::ops {

using namespace detail;

namespace {

void fill_units(Queue& queue, const View& out, Band band, const Source& source,
                const Chunk& value) {
  const int rank = out.rank();
  const Index rows = rank < 2 ? 1 : out.shape()[rank - 2];
  const Index columns = rank < 2 ? 1 : out.shape()[rank - 1];
  BandFill fill{};
  fill.unit_bytes = size_of(out.type());
  fill.is_cut = band.lowest > 1 - rows || band.highest < columns - 1;
  band = {std::clamp(band.lowest, -rows, columns), std::clamp(band.highest, -rows, columns)};
  fill.space.rank = rank;
  for (int axis = 0; axis < rank; ++axis) {
    const Index index_step = !fill.is_cut || axis < rank - 2 ? 0 : axis == rank - 2 ? -1 : 1;
    fill.space.axes[axis] = {
        out.shape()[axis],
        {out.strides()[axis], index_step, source.address.handle ? source.strides[axis] : 0}};
  }
  const std::array<ir::Operand, FILL_OPERANDS> operands{
      {{out.type()}, {Type::i64, true}, {out.type()}}};
  std::array<Bound::Start, FILL_OPERANDS> starts{{{out.memory().handle, out.byte_offset()},
                                                  {},
                                                  {source.address.handle, source.address.offset}}};
  simplify(fill.space, operands, starts, TARGET);
  fill.target = address_of(out);
  fill.target.offset = starts[TARGET].offset;
  fill.source = source.address;
  fill.source.offset = starts[SOURCE].offset;
  fill.first_index = starts[INDEX].offset;
  if (fill.space.axes[0].strides[INDEX] < 0) {
    for (int a = 0; a < fill.space.rank; ++a) fill.space.axes[a].strides[INDEX] *= -1;
    fill.first_index = -fill.first_index;
    band = {-band.highest, -band.lowest};
  }
  fill.terms = {band.lowest, band.highest, {value[0], value[1], value[2], value[3]}};
  queue.impl().run(fill);
}

}  // namespace

void fill_band(Queue& queue, const View& out, Band band, const Source& source, const Chunk& value) {
  if (out.size() == 0) return;
  const auto position = [&](Address address) {
    return position_of(queue.device().info(), address.handle, address.offset);
  };
  const Index size = size_of(out.type());
  if (((position(address_of(out)) | position(source.address)) & (size - 1)) == 0) {
    return fill_units(queue, out, band, source, value);
  }
  // Complex elements that are aligned only as their parts.
  for (const int part : {0, 1}) {
    Source parts = source;
    parts.address.offset += part * size / 2;
    for (int axis = 0; axis < parts.strides.rank(); ++axis)
      parts.strides[axis] = out.shape()[axis] > 1 ? 2 * parts.strides[axis] : 0;
    Chunk part_value;
    for (Index w = 0; w < 4; ++w) part_value[w] = value[part * size / 8 + w % (size / 8)];
    fill_units(queue, part_view(out, part), band, parts, part_value);
  }
}

}  // namespace headrace::ops
