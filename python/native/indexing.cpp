#include "indexing.hpp"

namespace headrace::python {
namespace {

/// `named` is the axis as the key counts it.
Index place_in(Index extent, int named, nb::handle key) {
  if (PyBool_Check(key.ptr()) || !PyIndex_Check(key.ptr()))
    raise(PyExc_IndexError, "an index must be an integer, a slice, None or ..., not {}",
          class_of(key));
  const Index index = PyNumber_AsSsize_t(key.ptr(), PyExc_IndexError);
  if (index == -1 && PyErr_Occurred()) throw nb::python_error{};
  if (index < -extent || index >= extent)
    raise(PyExc_IndexError, "index {} leaves axis {}, which has {} elements", index, named, extent);
  return index < 0 ? index + extent : index;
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
  int axis = 0;
  std::vector<int> new_axes;  // added last, when the dropped ones have made room
  for (const nb::handle item : keys) {
    if (item.is_none()) {
      new_axes.push_back(axis + static_cast<int>(new_axes.size()));
    } else if (item.is(nb::ellipsis{})) {
      axis += unnamed;
    } else if (nb::isinstance<nb::slice>(item)) {
      const auto [start, stop, step, count] =
          nb::borrow<nb::slice>(item).compute(part.shape()[axis]);
      part = part.slice(start, static_cast<Index>(count), step, axis++);
    } else {
      part = part.at(place_in(part.shape()[axis], axis + array.rank() - part.rank(), item), axis);
    }
  }
  for (const int added : new_axes) part = part.reshape(part.shape().with(added, 1));
  return part;
}

}  // namespace headrace::python
