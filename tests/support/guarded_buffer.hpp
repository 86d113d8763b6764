#pragma once

#include <complex>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "headrace/headrace.hpp"
#include "reference/numbers.hpp"

namespace headrace::testing {

using Wide = std::complex<long double>;

/// In [-1, 1), and exact in `type`.
Wide random_element(std::mt19937_64& random, Type type);

using Expected = reference::Sum;

/// Device memory with a host mirror. Whatever is not set holds NaN, and so do guards on both sides.
class GuardedBuffer {
 public:
  /// Element 0 lies `shift` reals past an aligned address, so an odd shift misaligns complex ones.
  GuardedBuffer(Queue& queue, Type type, Index size, Index shift);

  void set(Index k, Wide value);
  void set_real_part(Index k, long double value);

  /// Uploads the mirror, and views all the elements.
  View upload();

  /// What the device now holds.
  std::vector<Wide> elements();

  /// Element k must come out within `tolerance * expected.scale`.
  void expect(Index k, Expected expected);

  /// Describes the first element that is wrong, or that changed unexpectedly; else is empty.
  std::string first_fault(long double tolerance);

 private:
  Index parts() const { return is_complex(type_) ? 2 : 1; }
  std::vector<double> download();

  Queue* queue_;
  Type type_;
  Index size_;
  Index first_;
  std::vector<double> reals_;
  std::vector<std::optional<Expected>> expected_;
  View device_reals_;
};

}  // namespace headrace::testing
