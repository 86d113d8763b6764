#include "ops/fill/target.hpp"

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "ops/operands.hpp"
#include "ops/sharing.hpp"
#include "ops/space.hpp"

namespace headrace::ops {

using namespace detail;

void require_type(std::string_view operation, const Queue& queue, Type type) {
  const Device device = queue.device();
  if (!device.supports(type)) {
    fail(Error::Kind::unsupported, "{}: {} ({}) does not support type {}", operation,
         device.info().id, device.info().name, name_of(type));
  }
}

void require_whole_elements(std::string_view operation, Type type) {
  if (is_4_bit(type)) {
    fail(Error::Kind::unsupported,
         "{}: type {} holds two numbers in an element; make i8 or u8, and convert it", operation,
         name_of(type));
  }
}

void require_input(std::string_view operation, std::string_view name, const Queue& queue,
                   const View& view) {
  require_on_device(operation, name, view, queue.device());
  require_type(operation, queue, view.type());
  if (view.memory().indirect)
    fail(Error::Kind::unsupported, "{}: {} is a table of pointers", operation, name);
}

void require_output(std::string_view operation, std::string_view name, const Queue& queue,
                    const View& view) {
  require_input(operation, name, queue, view);
  require_writable(operation, name, view);
  if (may_repeat_elements(view)) {
    reject(operation, "{} is written, but shape {} with strides {} may repeat an element", name,
           to_string(view.shape()), to_string(view.strides()));
  }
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
  simplify(space, std::array<expr::Operand, 2>{}, starts, INDEX);
  if (space.size() == 1) space.axes[0].strides = {1, 1};
  return units;
}

}  // namespace headrace::ops
