// The output of hipblas-bench, for scripts that read it.

#include <fmt/core.h>

#include "blas/family.hpp"

namespace headrace::cli {
namespace {

// hipblas-bench's own counts of operations and bytes. Many are not what a call really does.

/// It counts gbmv's band as if it lay in a square with the side of x.
Index square_band(const Problem& problem) {
  MatrixLayout square = problem.a();
  square.rows = square.columns = problem.x().length;
  return square.stored_elements();
}

Index flops_per_element(const Problem& problem) {
  const bool complex = is_complex(problem.type);
  if (problem.routine->makes_rotation()) return 0;
  switch (problem.routine->level1) {
    case Level1::copy:
    case Level1::swap:
    case Level1::iamax:
    case Level1::iamin: return 1;
    case Level1::scal: return complex ? 6 : 1;
    case Level1::asum: return complex ? 4 : 2;
    case Level1::dotc: return complex ? 9 : 2;
    case Level1::rot:
    case Level1::rotm: return complex ? 12 : 6;
    default: return complex ? 8 : 2;
  }
}

Index member_flops(const Problem& problem) {
  const Routine& routine = *problem.routine;
  if (routine.is_level1()) return flops_per_element(problem) * problem.n;
  const bool complex = is_complex(problem.type);
  const Index factor = complex ? 4 : 1;
  const Index n = problem.n;
  const Index stored = problem.a().stored_elements();
  if (routine.is_triangular()) return factor * (2 * stored - n);
  if (routine.name == "gemv") return 2 * factor * stored + (complex ? 6 : 2) * problem.y().length;
  if (routine.name == "gbmv") {
    return 2 * factor * square_band(problem) + (complex ? 14 : 3) * problem.x().length;
  }
  if (routine.has_beta()) return 4 * factor * stored;
  if (routine.is_general()) return 2 * factor * stored + (routine.conjugates_y ? n : 0);
  if (routine.is_hermitian()) return routine.action == Action::rank1 ? 4 * n * n : 16 * stored;
  if (routine.action == Action::rank2) return 4 * factor * stored + (complex ? 12 : 2) * n;
  return 2 * factor * stored + (complex && routine.name == "spr" ? 6 : factor) * n;
}

Index member_bytes(const Problem& problem) {
  const Routine& routine = *problem.routine;
  if (routine.is_level1())
    return true_bytes(problem) / std::max<Index>(problem.batch_count, 1) *
           (routine.finds_place() ? 2 : 1);
  const Index element = size_of(problem.type);
  const Index n = problem.n;
  const Index stored = problem.a().stored_elements();
  if (routine.name == "hpmv") return element * stored + 3 * n;
  if (routine.name == "gbmv") return element * square_band(problem);
  Index vectors = n;
  if (routine.is_update()) vectors = problem.x().length + problem.y().length;
  if (routine.name == "gemv" || routine.name == "trmv" || routine.name == "hbmv") {
    vectors = 2 * problem.x().length;
  }
  if (routine.name == "hemv") vectors = 3 * n;
  if (routine.name == "tpmv") vectors = 0;
  return element * (stored + vectors);
}

std::string factor_text(std::complex<double> value, Type type) {
  return is_complex(type) ? fmt::format("'({:g}:{:g})'", value.real(), value.imag())
                          : fmt::format("{:g}", value.real());
}

using Columns = std::vector<std::pair<std::string_view, std::string>>;

Columns argument_columns(const Problem& problem) {
  const Routine& routine = *problem.routine;
  const bool is_strided = problem.batching == Batching::strided;
  Columns columns;
  const auto add = [&](bool present, std::string_view name, const auto& value) {
    if (present) columns.emplace_back(name, fmt::format("{}", value));
  };
  const auto add_matrix = [&] {
    if (routine.is_level1()) return;
    add(routine.has_lda(), "lda", problem.a().lda);
    add(is_strided, "stride_a", problem.a().stride);
  };
  add(routine.has_uplo(), "uplo", uplo_letter(problem));
  add(routine.has_transpose(), "transA", transpose_letter(problem));
  add(routine.is_triangular(), "diag", diag_letter(problem));
  add(routine.is_general() || routine.name == "tbmv", "M", problem.m);
  add(routine.name != "tbmv", "N", problem.n);
  add(routine.has_k(), "K", problem.k);
  add(routine.has_kl_and_ku(), "KL", problem.kl);
  add(routine.has_kl_and_ku(), "KU", problem.ku);
  add(routine.has_alpha(), "alpha",
      factor_text(problem.alpha,
                  routine.has_real_alpha() ? real_type(problem.type) : problem.type));
  if (!routine.is_update()) add_matrix();
  add(true, "incx", problem.incx);
  add(is_strided, "stride_x", problem.x().stride);
  add(routine.has_beta(), "beta", factor_text(problem.beta, problem.type));
  add(routine.has_y(), "incy", problem.incy);
  add(routine.has_y() && is_strided, "stride_y", problem.y().stride);
  if (routine.is_update()) add_matrix();
  add(problem.batching != Batching::none, "batch_count", problem.batch_count);
  return columns;
}

}  // namespace

std::string in_hipblas_format(const BenchOptions& options, Device device, const Problem& problem,
                              const Row& row) {
  std::string names;
  std::string values;
  const auto add = [&](std::string_view name, const auto& value) {
    names += fmt::format("{},", name);
    values += fmt::format("{},", value);
  };
  const auto add_measure = [&](std::string_view name, double value) {
    names += fmt::format("{},", name);
    values += fmt::format("{:g}, ", value);
  };
  if (options.parallel_devices > 0) add("device", device.info().id);
  if (options.log_function_name) add("function", function_name(problem));
  if (options.log_datatype) {
    for (const char* name : {"a_type", "b_type", "c_type", "d_type", "compute_type"}) {
      add(name, precision_name(problem.type));
    }
  } else {
    add("a_type", precision_name(problem.type));
  }
  for (const auto& [name, value] : argument_columns(problem)) add(name, value);
  add_measure("hipblas-Gflops",
              static_cast<double>(problem.batch_count * member_flops(problem)) / row.seconds / 1e9);
  add_measure("hipblas-GB/s",
              static_cast<double>(problem.batch_count * member_bytes(problem)) / row.seconds / 1e9);
  add_measure("hipblas-us", row.seconds * 1e6);
  if (row.check) {
    add_measure("norm_error_host_ptr", row.check->error);
    add_measure("norm_error_device_ptr", row.check->device_scalar_error);
  }
  for (const PeerTime& peer : row.peers) add_measure("peer-us", peer.seconds * 1e6);
  values.pop_back();
  return fmt::format("{}\n{}\n", names, values);
}

}  // namespace headrace::cli
