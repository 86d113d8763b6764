#pragma once

#include <cstdint>
#include <utility>

#include "headrace/export.hpp"
#include "headrace/view.hpp"

namespace headrace {

enum class Triangle : std::uint8_t { upper, lower };
inline constexpr Triangle upper = Triangle::upper;
inline constexpr Triangle lower = Triangle::lower;

enum class Layout : std::uint8_t { column_major, row_major };
inline constexpr Layout column_major = Layout::column_major;
inline constexpr Layout row_major = Layout::row_major;

namespace detail {

enum class Structure : std::uint8_t { unstated, symmetric, hermitian };

/// Not part of the API: how a Matrix reads its view.
struct MatrixForm {
  Index rows = 0;
  Index columns = 0;
  Triangle triangle = upper;
  Layout layout = column_major;
  Structure structure = Structure::unstated;
};

}  // namespace detail

/// A view read as a matrix. Name its storage, then its structure: hermitian(packed(ap, n, lower)).
class Matrix {
 public:
  Matrix(View elements, const detail::MatrixForm& form)
      : elements_{std::move(elements)}, form_{form} {}

  Index rows() const { return form_.rows; }
  Index columns() const { return form_.columns; }
  const View& elements() const { return elements_; }
  const detail::MatrixForm& form() const { return form_; }

 private:
  View elements_;
  detail::MatrixForm form_;
};

/// One triangle of an n x n matrix in the first n(n+1)/2 elements of a contiguous vector, column
/// after column (or row after row).
HEADRACE_API Matrix packed(const View& elements, Index n, Triangle triangle,
                           Layout layout = column_major);

/// A(j, i) = A(i, j).
HEADRACE_API Matrix symmetric(const Matrix& stored);

/// A(j, i) = conj(A(i, j)). The imaginary part of the diagonal is ignored.
HEADRACE_API Matrix hermitian(const Matrix& stored);

}  // namespace headrace
