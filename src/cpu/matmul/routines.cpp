#include "cpu/matmul/routines.hpp"

#include <array>
#include <complex>

#include "core/fork.hpp"
#include "core/host_blas.hpp"
#include "cpu/matmul/blocked_product.hpp"
#include "cpu/operands.hpp"

namespace headrace::cpu {
namespace {

/// CBLAS takes a real factor by value, and a complex one by its address.
template <class Number>
bool call_cblas(const char* name, const detail::Gemm& gemm) {
  constexpr bool is_real = std::is_floating_point_v<Number>;
  using Factor = std::conditional_t<is_real, Number, const Number*>;
  using Function = void(int, int, int, int, int, int, Factor, const Number*, int, const Number*,
                        int, Factor, Number*, int);
  static auto* const function = reinterpret_cast<Function*>(detail::find_host_blas(name));
  if (!function) return false;
  const auto factor = [](const Number& number) {
    if constexpr (is_real) {
      return number;
    } else {
      return &number;
    }
  };
  constexpr int column_major = 102;
  const auto form = [](const detail::Gemm::Matrix& matrix) {
    return matrix.is_transposed ? 112 : 111;
  };
  for (Index member = 0; member < gemm.count; ++member) {
    const auto first = [&](const detail::Gemm::Matrix& matrix) {
      return pointer_to<Number>(matrix.at, member);
    };
    function(column_major, form(gemm.a), form(gemm.b), gemm.m, gemm.n, gemm.k, factor(1),
             first(gemm.a), gemm.a.pitch, first(gemm.b), gemm.b.pitch, factor(0), first(gemm.c),
             gemm.c.pitch);
  }
  return true;
}

bool multiply_in_cblas(const detail::Gemm& gemm) {
  switch (gemm.type) {
    case Type::f32: return call_cblas<float>("cblas_sgemm", gemm);
    case Type::f64: return call_cblas<double>("cblas_dgemm", gemm);
    case Type::c32: return call_cblas<std::complex<float>>("cblas_cgemm", gemm);
    default: return call_cblas<std::complex<double>>("cblas_zgemm", gemm);
  }
}

/// In a forked child, an OpenBLAS that is built on OpenMP would wait for its lost team for ever.
bool blas_has_its_threads() {
  if (detail::Forks::generation() == 0) return true;
  constexpr int built_on_openmp = 2;
  auto* const threading =
      reinterpret_cast<int (*)()>(detail::find_host_blas("openblas_get_parallel"));
  return threading && threading() != built_on_openmp;
}

/// BLAS shares out one product at a time, so it would leave threads idle on a batch of smaller
/// ones.
bool is_for_blas(const detail::MatrixProduct& product) {
  const auto [rows, columns] = product.counts;
  const double products =
      static_cast<double>(rows * columns) * static_cast<double>(product.depth.extent);
  return std::min(rows, columns) > detail::max_thin_side &&
         (product.batch.size() < 8 || products > 1 << 25);
}

}  // namespace

void run_matrix_product(detail::QueueImpl& queue, fused::Executor& /*executor*/,
                        const detail::MatrixProduct& problem) {
  if (!is_for_blas(problem) || !blas_has_its_threads() || !run_as_gemms(problem, multiply_in_cblas))
    run_blocked_product(queue, problem);
}

}  // namespace headrace::cpu
