#include "ops/operands.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/position.hpp"
#include "core/type.hpp"
#include "ops/sharing.hpp"
#include "problems/backend.hpp"

namespace headrace::ops {

using namespace detail;

void require_on_device(std::string_view operation, std::string_view name, const View& view,
                       Device device) {
  if (view.device() != device) {
    reject(operation, "{} is on {}, but the queue is on {}", name, view.device().info().id,
           device.info().id);
  }
}

void require_writable(std::string_view operation, std::string_view name, const View& view) {
  if (view.memory().read_only) reject(operation, "{} is read-only", name);
}

void require_supported(std::string_view operation, Device device, Type type) {
  if (!device.supports(type)) {
    fail(Error::Kind::unsupported, "{}: {} ({}) does not support type {}", operation,
         device.info().id, device.info().name, name_of(type));
  }
}

void require_strided_array(std::string_view operation, std::string_view name, const View& view,
                           Device device, bool is_written) {
  require_on_device(operation, name, view, device);
  if (view.memory().indirect)
    fail(Error::Kind::unsupported, "{}: {} is a table of pointers", operation, name);
  if (!is_written) return;
  require_writable(operation, name, view);
  if (may_repeat_elements(view)) {
    reject(operation, "{} is written, but shape {} with strides {} may repeat an element", name,
           to_string(view.shape()), to_string(view.strides()));
  }
}

void require_blas_type(std::string_view operation, std::string_view name, Type type) {
  if (is_encoded(type)) {
    reject(operation, "{} has type {}, which BLAS routines do not take: convert its elements first",
           name, name_of(type));
  }
  if (!is_floating(type)) {
    reject(operation, "{} has type {}, but must be real or complex", name, name_of(type));
  }
}

void require_compute_type(std::string_view operation, Type type) {
  if (type == Type::f16 || type == Type::bf16) {
    fail(Error::Kind::unsupported, "{}: a has type {}, which only products take", operation,
         name_of(type));
  }
}

Operands::Operands(std::string_view operation, const Queue& queue, Type type)
    : operation_{operation}, device_{queue.device()}, type_{type} {
  require_blas_type(operation, "the matrix", type);
  require_supported(operation, device_, type);
}

Address Operands::address(std::string_view name, const View& view, bool batched, Type type) const {
  require_on_device(operation_, name, view, device_);
  if (view.type() != type) {
    reject(operation_, "{} has type {}, but the matrix needs {}", name, name_of(view.type()),
           name_of(type));
  }
  if (batched && !batched_) {
    reject(operation_, "{} has shape {}, a batch, but {} is not one", name, to_string(view.shape()),
           output_name_);
  }
  if (batched && view.shape()[0] != members_) {
    reject(operation_, "{} has shape {}, but {} has {} members", name, to_string(view.shape()),
           output_name_, members_);
  }
  return {view.memory().handle, view.byte_offset(),
          batched && members_ > 1 ? view.strides()[0] * size_of(type) : 0, view.memory().indirect,
          view.memory().cache_policy};
}

VectorOperand Operands::vector_operand(std::string_view name, const View& vector,
                                       Index length) const {
  const int axis = vector.rank() - 1;
  if (axis < (vector.memory().indirect ? 1 : 0) || axis > 1 || vector.shape()[axis] != length) {
    reject(operation_, "{} has shape {}, but the matrix needs [{}]", name,
           to_string(vector.shape()), length);
  }
  const Type type = vector.type() == compute_type(type_) ? vector.type() : type_;
  return {address(name, vector, axis == 1, type), length > 1 ? vector.strides()[axis] : 1,
          type != compute_type(type_)};
}

void Operands::begin_output(std::string_view name, const View& view, bool batched) {
  require_writable(operation_, name, view);
  output_name_ = name;
  batched_ = batched;
  members_ = batched ? view.shape()[0] : 1;
}

VectorOperand Operands::output(std::string_view name, const View& vector, Index length) {
  begin_output(name, vector, vector.rank() == 2);
  const VectorOperand operand = vector_operand(name, vector, length);
  if (operand.step == 0) reject(operation_, "{} is written, but has stride 0", name);
  set_output(operand.address, place(operand.address, vector.type(), length, operand.step));
  return operand;
}

StoredMatrix Operands::output(std::string_view name, const Matrix& matrix) {
  const bool batched = matrix.form().batched;
  begin_output(name, matrix.elements(), batched);
  const StoredMatrix stored =
      stored_matrix(matrix, address(name, matrix.elements(), batched, type_));
  set_output(stored.address, place(stored));
  return stored;
}

ColumnBlocks Operands::blocks(std::string_view name, const Shard& shard) const {
  const Address elements = address(name, shard.elements(), shard.impl().form().batched, type_);
  return {stored_matrix(shard, elements), type_, shard.range()};
}

ColumnBlocks Operands::output(std::string_view name, const Shard& shard) {
  begin_output(name, shard.elements(), shard.impl().form().batched);
  const ColumnBlocks found = blocks(name, shard);
  set_output(found.all.stored.address, place(found.all.stored));
  return found;
}

ColumnBlocks Operands::input(std::string_view name, const Shard& shard) const {
  const ColumnBlocks found = blocks(name, shard);
  require_apart(name, place(found.all.stored));
  return found;
}

VectorOperand Operands::input(std::string_view name, const View& vector, Index length) const {
  const VectorOperand operand = vector_operand(name, vector, length);
  require_apart(name, place(operand.address, vector.type(), length, operand.step));
  return operand;
}

StoredMatrix Operands::input(std::string_view name, const Matrix& matrix) const {
  const StoredMatrix stored =
      stored_matrix(matrix, address(name, matrix.elements(), matrix.form().batched, type_));
  require_apart(name, place(stored));
  return stored;
}

ScalarOperand Operands::scalar(std::string_view name, const Scalar& scalar, Type type) const {
  if (const View* view = scalar.on_device()) {
    const bool batched = view->size() != 1 || view->memory().indirect;
    if (batched && (!batched_ || view->rank() != 1)) {
      reject(operation_, "{} has shape {}, but a scalar has one element, or one for each member",
             name, to_string(view->shape()));
    }
    const Address found = address(name, *view, batched, type);
    require_apart(name, place(found, type, 1, 1));
    return {.address = found};
  }
  const std::complex<double> value = *scalar.on_host();
  if (value.imag() != 0 && !is_complex(type)) {
    reject(operation_, "{} = {}{:+}i is complex, but the matrix needs {}", name, value.real(),
           value.imag(), name_of(type));
  }
  return {.value = value};
}

// A table of pointers in a GPU's memory cannot be read without waiting. There only the operands
// that have the same table are compared.
Operands::Placed Operands::place(Address address, Footprint member) const {
  const DeviceInfo& info = device_.impl().info();
  member.members = address.indirect || address.member_stride != 0 ? members_ : 1;
  member.member_stride = address.member_stride;
  if (!address.indirect) {
    member.origin += position_of(info, address.handle, address.offset);
    return {has_pointers(info) ? nullptr : address.handle, member};
  }
  member.origin += address.offset;
  if (info.backend != Backend::cpu) {
    member.members = 1;
    return {address.handle, member};
  }
  member.table = static_cast<void* const*>(address.handle);
  return {nullptr, member};
}

Operands::Placed Operands::place(Address address, Type type, Index count, Index step) const {
  return place(address, vector_footprint(0, count, step, size_of(type)));
}

// A unit diagonal is not referenced, so another operand may lie on it.
Operands::Placed Operands::place(const StoredMatrix& stored) const {
  const Shape& shape = stored.diagonal == DIAGONAL_UNIT ? stored.off_diagonal : stored.shape;
  return place(stored.address, {0, shape, size_of(type_)});
}

void Operands::set_output(Address address, const Placed& output) {
  output_ = output;
  if (members_ <= 1 || output.footprint.is_empty()) return;
  if ((!address.indirect && address.member_stride == 0) || members_overlap(output.footprint))
    reject(operation_, "{} is written, but shares elements with another of its members",
           output_name_);
}

void Operands::require_apart(std::string_view name, const Placed& input) const {
  if (input.space == output_.space && members_ > 0 && overlap(output_.footprint, input.footprint)) {
    reject(operation_, "{} is written, but shares elements with {}: give it memory of its own",
           output_name_, name);
  }
}

}  // namespace headrace::ops
