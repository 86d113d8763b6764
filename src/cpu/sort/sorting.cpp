// Highway's vqsort sorts what one thread has. A line that several threads share, or of which few
// ranks are wanted, is first split into buckets, at splitters from a sorted sample. For a few ranks
// those lie just either side of each, and vectors do the splitting. Short lines take a vector's
// lane each.

#include <hwy/contrib/sort/vqsort.h>

#include <cmath>

#include "cpu/fused/prologue.hpp"
#include "cpu/sort/routines.hpp"
#include "cpu/sort/words.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

constexpr Index max_buckets = 256;
constexpr Index samples_per_bucket = 8;

/// From here a line is worth splitting.
constexpr Index long_line = 4096;

template <class Word>
void sort_words(Word* words, Index count) {
  if (count <= 12) return std::sort(words, words + count);
  static thread_local const hwy::Sorter sorter;
  using Lane = std::conditional_t<sizeof(Word) == 16, hwy::uint128_t, Word>;
  sorter(reinterpret_cast<Lane*>(words), static_cast<std::size_t>(count), hwy::SortAscending{});
}

using Counts = std::array<Index, max_buckets>;

/// The memory that one line is sorted in.
template <class Word>
struct LineMemory {
  static Index bytes(Index length, bool is_split, Index parts) {
    const Index word_bytes = round_up(length * Index{sizeof(Word)}, 64);
    if (!is_split) return word_bytes;
    return 2 * word_bytes + parts * Index{sizeof(Counts)} + round_up(length, 64);
  }

  LineMemory(void* memory, Index length, bool is_split, Index parts)
      : words{static_cast<Word*>(memory)} {
    if (!is_split) return;
    const Index pitch = bytes(length, false, 0) / Index{sizeof(Word)};
    moved = words + pitch;
    counts = reinterpret_cast<Counts*>(moved + pitch);
    digits = reinterpret_cast<std::uint8_t*>(counts + parts);
  }

  Word* words;
  Word* moved = nullptr;
  Counts* counts = nullptr;  // for each part of the line
  std::uint8_t* digits = nullptr;
};

/// Sorts 2^bits of a line's words into `sample`.
template <class Word>
void draw_sample(const Word* words, Index length, Index bits, Word* sample) {
  const sort::Sample strata{1, length, bits, 0, 0};
  for (Index k = 0; k < Index{1} << bits; ++k)
    sample[k] = words[sort::sampled_position(strata, 0, k)];
  sort_words(sample, Index{1} << bits);
}

/// The ranges of ranks in a sample that all but surely enclose the wanted ranks of its line, from
/// the lowest. They may reach past its ends.
std::vector<Range> ranges_around(const sort::Wanted& wanted, Index length, Index samples) {
  const auto around = [&](Index rank) {
    const double share = static_cast<double>(rank) / static_cast<double>(length);
    const double middle = share * static_cast<double>(samples);
    const double margin = 3 * std::sqrt(middle * (1 - share)) + 3;
    return Range{static_cast<Index>(middle - margin), static_cast<Index>(middle + margin)};
  };
  std::vector<Index> ranks(wanted.ranks, wanted.ranks + wanted.picks);
  std::ranges::sort(ranks);
  std::vector<Range> ranges;
  if (wanted.head > 0) ranges.push_back({0, around(wanted.head).end});
  for (const Index rank : ranks) {
    const Range own = around(rank);
    if (ranges.empty() || own.first > ranges.back().end) ranges.push_back(own);
    ranges.back().end = std::max(ranges.back().end, own.end);
  }
  return ranges;
}

/// Splitters as a binary tree, with the children of entry j at 2j and 2j + 1.
template <class Word>
class SplitterTree {
 public:
  /// `room` holds the sample for a moment.
  SplitterTree(const Word* words, Index length, int bits, Word* room) : bits_{bits} {
    draw_sample(words, length, bits + log2_floor(samples_per_bucket), room);
    for (unsigned border = 1; border < 1U << bits; ++border) {
      tree_[(1U << bits | border) >> (std::countr_zero(border) + 1)] =
          room[border * samples_per_bucket];
    }
  }

