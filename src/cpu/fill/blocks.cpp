#include "cpu/fill/blocks.hpp"

#include "problems/host_dialect.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fill/blocks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using namespace host_dialect;

// clang-format off
#include "kernels/fill/random/threefry.h"

namespace narrow {
#include "kernels/fill/random/word32.h"
#include "kernels/fill/random/philox.h"
#include "kernels/fill/random/blocks.h"
}

namespace wide {
#include "kernels/fill/random/word64.h"
#include "kernels/fill/random/philox.h"
#include "kernels/fill/random/blocks.h"
}
// clang-format on

// A word is the low half of a 64-bit lane, and the high half is ignored: so a round of Philox4x32
// needs no shuffle.
namespace vectors {

constexpr hn::CappedTag<u64, 8> d;
constexpr hn::Repartition<unsigned, decltype(d)> halves;
using Word = hn::Vec<decltype(d)>;

FUNCTION Word multiplier(int k) { return hn::Set(d, narrow::multiplier(k)); }
FUNCTION Word key_step(int k) { return hn::Set(d, narrow::key_step(k)); }

FUNCTION Word wide_product(Word a, Word b, Word* high) {
  const Word product = hn::MulEven(hn::BitCast(halves, a), hn::BitCast(halves, b));
  *high = hn::ShiftRight<32>(product);
  return product;
}

#include "kernels/fill/random/philox.h"

FUNCTION Word joined(Word low, Word high) {
  return hn::BitCast(
      d, hn::OddEven(hn::BitCast(halves, hn::ShiftLeft<32>(high)), hn::BitCast(halves, low)));
}

template <int rounds>
void make_philox_blocks(RandomKey key, u64 first, u64 step, Index count, unsigned* words) {
  constexpr Index lanes = hn::MaxLanes(d);
  std::array<u64, lanes> first_numbers{};
  for (Index k = 0; k < lanes; ++k) first_numbers[k] = first + k * step;
  Word numbers = hn::LoadU(d, first_numbers.data());
  const u64 upper = key.stream ^ key.salt;
  for (Index b = 0; b < count; b += lanes) {
    Word x[4] = {numbers, hn::ShiftRight<32>(numbers), hn::Set(d, upper), hn::Set(d, upper >> 32)};
    philox(rounds, hn::Set(d, key.seed), hn::Set(d, key.seed >> 32), x);
    hn::StoreInterleaved2(joined(x[0], x[1]), joined(x[2], x[3]), d,
                          reinterpret_cast<u64*>(words + 4 * b));
    numbers = numbers + hn::Set(d, lanes * step);
  }
}

}  // namespace vectors
}  // namespace

void make_blocks_here(int engine, RandomKey key, u64 first, u64 step, Index count,
                      unsigned* words) {
  if (engine == PHILOX4X32_10)
    return vectors::make_philox_blocks<10>(key, first, step, count, words);
  if (engine == PHILOX4X32_7) return vectors::make_philox_blocks<7>(key, first, step, count, words);
  if (engine == THREEFRY4X32_20) {
    for (Index b = 0; b < count; ++b, first += step)
      narrow::make_block(THREEFRY4X32_20, key, first, words + 4 * b);
  } else {
    for (Index b = 0; b < count; ++b, first += step)
      wide::make_block(PHILOX4X64_10, key, first, words + 8 * b);
  }
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(make_blocks_here);

void make_blocks(int engine, const detail::RandomKey& key, detail::u64 first, detail::u64 step,
                 Index count, unsigned* words) {
  HWY_DYNAMIC_DISPATCH(make_blocks_here)(engine, key, first, step, count, words);
}

}  // namespace headrace::cpu
#endif
