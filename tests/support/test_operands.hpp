#pragma once

// Random operands with guards, laid out from BLAS's definitions and not from the library's.

#include <functional>
#include <optional>
#include <random>

#include "support/guarded_buffer.hpp"

namespace headrace::testing {

using detail::Storage;
using detail::Structure;

struct MatrixSpec {
  Storage storage = Storage::packed;
  Structure structure = Structure::hermitian;
  Index rows = 0;
  Index columns = rows;
  Index below = 0;  // of a band; a triangle keeps one of the two
  Index above = below;
  Triangle triangle = upper;
  Layout layout = column_major;
  Diagonal diagonal = non_unit;
  Index padding = 0;  // of the leading dimension
  bool transposed = false;
  bool conjugated = false;
};

/// What the operands of one call share.
struct Setting {
  Type type = Type::f32;
  Index members = 0;  // 0 is no batch
  bool by_pointers = false;
  Index shift = 0;  // of every operand, in reals
};

/// One guarded buffer that holds an operand's members.
class TestOperand {
 public:
  TestOperand(Queue& queue, const Setting& setting, Index member_size);

  Index members() const { return std::max<Index>(setting_.members, 1); }
  std::string first_fault(long double tolerance) { return buffer_.first_fault(tolerance); }

 protected:
  /// Through a table the members are in reverse order.
  Index start_of(Index member) const;
  View upload(Index first, std::vector<Index> shape, std::vector<Index> strides);

  Queue* queue_;
  Setting setting_;
  Index member_stride_;
  GuardedBuffer buffer_;
};

class TestVector : public TestOperand {
 public:
  /// Unless `readable`, its memory keeps its NaN.
  TestVector(Queue& queue, const Setting& setting, Index length, Index increment,
             std::mt19937_64& random, bool readable = true);

  Wide at(Index member, Index i) const { return values_[member % members() * length_ + i]; }
  void set(Index member, Index i, Wide value);
  void expect(Index member, Index i, Expected expected);
  /// What the device now holds.
  void download();
  View view();

 private:
  Index position(Index i) const { return (increment_ < 0 ? i - (length_ - 1) : i) * increment_; }

  Index length_;
  Index increment_;
  std::vector<Wide> values_;
};

class TestMatrix : public TestOperand {
 public:
  /// Off-diagonal elements are scaled by `scale`, a power of two.
  TestMatrix(Queue& queue, const Setting& setting, const MatrixSpec& spec, std::mt19937_64& random,
             bool readable = true, long double scale = 1);

  Index rows() const { return spec_.transposed ? spec_.columns : spec_.rows; }
  Index columns() const { return spec_.transposed ? spec_.rows : spec_.columns; }

  /// An element of the matrix that matrix() means.
  Wide at(Index member, Index i, Index j) const;

  /// Visits (i, j) of every element that can be non-zero, or only of those that have memory.
  void for_each(bool stored_only, const std::function<void(Index, Index)>& visit) const;

  void expect(Index member, Index i, Index j, Expected expected);
  Matrix matrix();

 private:
  std::optional<Index> position(Index i, Index j) const;

  MatrixSpec spec_;
  std::vector<Wide> values_;
};

/// A factor on the host, or on the device with a different value for each member.
class TestScalar {
 public:
  TestScalar(Queue& queue, const Setting& setting, std::complex<double> value, bool on_device);

  Wide at(Index member) const { return on_device_ ? values_.at(member, 0) : Wide{value_}; }
  Scalar scalar();

 private:
  std::complex<double> value_;
  bool on_device_;
  std::mt19937_64 unused_;
  TestVector values_;
};

inline long double size_of_wide(Wide value) {
  return std::abs(value.real()) + std::abs(value.imag());
}

}  // namespace headrace::testing