  /// Several searches run together, as each waits for its own loads.
  template <int Count>
  void classify(const Word* words, std::uint8_t* __restrict digits, Counts& counts) const {
    std::array<std::size_t, Count> entries{};
    entries.fill(1);
    for (int level = 0; level < bits_; ++level) {
      for (int k = 0; k < Count; ++k)
        entries[k] += entries[k] + (tree_[entries[k]] < words[k] ? 1 : 0);
    }
    for (int k = 0; k < Count; ++k) {
      const std::size_t digit = entries[k] - (std::size_t{1} << bits_);
      digits[k] = static_cast<std::uint8_t>(digit);
      ++counts[digit];
    }
  }

 private:
  int bits_;
  std::array<Word, max_buckets> tree_{};
};

template <class Word>
class LineSorter {
 public:
  LineSorter(const Sorting& problem, const WordLoops& loops)
      : problem_{problem},
        loops_{loops},
        code_{sort::key_code(problem.type, problem.descending)},
        lines_{problem.lines},
        length_{problem.length},
        effort_{8.0 * static_cast<double>(lines_ * length_) * sizeof(Word)},
        threads_{threads_for(effort_)},
        needed_{problem.settled ? *problem.settled : problem.wanted} {
    if (length_ < long_line || !is_selection() || !loops.count_under) return;
    // Sorting the sample then takes about as long as sorting what lies in the ranges.
    sample_bits_ = 2 * log2_floor(length_) / 3;
    ranges_ = ranges_around(needed_, length_, Index{1} << sample_bits_);
    // Each bucket takes a pass of its own. A long head is better sorted by several threads.
    if (ranges_.size() > 4 || (!problem.settled && needed_.head > length_ / (8 * threads_)))
      ranges_.clear();
  }

  void run(fused::Executor& executor) const {
    if (loops_.sort_lines && length_ <= longest_in_lanes && lines_ >= lines_in_lanes) {
      sort_in_lanes(executor);
    } else if (threads_ == 1 || lines_ >= 2 * Index{threads_} || length_ < 8 * long_line) {
      sort_each_alone(executor);
    } else {
      sort_each_together(executor);
    }
  }

 private:
  bool is_selection() const { return needed_.head <= length_ / 8; }

  /// Calls work(reader, memory, first line) for every `step` lines. A thread has `bytes` of memory.
  template <class Work>
  void share_lines(fused::Executor& executor, Index step, Index bytes, const Work& work) const {
    const Index steps = divide_up(lines_, step);
    const Index users = std::min<Index>(threads_, steps);
    *problem_.workspace_bytes = users * bytes;
    if (!problem_.source) return;
    fused::PrologueJob job{executor, *problem_.source, effort_};
    const Index run = std::max<Index>(1, std::min(steps / (8 * users), 65536 / (step * length_)));
    std::atomic<Index> next = 0;
    job.share(users, [&](fused::PrologueReader& reader, Range own) {
      for (Index first = next.fetch_add(run); first < steps; first = next.fetch_add(run)) {
        for (Index k = first; k < std::min(first + run, steps); ++k)
          work(reader, static_cast<std::byte*>(problem_.workspace) + own.first * bytes, k * step);
      }
    });
  }

  void sort_in_lanes(fused::Executor& executor) const {
    const auto sort_some = [&](fused::PrologueReader& reader, void* memory, Index first) {
      auto* const words = static_cast<Word*>(memory);
      const Index count = std::min(lines_in_lanes, lines_ - first);
      if (!problem_.indices.handle) read(reader, first, {0, count * length_}, words);
      for (Index k = 0; problem_.indices.handle && k < count; ++k)
        read(reader, first + k, {0, length_}, words + k * length_);
      loops_.sort_lines(words, length_);
      if (problem_.wanted.head == length_) return store(first, 0, words, count * length_);
      for (Index k = 0; k < count; ++k) store_wanted(first + k, words + k * length_, {0, length_});
    };
    share_lines(executor, lines_in_lanes, lines_in_lanes * length_ * Index{sizeof(Word)},
                sort_some);
  }

  void sort_each_alone(fused::Executor& executor) const {
    const bool splits =
        problem_.settled ? !ranges_.empty() : length_ >= long_line && is_selection();
    share_lines(executor, 1, LineMemory<Word>::bytes(length_, splits, 1),
                [&](fused::PrologueReader& reader, void* own, Index line) {
                  const LineMemory<Word> memory{own, length_, splits, 1};
                  read(reader, line, {0, length_}, memory.words);
                  splits ? split(line, memory, 1, 1) : finish(line, memory.words, {0, length_});
                });
  }

