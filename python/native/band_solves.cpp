#include "import.hpp"

namespace headrace::python {
namespace {

std::pair<Tensor, Tensor> with_status(const BandSolution& solution) {
  return {solution.x, solution.singular};
}

}  // namespace

void bind_band_solves(nb::module_& module) {
  using Array = const Tensor&;
  module.def("solve_tridiagonal", solve_tridiagonal);
  module.def("try_solve_tridiagonal",
             [](Array below, Array middle, Array above, Array b, int axis) {
               return with_status(try_solve_tridiagonal(below, middle, above, b, axis));
             });
  module.def("solve_banded", solve_banded, "a"_a, "b"_a, "axis"_a.none());
  module.def(
      "try_solve_banded",
      [](const Matrix& a, Array b, std::optional<int> axis) {
        return with_status(try_solve_banded(a, b, axis));
      },
      "a"_a, "b"_a, "axis"_a.none());
}

}  // namespace headrace::python
