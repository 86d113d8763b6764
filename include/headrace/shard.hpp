#pragma once

// A range of a matrix's columns, for a matrix that is spread over devices. docs/shards.md has the
// details.

#include <utility>
#include <vector>

#include "headrace/export.hpp"
#include "headrace/matrix.hpp"
#include "headrace/queue.hpp"
#include "headrace/scalar.hpp"

namespace headrace {

struct ColumnRange {
  Index first = 0;
  Index count = 0;

  Index end() const { return first + count; }
  bool operator==(const ColumnRange&) const = default;
};

/// The matrix that has only the elements that some columns store, and their mirrors. So shards that
/// cover a matrix's columns add up to it.
class Shard {
 public:
  Shard(Matrix impl, ColumnRange range) : impl_{std::move(impl)}, range_{range} {}

  /// Of the whole matrix.
  Index rows() const { return impl_.rows(); }
  Index columns() const { return impl_.columns(); }

  ColumnRange range() const { return range_; }
  const View& elements() const { return impl_.elements(); }
  const Matrix& impl() const { return impl_; }

 private:
  Matrix impl_;  // the whole matrix's form, over the shard's elements
  ColumnRange range_;
};

/// `parts` ranges in order, whose bytes are as equal as whole columns allow.
HEADRACE_API std::vector<ColumnRange> split_packed(Index n, Triangle triangle, Index parts);
HEADRACE_API std::vector<ColumnRange> split_band(Index columns, Index parts);

/// How many elements these columns of a packed triangle have.
HEADRACE_API Index packed_size(Index n, Triangle triangle, ColumnRange range);

// As packed() and band() in column-major order, but `elements` holds only the range's columns.
HEADRACE_API Shard packed_shard(View elements, Index n, Triangle triangle, ColumnRange range);
HEADRACE_API Shard band_shard(View elements, Index rows, Index columns, Index below, Index above,
                              ColumnRange range);
HEADRACE_API Shard band_shard(View elements, Index n, Index k, Triangle triangle,
                              ColumnRange range);

/// Of a column-major matrix in any storage. It moves no element.
HEADRACE_API Shard columns_of(const Matrix& a, ColumnRange range);

inline Shard symmetric(const Shard& stored) { return {symmetric(stored.impl()), stored.range()}; }
inline Shard hermitian(const Shard& stored) { return {hermitian(stored.impl()), stored.range()}; }
inline Shard triangular(const Shard& stored, Diagonal diagonal = non_unit) {
  return {triangular(stored.impl(), diagonal), stored.range()};
}

/// A transposed shard's range is one of rows.
inline Shard transposed(const Shard& a) { return {transposed(a.impl()), a.range()}; }
inline Shard conjugated(const Shard& a) { return {conjugated(a.impl()), a.range()}; }
inline Shard adjoint(const Shard& a) { return {adjoint(a.impl()), a.range()}; }

/// y = alpha * A * x + beta * y, where x and y have the whole matrix's lengths.
HEADRACE_API void matvec(Queue& queue, const Scalar& alpha, const Shard& a, const View& x,
                         const Scalar& beta, const View& y);

}  // namespace headrace
