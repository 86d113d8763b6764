#pragma once

// Reads at places that are themselves a tensor's values. Each of these needs a Recording.

#include "array/recorder.hpp"

namespace headrace::array {

/// Places along one axis of a tensor: i64s that are all in range.
struct Places {
  int axis;
  Tensor values;
};

void require_integers(std::string_view operation, const Tensor& indices);

/// Checks indices of any integer type, or bools, of which a negative one counts from the end. One
/// that is out of range is reported, now or later, and is replaced by one that is not.
Places places_along(std::string_view operation, const Tensor& x, int axis, const Tensor& indices);

/// x at the places, which broadcast to `shape`. `axes` has for each axis of `shape` that of x which
/// moves with it, or -1.
Tensor gather(const Tensor& x, std::span<const Places> places, const Extents& shape,
              const Extents& axes);

/// The shape that the places broadcast to.
Extents common_shape(std::span<const Places> places);

/// x at places that broadcast together. Their axes replace the indexed ones, and start at `first`.
Tensor gather_broadcast(const Tensor& x, std::vector<Places> places, int first);

/// x at the indices of one axis, which are checked as by places_along.
Tensor gather_along(std::string_view operation, const Tensor& x, int axis, const Tensor& indices);

/// x at every combination of one place for each axis.
Tensor gather_grid(const Tensor& x, std::span<const Tensor> places);

}  // namespace headrace::array
