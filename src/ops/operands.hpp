#pragma once

#include <array>
#include <string_view>

#include "headrace/queue.hpp"
#include "headrace/scalar.hpp"
#include "headrace/view.hpp"
#include "ops/level2/overlap.hpp"
#include "ops/level2/stored_matrix.hpp"
#include "problems/level2.hpp"

namespace headrace::ops {

inline detail::Address address_of(const View& view) {
  return {view.memory().handle, view.byte_offset(), 0, false, view.memory().cache_policy};
}

/// Checks the arguments of one call, and turns them into the operands of a canonical problem.
/// The output comes first: it decides the batch, and each input is checked against it.
class Operands {
 public:
  /// `type` is the matrix's, and the queue's device must support it.
  Operands(std::string_view operation, const Queue& queue, Type type);

  detail::VectorOperand output(std::string_view name, const View& vector, Index length);
  StoredMatrix output(std::string_view name, const Matrix& matrix);
  ColumnBlocks output(std::string_view name, const Shard& shard);

  detail::VectorOperand input(std::string_view name, const View& vector, Index length) const;
  StoredMatrix input(std::string_view name, const Matrix& matrix) const;
  ColumnBlocks input(std::string_view name, const Shard& shard) const;
  detail::ScalarOperand scalar(std::string_view name, const Scalar& scalar, Type type) const;

  Index members() const { return members_; }

 private:
  struct Placed {
    const void* space = nullptr;  // operands in different spaces cannot be compared
    Footprint footprint;
  };

  detail::Address address(std::string_view name, const View& view, bool batched, Type type) const;
  detail::VectorOperand vector_operand(std::string_view name, const View& vector,
                                       Index length) const;
  ColumnBlocks blocks(std::string_view name, const Shard& shard) const;
  void begin_output(std::string_view name, const View& view, bool batched);
  Placed place(detail::Address address, Footprint member) const;
  Placed place(detail::Address address, Type type, Index count, Index step) const;
  Placed place(const StoredMatrix& stored) const;
  void set_output(detail::Address address, const Placed& output);
  void require_apart(std::string_view name, const Placed& input) const;

  std::string_view operation_;
  Device device_;
  Type type_;
  Index members_ = 1;
  bool batched_ = false;
  std::string_view output_name_;
  Placed output_;  // set by output()
};

void require_on_device(std::string_view operation, std::string_view name, const View& view,
                       Device device);
void require_writable(std::string_view operation, std::string_view name, const View& view);

void require_supported(std::string_view operation, Device device, Type type);

/// The checks of an array of any strides that do not depend on the other arrays.
void require_strided_array(std::string_view operation, std::string_view name, const View& view,
                           Device device, bool is_written);

/// Refuses a type that levels 1 and 2 never take.
void require_blas_type(std::string_view operation, std::string_view name, Type type);

/// Refuses f16 and bf16, which only products take.
void require_compute_type(std::string_view operation, Type type);

}  // namespace headrace::ops
