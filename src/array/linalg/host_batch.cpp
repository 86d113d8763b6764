#include "array/linalg/host_batch.hpp"

#include <omp.h>

#include <exception>
#include <numeric>

#include "core/fork.hpp"
#include "cpu/threads.hpp"

namespace headrace::array {
namespace {

/// LAPACK's own threads serve larger matrices.
constexpr Index most_elements_for_one_thread = 64 * 64;

/// OpenBLAS has buffers for a bounded number of callers.
constexpr Index most_callers = 16;

}  // namespace

Extents HostBatch::with_batch(const Extents& member_shape) const {
  Extents shape = shape_.batch;
  for (const Index extent : member_shape) shape = shape.with(shape.rank(), extent);
  return shape;
}

View HostBatch::on_host(const Tensor& x, Type type) const {
  const MatrixShape own = matrix_shape(operation_, x);
  return runtime::brought_to(x.look(), type, Device::open("cpu"))
      .broadcast_to(with_batch({own.rows, own.columns}));
}

Tensor HostBatch::on_device(const View& output) const {
  const Type type = is_complex(output.type()) ? result_type(type_, Type::c32) : real_type(type_);
  return narrowed(Tensor{runtime::brought_to(output, type, device_)}, type);
}

void HostBatch::for_each_run(const std::function<void(Index, Index)>& work) const {
  const Index members =
      std::reduce(shape_.batch.begin(), shape_.batch.end(), Index{1}, std::multiplies{});
  if (members == 0) return;
  const Index elements = rows() * columns();
  const Index available = cpu::available_threads();
  // After a fork, an OpenBLAS that uses OpenMP would wait for the parent's threads.
  if (available == 1 && detail::Forks::generation() > 0) omp_set_num_threads(1);
  const Index worthwhile = std::min({members * (elements + 64) / 4096, members, most_callers});
  const Index threads =
      elements > most_elements_for_one_thread ? 1 : std::clamp<Index>(worthwhile, 1, available);
  std::vector<std::exception_ptr> failures(static_cast<std::size_t>(threads));
  {
    const runtime::Blocking blocking;
    cpu::on_threads(static_cast<int>(threads), [&](int share) {
      // A LAPACK that uses OpenMP would start a team of its own on each of these threads.
      const int usual = omp_get_max_threads();
      if (threads > 1) omp_set_num_threads(1);
      try {
        work(members * share / threads, members * (share + 1) / threads);
      } catch (...) {
        failures[static_cast<std::size_t>(share)] = std::current_exception();
      }
      omp_set_num_threads(usual);
    });
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace headrace::array