  void sort_each_together(fused::Executor& executor) const {
    const Index parts = std::min(Index{4} * threads_, length_ / long_line);
    *problem_.workspace_bytes = LineMemory<Word>::bytes(length_, true, parts);
    if (!problem_.source) return;
    fused::PrologueJob job{executor, *problem_.source, effort_};
    const LineMemory<Word> memory{problem_.workspace, length_, true, parts};
    for (Index line = 0; line < lines_; ++line) {
      job.share(parts, [&](fused::PrologueReader& reader, Range own) {
        read(reader, line, {part(own.first, parts).first, part(own.end, parts).first},
             memory.words);
      });
      split(line, memory, parts, threads_);
    }
  }

  Range part(Index k, Index parts) const {
    return {k * length_ / parts, (k + 1) * length_ / parts};
  }

  void read(fused::PrologueReader& reader, Index line, Range positions, Word* words) const {
    const Index start = line * length_;
    reader.read({start + positions.first, start + positions.end},
                [&](const fused::ValueBlock& block) {
                  const Index position = block.first - start;
                  loops_.encode(block.values[0], block.count, position, code_, words + position);
                });
  }

  /// From a place in a line of the results.
  void store(Index line, Index place, const Word* words, Index count) const {
    const auto at = [&](const Address& result, Index bytes) -> std::byte* {
      if (!result.handle) return nullptr;
      return static_cast<std::byte*>(result.handle) + result.offset +
             (line * (problem_.wanted.head + problem_.wanted.picks) + place) * bytes;
    };
    loops_.decode(words, count, code_, at(problem_.values, size_of(problem_.type)),
                  reinterpret_cast<Index*>(at(problem_.indices, 8)));
  }

  /// The words of these ranks are in their places.
  void store_wanted(Index line, const Word* words, Range ranks) const {
    const sort::Wanted& wanted = problem_.wanted;
    if (ranks.first < wanted.head)
      store(line, ranks.first, words + ranks.first, std::min(ranks.end, wanted.head) - ranks.first);
    for (Index k = 0; k < wanted.picks; ++k) {
      const Index rank = wanted.ranks[k];
      if (rank >= ranks.first && rank < ranks.end) store(line, wanted.head + k, words + rank, 1);
    }
  }

  void finish(Index line, Word* words, Range ranks) const {
    sort_words(words + ranks.first, ranks.size());
    store_wanted(line, words, ranks);
  }

  /// Gives the ranks of each bucket, and turns each count into the rank of its first word.
  static std::vector<Range> lay_out(Counts* counts, Index parts, Index buckets) {
    std::vector<Range> ranks(buckets);
    for (Index digit = 0, rank = 0; digit < buckets; ++digit) {
      const Index first = rank;
      for (Index k = 0; k < parts; ++k) rank += std::exchange(counts[k][digit], rank);
      ranks[digit] = {first, rank};
    }
    return ranks;
  }

  /// Calls work(words, count) on pieces that stay in the first cache over several passes.
  template <class Work>
  static void in_pieces(const Word* words, Range positions, const Work& work) {
    constexpr Index piece = 8192 / sizeof(Word);
    for (Index first = positions.first; first < positions.end; first += piece)
      work(words + first, std::min(piece, positions.end - first));
  }

  /// The lowest word of each bucket. One starts at each range, and one just after it.
  std::vector<Word> borders_of_ranges(const LineMemory<Word>& memory) const {
    draw_sample(memory.words, length_, sample_bits_, memory.moved);
    std::vector<Word> lows{0};
    const auto add = [&](Word low) {
      if (low > lows.back()) lows.push_back(low);
    };
    for (const auto [first, end] : ranges_) {
      if (first > 0) add(memory.moved[first]);
      if (end < Index{1} << sample_bits_) add(memory.moved[end] + 1);
    }
    return lows;
  }

