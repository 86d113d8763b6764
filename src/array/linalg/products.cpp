// The products of linalg, in terms of other functions of tensors.

#include <limits>

#include "array/checks.hpp"
#include "array/linalg/matrices.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"

namespace headrace {

using namespace array;

namespace {

/// The cheapest order in which to multiply a chain of matrices, by dynamic programming.
class Chain {
 public:
  explicit Chain(std::span<const Tensor> factors)
      : factors_{factors}, runs_(factors.size(), std::vector<Run>(factors.size())) {
    for (std::size_t last = 1; last < factors.size(); ++last) {
      for (std::size_t first = last; first-- > 0;) {
        Run& run = runs_[first][last];
        run.cost = std::numeric_limits<double>::infinity();
        for (std::size_t cut = first; cut < last; ++cut) {
          const double cost = runs_[first][cut].cost + runs_[cut + 1][last].cost +
                              rows(first) * columns(cut) * columns(last);
          if (cost < run.cost) run = {cost, cut};
        }
      }
    }
  }

  Tensor product(std::size_t first, std::size_t last) const {
    if (first == last) return factors_[first];
    const std::size_t cut = runs_[first][last].cut;
    const Tensor left = product(first, cut);
    return matmul(left, product(cut + 1, last));
  }

 private:
  struct Run {
    double cost = 0;
    std::size_t cut = 0;  // the last factor of its left half
  };

  double extent(std::size_t k, int axis) const {
    return static_cast<double>(factors_[k].shape()[axis]);
  }
  double rows(std::size_t k) const { return factors_[k].rank() == 1 && k == 0 ? 1 : extent(k, 0); }
  double columns(std::size_t k) const {
    return factors_[k].rank() == 2 ? extent(k, 1) : k == 0 ? extent(k, 0) : 1;
  }

  std::span<const Tensor> factors_;
  std::vector<std::vector<Run>> runs_;  // by their first and last factors
};

}  // namespace

Tensor linalg::cross(const Tensor& a, const Tensor& b, int axis) {
  const Tensor u = moveaxis(a, {axis_in("cross", axis, a.rank())}, {-1});
  const Tensor v = moveaxis(b, {axis_in("cross", axis, b.rank())}, {-1});
  if (u.shape()[u.rank() - 1] != 3 || v.shape()[v.rank() - 1] != 3) {
    detail::reject("cross", "shapes {} and {} must both have 3 elements along axis {}",
                   detail::to_string(a.shape()), detail::to_string(b.shape()), axis);
  }
  broadcast_shape("cross", u.shape(), v.shape());
  const auto component = [&](int j, int k) {
    const auto part = [](const Tensor& x, int index) { return x.slice(index, 1, 1, x.rank() - 1); };
    return part(u, j) * part(v, k) - part(u, k) * part(v, j);
  };
  // Choosing among the components takes one kernel, where stacking them would take three.
  const Tensor k = arange(0, 3, 1, {Type::i32, a.device()});
  Recording recording;
  Tensor result = where(k == 0, component(1, 2), where(k == 1, component(2, 0), component(0, 1)));
  return recording.finish(moveaxis(result, {-1}, {axis}));
}

Tensor linalg::outer(const Tensor& a, const Tensor& b) {
  if (a.rank() != 1 || b.rank() != 1) {
    detail::reject("outer", "it takes two vectors, not shapes {} and {}",
                   detail::to_string(a.shape()), detail::to_string(b.shape()));
  }
  return expand_dims(a, {1}) * b;
}

Tensor linalg::trace(const Tensor& x, Index offset, std::optional<Type> type) {
  matrix_shape("trace", x);
  return sum(diagonal(x, offset), {.axis = -1, .type = type});
}

Tensor linalg::matrix_power(const Tensor& x, Index power) {
  const Index n = square_shape("matrix_power", x).rows;
  if (power == 0) return copy(eye(n, n, 0, {x.type(), x.device()}).broadcast_to(x.shape()));
  if (power == 1) return copy(x);
  auto bits = static_cast<std::uint64_t>(power);
  if (power < 0) bits = -bits;
  Tensor squared = power < 0 ? inv(x) : x;
  for (; bits % 2 == 0; bits /= 2) squared = matmul(squared, squared);
  Tensor product = squared;
  while ((bits /= 2) != 0) {
    squared = matmul(squared, squared);
    if (bits % 2 != 0) product = matmul(product, squared);
  }
  return product;
}

Tensor linalg::multi_dot(std::span<const Tensor> factors) {
  if (factors.size() < 2) detail::reject("multi_dot", "it needs at least two arrays");
  for (std::size_t k = 0; k < factors.size(); ++k) {
    const bool is_end = k == 0 || k + 1 == factors.size();
    if (factors[k].rank() != 2 && !(is_end && factors[k].rank() == 1)) {
      throw LinAlgError{fmt::format("multi_dot: array {} has shape {}, which is not a matrix's", k,
                                    detail::to_string(factors[k].shape()))};
    }
  }
  return Chain{factors}.product(0, factors.size() - 1);
}

}  // namespace headrace
