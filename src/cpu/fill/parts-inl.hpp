// Loops over the parts of elements, which the compiler turns into vectors. Highway includes this
// once for each target.

#if defined(HEADRACE_FILL_PARTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HEADRACE_FILL_PARTS_INL
#undef HEADRACE_FILL_PARTS_INL
#else
#define HEADRACE_FILL_PARTS_INL
#endif

#include <hwy/highway.h>

#include <cstring>

#include "problems/host_dialect.hpp"

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE::parts {

using namespace host_dialect;

// clang-format off
#include "kernels/fill/narrowing.h"
#include "kernels/fill/random/integers.h"

namespace f32 {
using Real = float;
#include "kernels/fill/f32.h"
#include "kernels/fill/random/series_f32.h"
#include "kernels/fill/random/reals.h"
#include "kernels/fill/random/matrix_element.h"
}

namespace f64 {
using Real = double;
#include "kernels/fill/f64.h"
#include "kernels/fill/line.h"
#include "kernels/fill/random/series_f64.h"
#include "kernels/fill/random/reals.h"
#include "kernels/fill/random/matrix_element.h"
}
// clang-format on

template <class T>
FUNCTION T get(const void* from, Index k) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(from) + k * sizeof(T), sizeof(T));
  return value;
}

template <class T>
FUNCTION void set(void* to, Index k, T value) {
  std::memcpy(static_cast<std::byte*>(to) + k * sizeof(T), &value, sizeof(T));
}

/// Element k becomes make(k), which reads no other element of `to`.
template <class T, class Make>
FUNCTION void set_each(void* to, Index count, const Make& make) {
#pragma omp simd
  for (Index k = 0; k < count; ++k) set(to, k, static_cast<T>(make(k)));
}

/// From words of 32 bits to parts of 4, 8 or 16.
inline void shorten(const void* words, Index count, int bits, void* to) {
  const auto word = [words](Index k) HWY_ATTR { return get<unsigned>(words, k); };
  if (bits == 16) return set_each<std::uint16_t>(to, count, word);
  if (bits == 8) return set_each<std::uint8_t>(to, count, word);
  set_each<std::uint8_t>(to, count / 2, [word](Index k) HWY_ATTR {
    return (word(2 * k) & 15) | word(2 * k + 1) << 4;
  });
}

/// From reals in the format's range to words of 32 bits, or of 64 if the parts have as many.
template <class Real>
void encode(const void* reals, Index count, PartFormat format, void* words) {
  const auto real = [reals](Index k) HWY_ATTR { return get<Real>(reals, k); };
  if (format.is_real()) {
    if (format.mantissa_bits == 23) return set_each<float>(words, count, real);
    set_each<unsigned>(words, count, [real, format](Index k) HWY_ATTR {
      return narrowed(static_cast<float>(real(k)), format.exponent_bits, format.mantissa_bits) >>
             (32 - format.bits);
    });
  } else if (format.bits < 32) {
    set_each<int>(words, count, real);
  } else if (format.bits == 32) {
    set_each<unsigned>(words, count,
                       [real](Index k) HWY_ATTR { return static_cast<i64>(real(k)); });
  } else {
    set_each<u64>(words, count, [real](Index k) HWY_ATTR {
      return real(k) < 0 ? static_cast<u64>(static_cast<i64>(real(k))) : static_cast<u64>(real(k));
    });
  }
}

}  // namespace headrace::cpu::HWY_NAMESPACE::parts
HWY_AFTER_NAMESPACE();

#endif
