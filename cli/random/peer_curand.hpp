#pragma once

#include <array>
#include <memory>

#include "core/shared_library.hpp"
#include "random/fill.hpp"

namespace headrace::cli {

struct CurandEngine {
  const char* label;
  const char* field;  ///< of its time, in json and csv
  int rng_type;       ///< a curandRngType_t
};

inline constexpr std::array<CurandEngine, 2> curand_engines{
    {{"Philox", "curand_philox_us", 161}, {"XORWOW", "curand_xorwow_us", 101}}};

/// cuRAND's host API, loaded at run time, on a queue's stream.
class CurandPeer {
 public:
  explicit CurandPeer(const Queue& queue);

  /// For each of curand_engines, a call that fills `out` as the row does. Empty if cuRAND has none.
  std::vector<Timer::Work> bind(const Fill& fill, const View& out) const;

 private:
  detail::SharedLibrary library_;
  std::vector<std::shared_ptr<void>> generators_;
};

}  // namespace headrace::cli
