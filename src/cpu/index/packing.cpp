#include "cpu/index/packing.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/index/packing.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

Index truths_to_bits(const std::uint8_t* truths, Index count, std::uint8_t* bits) {
  constexpr hn::CappedTag<std::uint8_t, 64> d;
  std::size_t total = 0;
  for (Index k = 0; k < count; k += hn::MaxLanes(d)) {
    const auto is_true = hn::Ne(hn::LoadU(d, truths + k), hn::Zero(d));
    std::array<std::uint8_t, 8> own{};
    hn::StoreMaskBits(d, is_true, own.data());
    std::memcpy(bits + k / 8, own.data(), hn::MaxLanes(d) / 8);
    total += hn::CountTrue(d, is_true);
  }
  return static_cast<Index>(total);
}

/// Of 64 values. Each store is of a whole vector.
template <class T>
std::byte* compress_word(const std::byte* values, std::uint64_t word, std::byte* packed) {
  constexpr hn::ScalableTag<T> d;
  constexpr std::size_t lanes = hn::MaxLanes(d);
  for (std::size_t k = 0; k < 64; k += lanes, word >>= lanes) {
    const std::uint64_t own = word & ((1U << lanes) - 1);
    const auto mask = hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&own));
    hn::StoreU(hn::Compress(hn::LoadU(d, reinterpret_cast<const T*>(values) + k), mask), d,
               reinterpret_cast<T*>(packed));
    packed += sizeof(T) * std::popcount(own);
  }
  return packed;
}

template <Index bytes>
std::byte* pack_of_size(const Candidates& given, const std::uint64_t* bits, std::byte* packed,
                        const std::byte* end) {
  using Word = std::conditional_t<bytes == 4, std::uint32_t, std::uint64_t>;
  const std::byte* values = given.values;
  for (Index place = given.places.first, count = 0; place < given.places.end;
       place += count, values += count * bytes) {
    count = std::min(64 - place % 64, given.places.end - place);
    std::uint64_t word = bits[place / 64] >> place % 64 & ~std::uint64_t{0} >> (64 - count);
    if (word == ~std::uint64_t{0}) {
      packed = std::copy_n(values, 64 * bytes, packed);
    } else if (bytes == sizeof(Word) && count == 64 && std::popcount(word) > 8 &&
               end - packed >= 64 * bytes) {
      packed = compress_word<Word>(values, word, packed);
    } else {
      for (; word != 0; word &= word - 1, packed += bytes)
        std::memcpy(packed, values + bytes * std::countr_zero(word), bytes);
    }
  }
  return packed;
}

std::byte* pack_values(const Candidates& given, const std::uint64_t* bits, std::byte* packed,
                       const std::byte* end) {
  constexpr std::array loops{pack_of_size<1>, pack_of_size<2>, pack_of_size<4>, pack_of_size<8>,
                             pack_of_size<16>};
  return loops[std::countr_zero(static_cast<unsigned>(given.bytes))](given, bits, packed, end);
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(truths_to_bits);
HWY_EXPORT(pack_values);

Index pack_truths(const std::uint8_t* truths, Index count, std::uint8_t* bits) {
  return HWY_DYNAMIC_DISPATCH(truths_to_bits)(truths, count, bits);
}

std::byte* pack_chosen(const Candidates& given, const std::uint64_t* bits, std::byte* packed,
                       const std::byte* end) {
  return HWY_DYNAMIC_DISPATCH(pack_values)(given, bits, packed, end);
}

}  // namespace headrace::cpu
#endif
