#pragma once

// What the checks of both levels share: operands on the host, and the measure of an error.

#include "blas/layout.hpp"
#include "headrace/queue.hpp"
#include "reference/numbers.hpp"

namespace headrace::cli {

using Complex = std::complex<double>;
using reference::Sum;

/// A contiguous vector in the host's memory.
class HostValues {
 public:
  /// Reads a view of the CPU in place.
  explicit HostValues(View elements) : elements_{std::move(elements)} {}

  Complex operator[](Index position) const {
    switch (elements_.type()) {
      case Type::f32: return *reinterpret_cast<const float*>(at(position));
      case Type::f64: return *reinterpret_cast<const double*>(at(position));
      case Type::c32: return *reinterpret_cast<const std::complex<float>*>(at(position));
      case Type::c64: return *reinterpret_cast<const Complex*>(at(position));
      default: return Complex{reference::element_at(elements_.type(), at(position), 0)};
    }
  }

  void prefetch(Index position) const { __builtin_prefetch(at(position)); }

 private:
  const std::byte* at(Index position) const {
    return static_cast<const std::byte*>(elements_.memory().handle) + elements_.byte_offset() +
           position * element_bytes_;
  }

  View elements_;
  Index element_bytes_ = size_of(elements_.type());
};

/// Host memory for a download; a mapped file if the memory is too full.
Memory host_room(Index bytes);

/// A copy of a contiguous vector, in `room` if that is given.
HostValues download(Queue& queue, const View& source, const std::optional<Memory>& room = {});

/// A copy of each run, all in one room, since only together may they fill the memory.
std::vector<HostValues> download(Queue& queue, const View& source, const std::vector<Run>& runs);

/// About `sample` of `size` positions, the first and last among them, or all if `sample` is 0.
std::vector<Run> choose_runs(Index size, Index sample);

/// The distance from what is expected, as a share of its scale. Infinite if either is NaN.
double error_of(Type type, Complex result, const Sum& expected);

/// For storage that must keep its value, which is NaN unless it is given: 0 or infinite.
double change_of(Complex result, Complex old = NAN);

/// The largest of error_at(position, result) over the runs of an output, on all the cores.
double largest_error(Queue& queue, const View& output, const std::vector<Run>& runs,
                     const auto& error_at) {
  double largest = 0;
  for (const Run run : runs) {
    const HostValues results = download(queue, output.slice(run.first, run.count));
#pragma omp parallel for reduction(max : largest) if (run.count > 1 << 16)
    for (Index k = 0; k < run.count; ++k) {
      largest = std::max(largest, error_at(run.first + k, results[k]));
    }
  }
  return largest;
}

}  // namespace headrace::cli
