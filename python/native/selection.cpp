// Selection, scatter and counting. _selection.py gives them their public signatures.

#include "indexing.hpp"
#include "operands.hpp"

namespace headrace::python {
namespace {

Bounds bounds_named(std::string_view name) {
  constexpr std::array<std::string_view, 3> names{"raise", "wrap", "clip"};
  const auto* const found = std::ranges::find(names, name);
  if (found == names.end()) raise(PyExc_ValueError, "mode = {:?} is not raise, wrap or clip", name);
  return static_cast<Bounds>(found - names.begin());
}

Elementwise binary_function_named(std::string_view name) {
#define HEADRACE_IF_NAMED(function) \
  if (name == #function) return Elementwise::function;
  HEADRACE_BINARY_FUNCTIONS(HEADRACE_IF_NAMED)
#undef HEADRACE_IF_NAMED
  raise(PyExc_NotImplementedError, "{}.at: it has no kernel", name);
}

/// The target, and then values on its device.
Operands with_values(nb::handle target, nb::handle values) {
  return Operands{std::array{target, values}};
}

using Pair = std::pair<Tensor, Tensor>;

Pair as_pair(Histogram found) { return {std::move(found.counts), std::move(found.edges)}; }

}  // namespace

void bind_selection(nb::module_& module) {
  module.def("flatnonzero", flatnonzero);
  module.def("compress", compress, nb::arg(), nb::arg(), nb::arg().none());
  module.def("choose_among",
             [](const Tensor& which, const std::vector<Tensor>& choices, std::string_view mode) {
               return choose(which, choices, bounds_named(mode));
             });
  module.def(
      "elementwise_at",
      [](std::string_view name, nb::handle x, nb::handle key, nb::handle value) {
        const Operands operands = with_values(x, value);
        elementwise_at(binary_function_named(name), *operands[0].tensor(), to_keys(key),
                       operands[1]);
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("reduceat",
             [](std::string_view name, const Tensor& x, const Tensor& starts, int axis) {
               return reduceat(binary_function_named(name), x, starts, axis);
             });
  module.def("put",
             [](nb::handle x, const Tensor& indices, nb::handle values, std::string_view mode) {
               const nb::object given = to_assigned(nb::cast<const Tensor&>(x), values);
               const Operands operands = with_values(x, given);
               put(*operands[0].tensor(), indices, operands[1], bounds_named(mode));
             });
  module.def("put_along_axis",
             [](nb::handle x, const Tensor& indices, nb::handle values, int axis) {
               const nb::object given = to_assigned(nb::cast<const Tensor&>(x), values);
               const Operands operands = with_values(x, given);
               put_along_axis(*operands[0].tensor(), indices, operands[1], axis);
             });
  module.def("repeat_each",
             nb::overload_cast<const Tensor&, const Tensor&, std::optional<int>>(repeat), nb::arg(),
             nb::arg(), nb::arg().none());
  module.def("bincount", bincount, nb::arg(), nb::arg().none(), nb::arg());
  module.def(
      "histogram_of_equal_bins",
      [](const Tensor& x, Index bins, const std::optional<std::array<nb::handle, 2>>& range,
         const std::optional<Tensor>& weights, bool density) {
        Binning options{.weights = weights, .density = density};
        if (!range) return as_pair(histogram(x, bins, options));
        const Operands ends{*range, true};
        options.range = {ends[0], ends[1]};
        return as_pair(histogram(x, bins, options));
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
  module.def(
      "histogram",
      [](const Tensor& x, const Tensor& edges, const std::optional<Tensor>& weights, bool density) {
        return as_pair(histogram(x, edges, {.weights = weights, .density = density}));
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace headrace::python
