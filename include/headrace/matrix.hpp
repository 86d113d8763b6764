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

enum class Diagonal : std::uint8_t { non_unit, unit };
inline constexpr Diagonal non_unit = Diagonal::non_unit;
inline constexpr Diagonal unit = Diagonal::unit;

namespace detail {

enum class Storage : std::uint8_t { full, band, packed };

/// `unstated` is one triangle that has not been given its meaning yet.
enum class Structure : std::uint8_t { general, unstated, symmetric, hermitian, triangular };

/// Not part of the API: how a Matrix reads its view.
struct MatrixForm {
  Storage storage = Storage::full;
  Layout layout = column_major;
  Structure structure = Structure::general;
  Triangle triangle = upper;
  Diagonal diagonal = non_unit;
  bool conjugated = false;
  bool batched = false;
  Index rows = 0;
  Index columns = 0;
  Index below = 0;  ///< stored diagonals under the main one
  Index above = 0;
  Index leading = 0;
};

}  // namespace detail

/// A view read as a matrix. Name its storage, then its structure: hermitian(packed(ap, n, lower)).
/// A view with one more axis, in front, is a batch of matrices.
class Matrix {
 public:
  Matrix(View elements, const detail::MatrixForm& form)
      : elements_{std::move(elements)}, form_{form} {}

  Index rows() const { return form_.rows; }
  Index columns() const { return form_.columns; }
  const View& elements() const { return elements_; }
  const detail::MatrixForm& form() const { return form_; }
  detail::MatrixForm& form() { return form_; }

 private:
  View elements_;
  detail::MatrixForm form_;
};

/// A(i, j) is element [i, j] of the view. One of the two axes has stride 1.
HEADRACE_API Matrix full(View elements);

/// One triangle of a square view. The other is never touched.
HEADRACE_API Matrix full(View elements, Triangle triangle);

/// One triangle of an n x n matrix in the first n(n+1)/2 elements of a contiguous vector, column
/// after column (or row after row).
HEADRACE_API Matrix packed(View elements, Index n, Triangle triangle, Layout layout = column_major);

/// BLAS's band storage. Column-major: A(i, j) is element [j, above + i - j] of the view.
/// Row-major: it is element [i, below + j - i]. The last axis has stride 1.
HEADRACE_API Matrix band(View elements, Index rows, Index columns, Index below, Index above,
                         Layout layout = column_major);

/// One triangle of an n x n band: the main diagonal and `k` more.
HEADRACE_API Matrix band(View elements, Index n, Index k, Triangle triangle,
                         Layout layout = column_major);

/// A(j, i) = A(i, j).
HEADRACE_API Matrix symmetric(Matrix stored);

/// A(j, i) = conj(A(i, j)). The imaginary part of the diagonal is ignored.
HEADRACE_API Matrix hermitian(Matrix stored);

/// The other triangle is zero. A unit diagonal is taken as ones, and never read.
HEADRACE_API Matrix triangular(Matrix stored, Diagonal diagonal = non_unit);

/// These three move no element.
HEADRACE_API Matrix transposed(Matrix a);
HEADRACE_API Matrix conjugated(Matrix a);
HEADRACE_API Matrix adjoint(Matrix a);

}  // namespace headrace
