#include "operands.hpp"
#include "values.hpp"

namespace headrace::python {
namespace {

using linalg::Factors;
using linalg::MatrixNorm;

/// One of NumPy's orders.
MatrixNorm to_matrix_norm(nb::handle order) {
  using enum MatrixNorm;
  const auto is = [&](const auto& value) { return order.equal(nb::cast(value)); };
  if (order.is_none() || is("fro") || is("f")) return frobenius;
  if (is("nuc")) return nuclear;
  if (is(1)) return largest_column_sum;
  if (is(-1)) return smallest_column_sum;
  if (is(2)) return largest_singular_value;
  if (is(-2)) return smallest_singular_value;
  if (is(HUGE_VAL)) return largest_row_sum;
  if (is(-HUGE_VAL)) return smallest_row_sum;
  raise(PyExc_ValueError,
        "a matrix's norm has the order 'fro', 'nuc', 1, -1, 2, -2, inf or -inf, not {}",
        nb::repr(order).c_str());
}

Factors factors_of(bool is_complete) { return is_complete ? Factors::complete : Factors::reduced; }

std::pair<Tensor, Tensor> pair_of(const linalg::Eigenpairs& found) {
  return {found.eigenvalues, found.eigenvectors};
}

}  // namespace

void bind_linalg(nb::module_& module) {
  using Array = const Tensor&;
  module.def("linalg_cross", linalg::cross);
  module.def("linalg_outer", linalg::outer);
  module.def(
      "linalg_trace",
      [](Array x, Index offset, nb::handle dtype) {
        return linalg::trace(x, offset,
                             dtype.is_none() ? std::nullopt : std::optional{to_type(dtype)});
      },
      "x"_a, "offset"_a, "dtype"_a.none());
  module.def("matrix_power", linalg::matrix_power);
  module.def("multi_dot",
             [](const std::vector<Tensor>& factors) { return linalg::multi_dot(factors); });
  module.def(
      "vector_norm",
      [](Array x, nb::handle axis, bool keepdims, double order) {
        return linalg::vector_norm(
            x, {axis.is_none() ? std::nullopt : std::optional{to_extents(axis)}, keepdims, order});
      },
      "x"_a, "axis"_a.none(), "keepdims"_a, "order"_a);
  module.def(
      "matrix_norm",
      [](Array x, nb::handle order, bool keepdims) {
        return linalg::matrix_norm(x, to_matrix_norm(order), keepdims);
      },
      "x"_a, "order"_a.none(), "keepdims"_a);
  module.def("cond",
             [](Array x, nb::handle order) { return linalg::cond(x, to_matrix_norm(order)); });
  module.def("linalg_solve", linalg::solve);
  module.def("inv", linalg::inv);
  module.def("det", linalg::det);
  module.def("slogdet", [](Array x) {
    const auto [sign, logarithm] = linalg::slogdet(x);
    return std::pair{sign, logarithm};
  });
  module.def("cholesky",
             [](Array x, bool is_upper) { return linalg::cholesky(x, is_upper ? upper : lower); });
  module.def("qr", [](Array x, bool is_complete) {
    const auto [q, r] = linalg::qr(x, factors_of(is_complete));
    return std::pair{q, r};
  });
  module.def("qr_r", linalg::qr_r);
  module.def("svd", [](Array x, bool is_complete) {
    const auto [u, s, vh] = linalg::svd(x, factors_of(is_complete));
    return std::vector{u, s, vh};
  });
  module.def("svdvals", linalg::svdvals);
  module.def("eigh", [](Array x, bool is_upper) {
    return pair_of(linalg::eigh(x, is_upper ? upper : lower));
  });
  module.def("eigvalsh",
             [](Array x, bool is_upper) { return linalg::eigvalsh(x, is_upper ? upper : lower); });
  module.def("eig", [](Array x) { return pair_of(linalg::eig(x)); });
  module.def("eigvals", linalg::eigvals);
  module.def(
      "pinv",
      [](nb::handle x, nb::handle rtol) {
        if (rtol.is_none()) return linalg::pinv(to_tensor(x));
        Operands operands{std::array{x, rtol}};
        return linalg::pinv(operands.tensor(0), operands[1]);
      },
      "x"_a, "rtol"_a.none());
  module.def(
      "matrix_rank",
      [](nb::handle x, nb::handle limit, bool is_relative) {
        if (limit.is_none()) return linalg::matrix_rank(to_tensor(x));
        Operands operands{std::array{x, limit}};
        return is_relative ? linalg::matrix_rank(operands.tensor(0), operands[1])
                           : linalg::matrix_rank(operands.tensor(0), {}, operands[1]);
      },
      "x"_a, "limit"_a.none(), "is_relative"_a);
  module.def(
      "lstsq",
      [](Array a, Array b, std::optional<double> rtol) {
        const auto [x, residuals, rank, values] = linalg::lstsq(a, b, rtol);
        return std::pair{std::vector{x, residuals, values}, rank};
      },
      "a"_a, "b"_a, "rtol"_a.none());
}

}  // namespace headrace::python
