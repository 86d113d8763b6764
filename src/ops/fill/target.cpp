#include "ops/fill/target.hpp"

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "ops/operands.hpp"
#include "ops/space.hpp"

namespace headrace::ops {

using namespace detail;

void require_whole_elements(std::string_view operation, Type type) {
  if (is_4_bit(type)) {
    fail(Error::Kind::unsupported,
         "{}: type {} holds two numbers in an element; make i8 or u8, and convert it", operation,
         name_of(type));
  }
}

void require_input(std::string_view operation, std::string_view name, const Queue& queue,
                   const View& view) {
  require_strided_array(operation, name, view, queue.device(), false);
  require_supported(operation, queue.device(), view.type());
}

void require_output(std::string_view operation, std::string_view name, const Queue& queue,
                    const View& view) {
  require_strided_array(operation, name, view, queue.device(), true);
  require_supported(operation, queue.device(), view.type());
}

View part_view(const View& elements, int part) {
  const Type type = real_type(elements.type());
  Extents strides = elements.strides();
  for (int axis = 0; axis < strides.rank(); ++axis)
    strides[axis] = elements.shape()[axis] > 1 ? 2 * strides[axis] : 0;
  return {elements.memory(), type, elements.byte_offset() + part * size_of(type), elements.shape(),
          strides};
}

NumberedUnits numbered_units(const View& out, Index position) {
  const Index units_in_element = is_complex(out.type()) ? 2 : 1;
  NumberedUnits units{
      part_format(out.type()), address_of(out), {}, static_cast<u64>(position) * units_in_element};
  Space& space = units.space;
  const Extents numbers = contiguous_strides(out.shape());
  for (int axis = 0; axis < out.rank(); ++axis) {
    if (out.shape()[axis] == 1) continue;
    space.axes[space.rank++] = {
        out.shape()[axis],
        {out.strides()[axis] * units_in_element, numbers[axis] * units_in_element}};
  }
  space.axes[space.rank++] = {units_in_element, {1, 1}};
  // The index never runs down, so no start moves.
  std::array<Bound::Start, 2> starts{};
  simplify(space, std::array<ir::Operand, 2>{}, starts, INDEX);
  if (space.size() == 1) space.axes[0].strides = {1, 1};
  return units;
}

}  // namespace headrace::ops
