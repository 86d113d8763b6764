// NumPy's statistics and numerical formulas. _numerics.py gives them their public signatures.

#include "numerics.hpp"

#include "operands.hpp"
#include "values.hpp"

namespace headrace::python {

void bind_numerics(nb::module_& module) {
  const auto some = nb::arg();
  const auto any = nb::arg().none();
  for (const auto& [name, fold] : {std::pair{"nansum", &nansum},
                                   {"nanprod", &nanprod},
                                   {"nanmean", &nanmean},
                                   {"nanvar", &nanvar},
                                   {"nanstd", &nanstd},
                                   {"nanmin", &nanmin},
                                   {"nanmax", &nanmax},
                                   {"nanargmin", &nanargmin},
                                   {"nanargmax", &nanargmax},
                                   {"nanmedian", &nanmedian}}) {
    module.def(
        name,
        [fold](const Tensor& x, nb::handle axes, bool keepdims, nb::handle dtype, double ddof) {
          return fold(x, {folded_axes(x, axes), keepdims, optional_type(dtype), ddof});
        },
        "x"_a, "axis"_a.none(), "keepdims"_a, "dtype"_a = nb::none(), "ddof"_a = 0);
  }
  module.def(
      "nanquantile",
      [](const Tensor& x, double q, nb::handle axes, bool keepdims) {
        return nanquantile(x, q, {optional_axes(axes), keepdims});
      },
      some, some, any, some);
  module.def(
      "nan_to_num",
      [](const Tensor& x, double nan, std::optional<double> posinf, std::optional<double> neginf) {
        return nan_to_num(x, {nan, posinf, neginf});
      },
      some, some, any, any);
  module.def(
      "average",
      [](const Tensor& x, const Tensor& weights, nb::handle axes, bool keepdims) {
        const Average found = average(x, weights, {optional_axes(axes), keepdims});
        return std::pair{found.mean, found.weight};
      },
      some, some, any, some);
  module.def("cov", cov);
  module.def("corrcoef", corrcoef);
  module.def("gradient", gradient);
  module.def("trapezoid", [](const Tensor& y, nb::handle steps, int axis) {
    return trapezoid(y, Operands{std::array{steps}}[0], axis);
  });
  module.def("interp", interp, some, some, some, any, any);
  module.def("sinc", sinc);
  module.def("bits_as", bits_as);
  module.def("kron", kron);
  module.def("digitize", digitize);
  module.def("lexsort",
             [](const std::vector<Tensor>& keys, int axis) { return lexsort(keys, axis); });
  module.def("union1d", union1d);
  module.def("intersect1d", intersect1d);
  module.def("setdiff1d", setdiff1d);
}

}  // namespace headrace::python
