#pragma once

// Random fills that give the same bits on every device. docs/random.md specifies them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "headrace/constant.hpp"
#include "headrace/constructors.hpp"
#include "headrace/export.hpp"
#include "headrace/matrix.hpp"
#include "headrace/queue.hpp"
#include "headrace/shard.hpp"
#include "headrace/view.hpp"

namespace headrace {

enum class Engine : std::uint8_t { philox4x32_10, philox4x32_7, threefry4x32_20, philox4x64_10 };

/// As in "philox4x32-10".
HEADRACE_API std::string_view name_of(Engine engine);

/// The engine of that name, in either case.
HEADRACE_API Engine engine_named(std::string_view name);

struct GeneratorOptions {
  Engine engine = Engine::philox4x32_10;
  std::uint64_t stream = 0;  ///< the streams of one seed are independent
  Index position = 0;
};

/// In [low, high), after rounding to the type.
struct Uniform {
  double low = 0;
  double high = 1;
  /// Only the multiples of 2^-bits in the range, all equally likely.
  std::optional<int> bits = {};
};

/// The whole numbers from low to high, all equally likely.
struct Integers {
  Constant low = 0;
  Constant high = 2;
  Endpoint endpoint = Endpoint::excluded;
};

struct Normal {
  double mean = 0;
  double stddev = 1;
  /// Rounds to the nearest multiple of 2^-bits.
  std::optional<int> bits = {};
};

/// A seed and a position in its stream: a small value, which belongs to no device.
///
/// A fill gives its elements the next positions, last axis fastest, and moves past them. An
/// element's value depends only on the engine, seed, stream, position, distribution and type.
/// The two parts of a complex element or a 4-bit pair are drawn apart, each from the distribution.
class HEADRACE_API Generator {
 public:
  /// Takes its seed from the system. seed() gives it, so that a run can be repeated.
  Generator();

  explicit Generator(std::uint64_t seed, const GeneratorOptions& options = {});

  Engine engine() const { return engine_; }
  std::uint64_t seed() const { return seed_; }
  std::uint64_t stream() const { return stream_; }
  Index position() const { return position_; }

  /// Moves past `count` elements of any type, or back if it is negative, in constant time.
  void advance(Index count);

  /// One line of JSON, which restore() takes in this and every later release.
  std::string save() const;
  static Generator restore(std::string_view saved);

  bool operator==(const Generator&) const = default;

  /// Every bit of an element is random, so a real may be NaN. A bool has one bit, and a tf32 19.
  void raw(Queue& queue, const View& out);

  /// An integer type gets the whole numbers in the range.
  void uniform(Queue& queue, const View& out, const Uniform& distribution = {});

  void integers(Queue& queue, const View& out, const Integers& distribution);

  /// Rounded to the type, and held to its finite range.
  void normal(Queue& queue, const View& out, const Normal& distribution = {});

  /// 1 with this probability, and otherwise 0.
  void bernoulli(Queue& queue, const View& out, double probability = 0.5);

  // These set only the elements that `a` references. A(i, j) does not depend on the storage, the
  // layout, or which triangle of a symmetric or Hermitian matrix is stored. They move past
  // rows * columns positions for each member of a batch.

  /// A Hermitian diagonal is real.
  void uniform(Queue& queue, const Matrix& a, const Uniform& distribution = {});

  /// A Hermitian, or real symmetric, matrix whose eigenvalues are within `spread` of 1.
  void positive_definite(Queue& queue, const Matrix& a, double spread = 0.5);

  /// A triangular or any other matrix whose singular values are within `spread` of 1.
  void well_conditioned(Queue& queue, const Matrix& a, double spread = 0.5);

  // A shard gets the values that it would have in the whole matrix, and these move as far.
  void uniform(Queue& queue, const Shard& a, const Uniform& distribution = {});
  void positive_definite(Queue& queue, const Shard& a, double spread = 0.5);
  void well_conditioned(Queue& queue, const Shard& a, double spread = 0.5);

 private:
  Engine engine_;
  std::uint64_t seed_;
  std::uint64_t stream_;
  Index position_;
};

}  // namespace headrace
