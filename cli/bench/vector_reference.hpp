#pragma once

#include <vector>

#include "bench/reference.hpp"
#include "bench/vector_workload.hpp"

namespace headrace::cli {

/// Checks a level 1 workload's outputs against the definition, in long double. The errors are
/// measured as those of a Reference are.
class VectorReference {
 public:
  /// Takes the vectors' values, so it comes before any call. Checks about `sample` positions of
  /// each written vector, or all if it is 0; and every result.
  VectorReference(Queue& queue, const VectorWorkload& workload, Index sample);

  /// Makes the next call give its first result in a smaller sample, which later checks use.
  void prepare_again(Queue& queue);

  double error(Queue& queue, bool of_peer = false) const;
  double tolerance() const;

 private:
  void choose_positions(Index sample);
  double vector_error(Queue& queue, Operand operand) const;
  double result_error(Queue& queue, bool of_peer) const;
  double rotation_error(Queue& queue) const;

  const VectorWorkload& workload_;
  Index sample_;
  HostValues x_;
  HostValues y_;
  std::vector<Run> x_runs_;
  std::vector<Run> y_runs_;
  std::vector<Expected> results_;  ///< one for each member
};

}  // namespace headrace::cli
