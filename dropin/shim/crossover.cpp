#include "shim/crossover.hpp"

#include <algorithm>
#include <limits>

namespace headrace::dropin {
namespace {

// These two are sizes times the bytes of an element.
constexpr Index least_served = 64 << 10;
// Our threads compete for cores with those of the library behind, which spin when idle. Only a
// long call is sure to gain from threads.
constexpr Index least_threaded = 512 << 20;

constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

/// How many times as fast as OpenBLAS MKL is on bands, at most.
constexpr double mkl_band_speedup = 2.5;

struct Estimate {
  /// Our time on one thread over OpenBLAS's on one, at worst. 1 stands for no sure gain.
  double time_ratio = 1;
  bool openblas_uses_threads = true;
};

/// OpenBLAS calls a vector kernel for each column of a band, which costs most on short columns.
double band_product_ratio(Index column_bytes) {
  if (column_bytes <= 16) return 0.2;
  if (column_bytes <= 40) return 0.45;
  return column_bytes <= 136 ? 0.75 : 1;
}

/// For a call that is large enough. Only bands depend on their `diagonals`.
Estimate routine_estimate(const Routine& routine, Type type, Index diagonals) {
  const bool is_band = routine.storage == Storage::band;
  const bool is_symmetric = routine.structure == Structure::symmetric;
  const bool is_mirrored = is_symmetric || routine.structure == Structure::hermitian;
  if (routine.operation == Operation::solve) {
    return {is_band && diagonals <= 2 ? 0.85 : 1, false};  // tbsv
  }
  if (routine.is_update()) {
    const bool is_syr2 = is_symmetric && routine.storage == Storage::full && routine.has_y();
    return {is_syr2 ? 0.85 : 1};
  }
  if (is_band && is_mirrored) return {0.8, false};                      // sbmv, hbmv
  if (is_band) return {band_product_ratio(diagonals * size_of(type))};  // gbmv, tbmv
  if (!is_mirrored) return {};
  if (routine.storage == Storage::packed) return {0.8, !is_symmetric};  // spmv, hpmv
  return {type == Type::c64 ? 0.6 : 1};                                 // zhemv
}

Estimate routine_estimate(const VectorRoutine& routine) {
  const bool is_double_norm =
      routine.operation == VectorOperation::nrm2 && real_type(routine.type) == Type::f64;
  return {is_double_norm ? 0.6 : 1, false};
}

std::uint64_t crossover_for(const Estimate& best, Type type) {
  return best.time_ratio < 1 ? least_served / size_of(type) : never;
}

/// Both sides are taken to speed up in step with their threads.
int threads_for(const Estimate& estimate, double size, Type type, const Peer& peer, int most) {
  const double bytes = size * static_cast<double>(size_of(type));
  if (bytes < least_served || estimate.time_ratio >= 1) return 0;
  const int ours = bytes < least_threaded ? 1 : most;
  const int theirs = estimate.openblas_uses_threads || peer.is_mkl ? peer.threads : 1;
  return estimate.time_ratio * theirs < ours ? ours : 0;
}

}  // namespace

std::uint64_t crossover(const MatrixCall& call) {
  return crossover_for(routine_estimate(*call.routine, call.type, 1), call.type);
}

std::uint64_t crossover(const VectorCall& call) {
  return crossover_for(routine_estimate(*call.routine), call.routine->type);
}

int threads_to_serve(const MatrixCall& call, const Peer& peer, int most) {
  const Routine& routine = *call.routine;
  if (call.incx != 1 || (routine.has_y() && call.incy != 1)) return 0;
  const bool is_band = routine.storage == Storage::band;
  const Index order = std::min(call.rows(), call.n);
  const Index width = is_band ? call.a_runs().length : order;
  // Such a band is mostly corners, or mostly empty rows or columns, which OpenBLAS skips.
  if (width > order || std::max(call.rows(), call.n) / 2 > order) return 0;
  Estimate estimate = routine_estimate(routine, call.type, width);
  if (is_band && peer.is_mkl) estimate.time_ratio *= mkl_band_speedup;
  // A solve's threads would wait for each other at every block.
  if (routine.operation == Operation::solve) most = 1;
  const double size = static_cast<double>(order) * static_cast<double>(width);
  return threads_for(estimate, size, call.type, peer, most);
}

int threads_to_serve(const VectorCall& call, const Peer& peer, int most) {
  if (call.operands[0].increment != 1) return 0;
  const VectorRoutine& routine = *call.routine;
  return threads_for(routine_estimate(routine), static_cast<double>(call.n), routine.type, peer,
                     most);
}

}  // namespace headrace::dropin
