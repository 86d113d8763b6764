#pragma once

#include <optional>

#include "bench/data.hpp"

namespace headrace::cli {

struct DeviceMatrix {
  View storage;
  MatrixData data;
};

/// Keeps a matrix on the device from row to row: making one takes far longer than timing it.
class MatrixStore {
 public:
  /// Memory that holds `wanted`, or other data that suits the problem as well. It is valid until
  /// the next call.
  DeviceMatrix provide(Queue& queue, const Problem& problem, const MatrixData& wanted);

 private:
  bool suits(const Problem& problem, const MatrixData& wanted) const;

  std::optional<View> buffer_;
  std::optional<MatrixData> held_;
  bool updated_ = false;
};

}  // namespace headrace::cli