  /// Each bucket keeps its words' order, so a partition does not depend on the threads.
  void split_around_ranks(Index line, const LineMemory<Word>& memory, Index parts,
                          int threads) const {
    const std::vector<Word> lows = borders_of_ranges(memory);
    const Index last = std::ssize(lows) - 1;
    parallel_for(threads, parts, [&](Index k) {
      Counts& counts = memory.counts[k];
      std::fill_n(counts.begin(), last, 0);
      in_pieces(memory.words, part(k, parts), [&](const Word* words, Index count) {
        for (Index b = 0; b < last; ++b) counts[b] += loops_.count_under(words, count, lows[b + 1]);
      });
      counts[last] = part(k, parts).size();
      for (Index b = last; b > 0; --b) counts[b] -= counts[b - 1];
    });

    const std::vector<Range> buckets = lay_out(memory.counts, parts, last + 1);
    const auto is_needed = [&](Index b) {
      return sort::wants_any(needed_, buckets[b].first, buckets[b].end);
    };
    std::vector<Index> moving;
    for (Index b = 0; b <= last; ++b) {
      if (problem_.settled || is_needed(b)) moving.push_back(b);
    }
    parallel_for(threads, parts, [&](Index k) {
      Counts next = memory.counts[k];
      in_pieces(memory.words, part(k, parts), [&](const Word* words, Index count) {
        for (const Index b : moving) {
          const Index end = k + 1 < parts ? memory.counts[k + 1][b] : buckets[b].end;
          next[b] +=
              loops_.copy_between(words, count, lows[b], b < last ? lows[b + 1] - 1 : ~Word{},
                                  memory.moved + next[b], end - next[b]);
        }
      });
    });
    parallel_for(threads, last + 1, [&](Index b) {
      if (is_needed(b)) finish(line, memory.moved, buckets[b]);
    });
    if (!problem_.settled) return;
    parallel_for(threads, parts,
                 [&](Index k) { store_wanted(line, memory.moved, part(k, parts)); });
  }

  void split(Index line, const LineMemory<Word>& memory, Index parts, int threads) const {
    if constexpr (sizeof(Word) <= 8) {
      if (!ranges_.empty()) return split_around_ranks(line, memory, parts, threads);
    }
    // A selection gains little from more buckets than it takes to share out the wanted ones.
    const Index wanted_buckets =
        is_selection() && !problem_.settled ? Index{16} * threads : max_buckets;
    const auto bits = static_cast<int>(
        log2_floor(std::min({max_buckets, wanted_buckets, length_ / (long_line / 16)})));
    const SplitterTree<Word> tree{memory.words, length_, bits, memory.moved};
    parallel_for(threads, parts, [&](Index k) {
      Counts counts{};
      auto [first, end] = part(k, parts);
      for (; first + 8 <= end; first += 8)
        tree.template classify<8>(memory.words + first, memory.digits + first, counts);
      for (; first < end; ++first)
        tree.template classify<1>(memory.words + first, memory.digits + first, counts);
      memory.counts[k] = counts;
    });

    const std::vector<Range> buckets = lay_out(memory.counts, parts, Index{1} << bits);
    std::array<bool, max_buckets> is_wanted{};
    std::ranges::transform(buckets, is_wanted.begin(), [&](Range ranks) {
      return sort::wants_any(problem_.wanted, ranks.first, ranks.end);
    });
    parallel_for(threads, parts, [&](Index k) {
      Counts next = memory.counts[k];
      const auto [words, moved, counts, digits] = memory;
      const auto [first, end] = part(k, parts);
      for (Index position = first; position < end; ++position) {
        const std::uint8_t digit = digits[position];
        if (is_wanted[digit]) moved[next[digit]++] = words[position];
      }
    });
    parallel_for(threads, Index{1} << bits, [&](Index digit) {
      if (is_wanted[digit]) finish(line, memory.moved, buckets[digit]);
    });
  }

  const Sorting& problem_;
  WordLoops loops_;
  sort::KeyCode code_;
  Index lines_;
  Index length_;
  double effort_;  // as the bytes that could be copied meanwhile
  int threads_;
  const sort::Wanted& needed_;  // the ranks that must be in their places
  Index sample_bits_ = 0;
  std::vector<Range> ranges_;  // of the sample, if the line is split around those ranks
};

}  // namespace

void run_sorting(QueueImpl& /*queue*/, fused::Executor& executor, const Sorting& problem) {
  const WordLoops loops =
      word_loops(problem.type, problem.indices.handle != nullptr, problem.length);
  if (loops.word_bytes == 4) return LineSorter<std::uint32_t>{problem, loops}.run(executor);
  if (loops.word_bytes == 8) return LineSorter<std::uint64_t>{problem, loops}.run(executor);
  LineSorter<Uint128>{problem, loops}.run(executor);
}

}  // namespace headrace::cpu
