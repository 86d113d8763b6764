#pragma once

// A pass of a convolution as a product, for both back ends. kernels/convolution/indices.h says how.

#include "problems/address.hpp"
#include "problems/kernel_types.hpp"
#include "problems/window.hpp"

namespace headrace::detail::convolution {

#define FUNCTION inline
#include "kernels/convolution/indices.h"
#undef FUNCTION

struct Filters : FilterPlace {
  void* handle;
};

struct Product : WindowProduct {
  Type type;
  void* factor_handle;
  void* windows_handle;
  void* result_handle;
  void* bias_handle;  // or null
  CachePolicy result_policy;

  Phase phase(Index number) const {
    return number == 0 ? first_phase : phase_of(directions[0], directions[1], number);
  }
};

inline Index count_of(const Digits& digits) {
  return digits.extents[0] * digits.extents[1] * digits.extents[2];
}

/// Whether it is a convolution that has a single group, or several channels in each. An input
/// gradient must not have far more phases than pixels.
bool is_product(const Windowing& p);

/// For the weight gradient, as for the forward pass.
Filters filters_of(const Windowing& p);

/// `filters` stands for the weights, and may be a copy of them.
Product product_of(const Windowing& p, const Filters& filters);

/// Whether every offset, position and count is well within an int.
bool has_short_coordinates(const Product& product);

/// Whether neighbours in the factor's memory are terms, and not rows.
bool factor_runs_along_terms(const Product& product);

/// Whether neighbours in the windows' memory are terms, and not columns.
bool windows_run_along_terms(const Product& product);

/// Whether neighbours in the result's memory are rows, and not columns.
bool result_runs_down(const Product& product);

}  // namespace headrace::detail::convolution
