#include "headrace/shard.hpp"

#include <algorithm>
#include <ranges>

#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "ops/level2/matrix_form.hpp"

namespace headrace {
namespace {

using namespace detail;

constexpr Index max_parts = 1 << 20;

void require_range(std::string_view operation, ColumnRange range, Index columns) {
  if (range.first < 0 || range.count < 0 || range.count > columns - range.first) {
    reject(operation, "range = {{{}, {}}} leaves the {} columns", range.first, range.count,
           columns);
  }
}

Index packed_before(Index n, Triangle triangle, Index j) {
  return triangle == upper ? j * (j + 1) / 2 : j * (2 * n - j + 1) / 2;
}

/// Each cut is the one nearest to its share of `before(columns)`, the size of all the columns.
template <class Before>
std::vector<ColumnRange> split_columns(std::string_view operation, Index columns, Index parts,
                                       const Before& before) {
  if (parts < 1 || parts > max_parts)
    reject(operation, "parts = {} is not from 1 to {}", parts, max_parts);
  const Index total = before(columns);
  std::vector<ColumnRange> ranges;
  Index first = 0;
  for (Index part = 1; part <= parts; ++part) {
    const Index share = total / parts * part + total % parts * part / parts;
    const auto candidates = std::views::iota(first, columns);
    Index end = first + static_cast<Index>(std::ranges::lower_bound(candidates, share, {}, before) -
                                           candidates.begin());
    if (end > first && share - before(end - 1) < before(end) - share) --end;
    ranges.push_back({first, end - first});
    first = end;
  }
  return ranges;
}

/// A shard's addresses are counted from the whole matrix's first column.
Shard addressable(std::string_view operation, Matrix a, ColumnRange range) {
  const MatrixForm& form = a.form();
  const Index pitch = form.storage == Storage::packed ? form.rows : form.leading;
  if ((Checked{pitch} * form.columns * size_of(a.elements().type())).overflowed)
    reject(operation, "the whole matrix of {} columns overflows a 64-bit size", form.columns);
  return {std::move(a), range};
}

}  // namespace

std::vector<ColumnRange> split_packed(Index n, Triangle triangle, Index parts) {
  ops::triangle_size("split_packed", n);
  return split_columns("split_packed", n, parts,
                       [&](Index j) { return packed_before(n, triangle, j); });
}

std::vector<ColumnRange> split_band(Index columns, Index parts) {
  ops::require_size("split_band", "columns", columns);
  return split_columns("split_band", columns, parts, std::identity{});
}

Index packed_size(Index n, Triangle triangle, ColumnRange range) {
  ops::triangle_size("packed_size", n);
  require_range("packed_size", range, n);
  return packed_before(n, triangle, range.end()) - packed_before(n, triangle, range.first);
}

Shard packed_shard(View elements, Index n, Triangle triangle, ColumnRange range) {
  constexpr std::string_view operation = "packed_shard";
  ops::triangle_size(operation, n);
  require_range(operation, range, n);
  return addressable(operation,
                     ops::packed_matrix(operation, std::move(elements), n, triangle, column_major,
                                        packed_size(n, triangle, range)),
                     range);
}

Shard band_shard(View elements, Index rows, Index columns, Index below, Index above,
                 ColumnRange range) {
  constexpr std::string_view operation = "band_shard";
  ops::require_size(operation, "columns", columns);
  require_range(operation, range, columns);
  return addressable(
      operation,
      ops::band_matrix(operation, std::move(elements),
                       {.rows = rows, .columns = columns, .below = below, .above = above},
                       range.count),
      range);
}

Shard band_shard(View elements, Index n, Index k, Triangle triangle, ColumnRange range) {
  ops::require_size("band_shard", "n", n);
  ops::require_size("band_shard", "k", k);
  const Shard general = band_shard(std::move(elements), n, n, triangle == lower ? k : 0,
                                   triangle == upper ? k : 0, range);
  return {ops::as_triangle(general.impl(), triangle), range};
}

Shard columns_of(const Matrix& a, ColumnRange range) {
  const MatrixForm& form = a.form();
  if (form.layout != column_major)
    reject("columns_of", "a is row-major: its rows are columns_of(transposed(a))");
  require_range("columns_of", range, form.columns);
  const int outer = form.batched ? 1 : 0;
  if (form.storage == Storage::packed) {
    return {{a.elements().slice(packed_before(form.rows, form.triangle, range.first),
                                packed_size(form.rows, form.triangle, range), 1, outer),
             form},
            range};
  }
  // After transposed(), a full matrix's columns are its view's rows.
  const View& elements = a.elements();
  const bool are_last = form.storage == Storage::full &&
                        elements.shape()[outer + 1] == form.columns &&
                        (elements.shape()[outer] != form.columns || elements.strides()[outer] == 1);
  return {{elements.slice(range.first, range.count, 1, outer + (are_last ? 1 : 0)), form}, range};
}

}  // namespace headrace
