#include "cpu/roof.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "core/index_math.hpp"
#include "cpu/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/roof.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Word = std::uint32_t;
constexpr hn::ScalableTag<Word> d;
constexpr Index lanes = hn::MaxLanes(d);
constexpr Word ones = ~Word{0};

bool has_block_of_ones(const Word* words, Index count) {
  for (Index w = 0; w < count; w += 4) {
    if ((words[w] & words[w + 1] & words[w + 2] & words[w + 3]) == ones) return true;
  }
  return false;
}

bool read_words(const Word* words, Index count) {
  // One core fetches more from several streams than from one.
  constexpr Index streams = 4;
  const Index length = count / (streams * 4 * lanes) * 4 * lanes;
  auto largest = hn::Zero(d);
  for (Index w = 0; w < length; w += lanes) {
    for (Index s = 0; s < streams; ++s) {
      largest = hn::Max(largest, hn::Load(d, words + s * length + w));
    }
  }
  const bool saw_ones = !hn::AllFalse(d, hn::Eq(largest, hn::Set(d, ones)));
  const Index cleared = saw_ones ? 0 : streams * length;
  return has_block_of_ones(words + cleared, count - cleared);
}

// Streaming stores write a line without first reading it.
void fill_words(Word* words, Index first, Index end) {
  const Word multiplier = detail::roof_fill_multiplier;
  auto values = hn::Mul(hn::Iota(d, static_cast<Word>(first)), hn::Set(d, multiplier));
  Index w = first;
  for (; w + lanes <= end; w += lanes) {
    hn::Stream(values, d, words + w);
    values = hn::Add(values, hn::Set(d, static_cast<Word>(lanes) * multiplier));
  }
  for (; w < end; ++w) words[w] = static_cast<Word>(w) * multiplier;
  hwy::FlushStream();
}

void copy_words(const Word* source, Word* target, Index count) {
  Index w = 0;
  for (; w + lanes <= count; w += lanes) hn::Stream(hn::Load(d, source + w), d, target + w);
  std::copy(source + w, source + count, target + w);
  hwy::FlushStream();
}

}  // namespace

void pass_over_words(const detail::RoofPass& pass, Index first, Index end) {
  const auto* source = static_cast<const Word*>(pass.source);
  auto* target = static_cast<Word*>(pass.target);
  if (pass.traffic == Traffic::fill) {
    fill_words(target, first, end);
  } else if (pass.traffic == Traffic::copy) {
    copy_words(source + first, target + first, end - first);
  } else if (read_words(source + first, end - first)) {
    std::atomic_ref{*target}.store(1);
  }
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(pass_over_words);

namespace {

/// Threads start evenly spaced in the working set, so that none hits what another has just fetched.
void reread(const detail::RoofPass& pass) {
  constexpr Index unit_words = detail::reread_unit_bytes / 4;
  const Index units = pass.blocks * detail::roof_block_bytes / detail::reread_unit_bytes;
  const Index all_units = units * pass.passes;
  const int threads = threads_for(static_cast<double>(all_units * detail::reread_unit_bytes));
  parallel_for(threads, threads, [&](Index share) {
    Index first = units * share / threads;
    for (Index left = (all_units + share) / threads; left > 0; first = 0) {
      const Index count = std::min(left, units - first);
      HWY_DYNAMIC_DISPATCH(pass_over_words)(pass, first * unit_words, (first + count) * unit_words);
      left -= count;
    }
  });
}

}  // namespace

void run_roof_pass(const detail::RoofPass& pass) {
  if (pass.passes > 0) return reread(pass);
  const Index words = pass.blocks * detail::roof_block_bytes / 4;
  const int threads = threads_for(4.0 * static_cast<double>(words));
  const Index words_per_task =
      std::min(Index{1} << 19, detail::round_up(detail::divide_up(words, threads), 1024));
  parallel_for(threads, detail::divide_up(words, words_per_task), [&](Index task) {
    const Index first = task * words_per_task;
    HWY_DYNAMIC_DISPATCH(pass_over_words)(pass, first, std::min(words, first + words_per_task));
  });
}

}  // namespace headrace::cpu
#endif
