#pragma once

// A problem's operands, whose values are made on the device. A fill gives the same bits each time.

#include <array>

#include "blas/download.hpp"
#include "blas/problem.hpp"

namespace headrace::cli {

enum class Operand : std::uint8_t { a, x, y };

/// One operand of all the members of a batch.
struct DeviceOperand {
  View storage;   ///< begins at the lowest address, whatever an increment's sign
  View elements;  ///< what Headrace is given; with a pointer array, its memory is that array
  Index step;     ///< the increment, or lda
  Index stride;
};

/// The rotation that rot and rotm are timed with. It keeps the vectors' size.
inline constexpr double rotation_cosine = 0.6;
inline constexpr double rotation_sine = 0.8;
inline constexpr std::array<double, 5> rotation_param{-1, rotation_cosine, -rotation_sine,
                                                      rotation_sine, rotation_cosine};

/// For rotg x holds a, b, c and s, and for rotmg d1, d2, x1, y1 and param.
struct Level1Operands {
  const Problem& problem;
  DeviceOperand x;
  DeviceOperand y;
  View results;
  View peer_places;  ///< the results of a peer's iamax and iamin: i32, from 1

  /// Element k of each member of x, or the real part of it.
  View number(Index k, bool real_part = false) const;
};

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

struct Level2Operands {
  const Problem& problem;
  MatrixData data;
  DeviceOperand a;
  DeviceOperand x;
  DeviceOperand y;
  Matrix matrix;  ///< a, with the routine's structure and transpose
};

/// Keeps a matrix from case to case, since copying one to the host for a check takes far longer
/// than timing it. What it gives is valid until it is next asked to provide.
class MatrixStore {
 public:
  explicit MatrixStore(Queue& queue) : queue_{queue} {}

  /// `calls` is how often a triangular routine will overwrite x with its own result.
  Level2Operands provide(const Problem& problem, Index calls, bool poisoned);

  /// The matrix's values, for a routine that does not write it.
  HostElements on_host(const View& storage);

 private:
  bool suits(const Problem& problem, const MatrixData& wanted) const;

  Queue& queue_;
  std::optional<View> buffer_;
  std::optional<MatrixData> held_;
  Index offset_ = 0;  ///< of the held matrix in the buffer
  bool updated_ = false;
  std::optional<Memory> host_room_;
  Index copied_ = 0;  ///< how many of the held elements are in host_room_
};

DeviceOperand vector_operand(Queue& queue, const Problem& problem, Operand operand);

void fill_matrix(Queue& queue, const Problem& problem, const MatrixData& data, const View& storage);

/// Sets a run of a matrix's storage to plain data.
void fill_run(Queue& queue, const Problem& problem, const View& storage, Run run);

/// The gaps between elements hold NaN, so reading one shows in the result.
void fill_vector(Queue& queue, const Problem& problem, Operand operand, const View& storage);

/// Numbers of an f32, f64, c32 or c64 type. One that is too large for it becomes infinite.
View device_numbers(Queue& queue, Type type, const std::vector<Complex>& values);

}  // namespace headrace::cli
