#pragma once

// Where BLAS keeps each element. A position counts elements from the start of an operand.

#include <algorithm>
#include <cstdlib>

#include "headrace/type.hpp"

namespace headrace::reference {

enum class Storage : std::uint8_t { full, band, packed, no_matrix };
enum class Structure : std::uint8_t { general, symmetric, hermitian, triangular, none };

/// Consecutive positions.
struct Run {
  Index first = 0;
  Index count = 0;
};

struct VectorLayout {
  Index length = 0;
  Index increment = 1;
  Index stride = 0;
  Index members = 1;

  Index member_size() const { return length == 0 ? 0 : 1 + (length - 1) * std::abs(increment); }
  Index size() const { return members == 0 ? 0 : (members - 1) * stride + member_size(); }
  Index position(Index member, Index i) const {
    return member * stride + (increment < 0 ? i - (length - 1) : i) * increment;
  }

  /// Which element of its member a position holds; -1 in a gap.
  Index element_at(Index position) const {
    if (stride == 0) return -1;
    const Index within = position % stride;
    if (within >= member_size() || within % increment != 0) return -1;
    return within / increment + (increment < 0 ? length - 1 : 0);
  }
};

/// Column-major. A triangle is a band with no diagonals on one side.
struct MatrixLayout {
  Storage storage = Storage::full;
  Index rows = 0;
  Index columns = 0;
  Index below = 0;
  Index above = 0;
  Index lda = 0;
  Index stride = 0;
  Index members = 1;

  bool operator==(const MatrixLayout&) const = default;

  Index column_start(Index j) const {
    if (storage != Storage::packed) return j * lda;
    return below == 0 ? j * (j + 1) / 2 : j * (2 * rows - j + 1) / 2;
  }
  Index member_size() const { return column_start(columns); }
  Index size() const { return members == 0 ? 0 : (members - 1) * stride + member_size(); }

  /// The row that a column's first position stands for.
  Index top_row(Index j) const {
    if (storage == Storage::band) return j - above;
    return storage == Storage::packed && below != 0 ? j : 0;
  }
  Index position(Index member, Index i, Index j) const {
    return member * stride + column_start(j) + i - top_row(j);
  }
  bool stores(Index i, Index j) const {
    return i >= 0 && i < rows && j < columns && i - j <= below && j - i <= above;
  }

  /// Of one member.
  Index stored_elements() const {
    const auto corner = [](Index side, Index width) {
      const Index lines = std::clamp<Index>(side, 0, width);
      return lines * side - lines * (lines - 1) / 2;
    };
    return rows * columns - corner(rows - 1 - below, columns) - corner(columns - 1 - above, rows);
  }

  /// Calls visit(position, member, i, j) along a run. Padding has an (i, j) that is not stored.
  template <class Visit>
  void walk(Run run, const Visit& visit) const {
    const Index end = run.first + run.count;
    Index position = run.first;
    while (position < end) {
      const Index member = position / stride;
      const Index base = member * stride;
      for (Index j = column_at(position - base); position < std::min(end, base + stride); ++j) {
        const Index last = std::min(end, base + (j < columns ? column_start(j + 1) : stride));
        const Index origin = base + column_start(j) - top_row(j);
        for (; position < last; ++position) visit(position, member, position - origin, j);
      }
    }
  }

 private:
  Index column_at(Index within) const {
    Index low = 0;
    for (Index high = columns; low < high;) {
      const Index middle = (low + high + 1) / 2;
      if (column_start(middle) <= within) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return low;
  }
};

}  // namespace headrace::reference
