#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "bench/data.hpp"
#include "bench/matrix_store.hpp"
#include "headrace/scalar.hpp"

namespace headrace::cli {

/// One operand of all the members of a batch.
struct DeviceOperand {
  View storage;   ///< begins at the lowest address, whatever an increment's sign
  View elements;  ///< what Headrace is given; with a pointer array, its memory is that array
  Index step;     ///< the increment, or lda
  Index stride;
};

DeviceOperand vector_operand(Queue& queue, const Problem& problem, Operand operand);

/// A level 2 problem's operands on a device.
class Workload {
 public:
  Workload(Queue& queue, const Problem& problem, const DeviceMatrix& matrix);

  /// The size of each operand's allocation.
  static std::vector<Index> allocation_bytes(const Problem& problem);

  void run(Queue& queue) const;
  void run_with_device_scalars(Queue& queue) const;

  /// The storage of the operand that the routine writes.
  const View& output() const;

  /// Refills enough of the output for the next call to give its first result in `runs`.
  void reset_output(Queue& queue, std::span<const Run> runs) const;

  const Problem& problem() const { return problem_; }
  const MatrixData& data() const { return data_; }
  const DeviceOperand& a() const { return a_; }
  const DeviceOperand& x() const { return x_; }
  const DeviceOperand& y() const { return y_; }

 private:
  void run(Queue& queue, const Scalar& alpha, const Scalar& beta) const;

  Problem problem_;
  MatrixData data_;
  DeviceOperand a_;
  DeviceOperand x_;
  DeviceOperand y_;
  Matrix matrix_;
};

}  // namespace headrace::cli
