#pragma once

// Reads at places that are themselves a tensor's values. Each of these needs a Recording.

#include "array/recorder.hpp"

namespace headrace::array {

/// Places along one axis of a tensor: i64s that are all in range.
struct Places {
  int axis;
  Tensor values;
};

/// Checks indices of any integer type, of which a negative one counts from the end. One that is out
/// of range is reported, and is replaced by one that is not.
Places places_along(std::string_view operation, const Tensor& x, int axis, const Tensor& indices);

/// x at the places, which broadcast to `shape`. `axes` has for each axis of `shape` that of x which
/// moves with it, or -1.
Tensor gather(const Tensor& x, std::span<const Places> places, const Extents& shape,
              const Extents& axes);

/// x at every combination of one place for each axis.
Tensor gather_grid(const Tensor& x, std::span<const Tensor> places);

/// The elements of `values` where a mask of its shape is true, last axis fastest. The host counts
/// them.
Tensor compact(const Tensor& mask, const Tensor& values);

/// For each element of a mask, the count of those that are true up to it and with it.
Tensor running_count(const Tensor& mask);

}  // namespace headrace::array
