#pragma once

#include <optional>

#include "bench/data.hpp"
#include "bench/host_values.hpp"

namespace headrace::cli {

struct DeviceMatrix {
  View storage;
  MatrixData data;
};

/// Keeps a matrix from row to row: copying one to the host for a check takes far longer than timing
/// it, and a driver wipes freed memory, which slows whatever is next.
class MatrixStore {
 public:
  /// Memory that holds `wanted`, or other data that suits the problem as well. It is valid until
  /// the next call.
  DeviceMatrix provide(Queue& queue, const Problem& problem, const MatrixData& wanted);

  /// The values of the matrix that was provided last, for a routine that does not write it. They
  /// are valid as long as it is.
  HostValues on_host(Queue& queue, const View& storage);

 private:
  bool suits(const Problem& problem, const MatrixData& wanted) const;

  std::optional<View> buffer_;
  std::optional<MatrixData> held_;
  Index offset_ = 0;  ///< of the held matrix in the buffer
  bool updated_ = false;
  std::optional<Memory> host_room_;
  Index copied_ = 0;  ///< how many of the held elements are in host_room_
};

}  // namespace headrace::cli
