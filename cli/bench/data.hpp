#pragma once

// The operands' values, which are made on the device.

#include <cstdint>
#include <vector>

#include "bench/numbers.hpp"
#include "bench/problem.hpp"
#include "headrace/queue.hpp"

namespace headrace::cli {

enum class Operand : std::uint8_t { a, x, y };

/// What a matrix's memory holds.
struct MatrixData {
  Type type = Type::f32;
  MatrixLayout layout;
  /// Above 0, the singular values of the matrix, and of each triangle, are this near to 1.
  double drift = 0;
  /// NaN wherever the routine must not read.
  bool poisoned = false;
  bool unit_diagonal = false;

  bool operator==(const MatrixData&) const = default;

  /// Whether every position holds a number like any other, so that any layout may read it.
  bool is_plain() const { return drift == 0 && !poisoned; }
};

/// `calls` is how often a triangular routine will overwrite x with its own result.
MatrixData matrix_data(const Problem& problem, Index calls, bool poisoned);

/// An operand's storage with a first axis for its members, even if it is not a batch.
View members_of(const View& storage, const MatrixLayout& layout);
View members_of(const View& storage, const VectorLayout& layout);

/// The problem's storage, with no structure or transpose yet.
Matrix stored_matrix(const Problem& problem, const View& elements);

// The same call of a fill gives the same bits again.

void fill_matrix(Queue& queue, const Problem& problem, const MatrixData& data, const View& storage);

/// Sets a run of a matrix's storage to plain data.
void fill_run(Queue& queue, const Problem& problem, const View& storage, Run run);

/// The gaps between elements hold NaN, so reading one shows in the result.
void fill_vector(Queue& queue, const Problem& problem, Operand operand, const View& storage);

/// Numbers of an f32, f64, c32 or c64 type. One that is too large for it becomes infinite.
View device_numbers(Queue& queue, Type type, const std::vector<Number>& values);

}  // namespace headrace::cli
