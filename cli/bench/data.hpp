#pragma once

// The data is a pure function of position, so checking a result needs no host copy of the matrix.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "bench/numbers.hpp"
#include "bench/problem.hpp"
#include "headrace/queue.hpp"

namespace headrace::cli {

enum class Operand : std::uint8_t { a, x, y };

/// Exact in the problem's type.
Number vector_datum(const Problem& problem, Operand operand, Index position);

/// What a matrix's memory holds.
struct MatrixData {
  Type type = Type::f32;
  Initialization initialization = Initialization::hpl;
  MatrixLayout layout;
  /// Above 0, the matrix is near a diagonal of modulus 1, and a triangle of it changes the size of
  /// a vector by less than this share.
  double drift = 0;
  /// NaN wherever the routine must not read.
  bool poisoned = false;
  bool unit_diagonal = false;

  bool operator==(const MatrixData&) const = default;

  /// Whether a value depends on its position alone, so that any layout may read it.
  bool is_plain() const { return drift == 0 && !poisoned; }

  /// The value at a position, which the layout reads as (i, j). Exact in the type.
  Number at(Index position, Index i, Index j) const;

  /// The same, before rounding, for consecutive positions.
  void generate(Index first, std::span<Number> values) const;
};

/// `calls` is how often a triangular routine will overwrite x with its own result.
MatrixData matrix_data(const Problem& problem, Index calls, bool poisoned);

/// Gives the values of the positions from `first` on. It is called from several threads.
using Generator = std::function<void(Index first, std::span<Number> values)>;

/// Sets a run of a contiguous vector.
void upload(Queue& queue, const View& target, Run run, const Generator& generate);

/// The gaps between elements hold NaN, so reading one shows in the result.
Generator vector_generator(const Problem& problem, Operand operand);

std::vector<Number> download(Queue& queue, const View& source, Run run);

}  // namespace headrace::cli
