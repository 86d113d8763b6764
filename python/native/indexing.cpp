#include "indexing.hpp"

#include <fmt/ranges.h>

#include <utility>

namespace headrace::python {
namespace {

View narrowed(const View& array, int axis, nb::handle key) {
  const Index extent = array.shape()[axis];
  if (nb::isinstance<nb::slice>(key)) {
    const auto [start, stop, step, count] = nb::borrow<nb::slice>(key).compute(extent);
    return array.slice(start, static_cast<Index>(count), step, axis);
  }
  if (PyBool_Check(key.ptr()) || !PyIndex_Check(key.ptr()))
    raise(PyExc_IndexError, "an index must be an integer, a slice, None or ..., not {}",
          class_of(key));
  const Index index = PyNumber_AsSsize_t(key.ptr(), PyExc_IndexError);
  if (index == -1 && PyErr_Occurred()) throw nb::python_error{};
  if (index < -extent || index >= extent)
    raise(PyExc_IndexError, "index {} leaves axis {}, which has {} elements", index, axis, extent);
  return array.slice(index < 0 ? index + extent : index, 1, 1, axis);
}

}  // namespace

View indexed(const View& array, nb::handle key) {
  const nb::tuple keys =
      nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  int ellipses = 0;
  int unnamed = array.rank();
  for (const nb::handle item : keys) {
    ellipses += item.is(nb::ellipsis{}) ? 1 : 0;
    unnamed -= item.is(nb::ellipsis{}) || item.is_none() ? 0 : 1;
  }
  if (ellipses > 1) raise(PyExc_IndexError, "an index may have only one ...");
  if (unnamed < 0) raise(PyExc_IndexError, "too many indices for {} axes", array.rank());

  View part = array;
  std::vector<Index> shape;
  std::vector<Index> strides;
  int axis = 0;
  const auto keep = [&](int count) {
    for (; count > 0; --count, ++axis) {
      shape.push_back(part.shape()[axis]);
      strides.push_back(part.strides()[axis]);
    }
  };
  for (const nb::handle item : keys) {
    if (item.is_none()) {
      shape.push_back(1);
      strides.push_back(0);
    } else if (item.is(nb::ellipsis{})) {
      keep(unnamed);
    } else {
      part = narrowed(part, axis, item);
      nb::isinstance<nb::slice>(item) ? keep(1) : static_cast<void>(++axis);
    }
  }
  keep(array.rank() - axis);
  return {part.memory(), part.type(), part.byte_offset(), Extents{shape}, Extents{strides}};
}

View reshaped(const View& array, Extents shape) {
  if (!array.is_contiguous())
    raise(PyExc_ValueError,
          "reshape: the array is not contiguous: copy it with asarray(x, copy=True)");
  const Extents given = shape;
  Index known = 1;
  bool fits = std::ranges::count(shape, -1) <= 1;
  for (const Index extent : shape)
    fits = fits && extent >= -1 && !__builtin_mul_overflow(known, std::abs(extent), &known);
  Extents strides = shape;
  Index size = 1;
  for (int axis = shape.rank() - 1; fits && axis >= 0; --axis) {
    if (shape[axis] == -1 && known > 0) shape[axis] = array.size() / known;
    strides[axis] = size;
    fits = shape[axis] >= 0 && !__builtin_mul_overflow(size, shape[axis], &size);
  }
  if (!fits || size != array.size())
    raise(PyExc_ValueError, "reshape: shape = [{}] does not hold {} elements",
          fmt::join(given, ", "), array.size());
  return {array.memory(), array.type(), array.byte_offset(), shape, strides};
}

View permuted(const View& array, const Extents& axes) {
  Extents shape = array.shape();
  Extents strides = array.strides();
  unsigned taken = 0;
  for (int k = 0; axes.rank() == array.rank() && k < axes.rank(); ++k) {
    const Index axis = axes[k] < 0 ? axes[k] + array.rank() : axes[k];
    if (axis < 0 || axis >= array.rank()) break;
    taken |= 1U << axis;
    shape[k] = array.shape()[static_cast<int>(axis)];
    strides[k] = array.strides()[static_cast<int>(axis)];
  }
  if (axes.rank() != array.rank() || taken != (1U << array.rank()) - 1)
    raise(PyExc_ValueError, "axes = [{}] is not an order of {} axes", fmt::join(axes, ", "),
          array.rank());
  return {array.memory(), array.type(), array.byte_offset(), shape, strides};
}

}  // namespace headrace::python
