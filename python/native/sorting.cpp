// Sorts, order statistics, sets and searches. _sorting.py gives them their public signatures.

#include "operands.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

QuantileMethod method_named(std::string_view name) {
  // clang-format off
  constexpr std::array<std::string_view, 13> names{
      "linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf", "averaged_inverted_cdf",
      "closest_observation", "interpolated_inverted_cdf", "hazen", "weibull", "median_unbiased",
      "normal_unbiased"};
  // clang-format on
  const auto* const found = std::ranges::find(names, name);
  if (found == names.end())
    raise(PyExc_ValueError, "quantile: method = {:?} is not one of {}", name,
          fmt::join(names, ", "));
  return static_cast<QuantileMethod>(found - names.begin());
}

}  // namespace

void bind_sorting(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("sort", [](const Tensor& x, int axis, bool descending, bool stable) {
    return sort(x, {axis, descending, stable});
  });
  module.def("argsort", [](const Tensor& x, int axis, bool descending) {
    return argsort(x, {axis, descending});
  });
  module.def("top_k", [](const Tensor& x, Index k, int axis, bool largest) {
    const Sorted top = top_k(x, k, {axis, largest});
    return std::vector{top.values, top.indices};
  });
  module.def("partition", partition);
  module.def("argpartition", argpartition);
  module.def(
      "median",
      [](const Tensor& x, nb::handle axes, bool keepdims) {
        return median(x, {optional_axes(axes), keepdims});
      },
      nb::arg(), any, nb::arg());
  module.def(
      "quantile",
      [](const Tensor& x, nb::handle q, nb::handle axes, bool keepdims, std::string_view method) {
        const QuantileOptions options{optional_axes(axes), keepdims, method_named(method)};
        return nb::isinstance<nb::list>(q) ? quantile(x, nb::cast<std::vector<double>>(q), options)
                                           : quantile(x, nb::cast<double>(q), options);
      },
      nb::arg(), nb::arg(), any, nb::arg(), nb::arg());
  module.def(
      "unique", [](const Tensor& x, bool indices, bool inverse, bool counts, bool equal_nan) {
        const Unique found = unique(x, {indices, inverse, counts, equal_nan});
        std::vector results{found.values};
        for (const std::optional<Tensor>& other : {found.indices, found.inverse, found.counts}) {
          if (other) results.push_back(*other);
        }
        return results;
      });
  module.def(
      "searchsorted",
      [](nb::handle sorted, nb::handle values, bool is_right, nb::handle sorter) {
        const std::array given{sorted, values, sorter};
        Operands operands{std::span{given}.first(sorter.is_none() ? 2 : 3)};
        return searchsorted(operands.tensor(0), operands[1], is_right ? Side::right : Side::left,
                            sorter.is_none() ? std::nullopt : std::optional{operands.tensor(2)});
      },
      nb::arg(), nb::arg(), nb::arg(), any);
  module.def("isin", [](nb::handle elements, nb::handle set) {
    const Operands operands{std::array{elements, set}};
    return isin(operands[0], operands[1]);
  });
}

}  // namespace headrace::python
