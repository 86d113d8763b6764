#pragma once

#include <vector>

#include "bench/data.hpp"
#include "headrace/scalar.hpp"

namespace headrace::cli {

/// A BLAS vector: `storage` begins at its lowest address, whatever the increment's sign.
struct StridedVector {
  View storage;
  View elements;
  Index increment;
};

/// A problem's operands on a device.
class Workload {
 public:
  Workload(Queue& queue, const Problem& problem);

  /// The size of each allocation that the constructor makes.
  static std::vector<Index> allocation_bytes(const Problem& problem);

  void run(Queue& queue) const;
  void run_with_device_scalars(Queue& queue) const;

  /// Puts back what the output held before any run.
  void reset_output(Queue& queue) const;
  std::vector<Number> output(Queue& queue) const;

  const Problem& problem() const { return problem_; }
  const View& a() const { return a_; }
  const StridedVector& x() const { return x_; }
  const StridedVector& y() const { return y_; }

 private:
  void run(Queue& queue, const Scalar& alpha, const Scalar& beta) const;

  Problem problem_;
  View a_;
  StridedVector x_;
  StridedVector y_;
};

}  // namespace headrace::cli
