#include "call.hpp"
#include "gil.hpp"
#include "operands.hpp"
#include "values.hpp"

namespace headrace::python {

void bind_products(nb::module_& module) {
  module.def("vecdot", [](nb::handle a, nb::handle b, int axis) {
    Operands operands{std::array{a, b}};
    return vecdot(operands.tensor(0), operands.tensor(1), axis);
  });
  module.def("tensordot",
             [](nb::handle a, nb::handle b, nb::handle axes_of_a, nb::handle axes_of_b) {
               Operands operands{std::array{a, b}};
               return tensordot(operands.tensor(0), operands.tensor(1), to_extents(axes_of_a),
                                to_extents(axes_of_b));
             });
  module.def("einsum", [](std::string_view subscripts, const std::vector<Tensor>& operands) {
    return einsum(subscripts, operands);
  });
  module.def(
      "matmul",
      [](nb::handle a, nb::handle b, nb::handle out, const nb::kwargs& options) {
        if (!options.empty()) {
          options["out"] = out;
          return call_package("_host", "call_function", "matmul", nb::make_tuple(a, b), options);
        }
        Operands operands{std::array{a, b}};
        return result_in("matmul", out,
                         [&] { return matmul(operands.tensor(0), operands.tensor(1)); });
      },
      nb::arg(), nb::arg(), "out"_a = nb::none(), "options"_a,
      nb::sig("def matmul(x1: object, x2: object, /, out: object = None, **options: object) -> "
              "Array"),
      "The matrix product. Leading axes are a batch, and an array of one axis is a vector.\n\n"
      "With NumPy's other options, such as `dtype` and `axes`, it runs on the host.");
}

}  // namespace headrace::python
