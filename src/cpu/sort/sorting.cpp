// Highway's vqsort sorts what one thread has. A line that several threads share, or of which few
// ranks are wanted, is first split into buckets, at splitters from a sorted sample. Short lines
// take a vector's lane each.

#include <hwy/contrib/sort/vqsort.h>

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

/// Splitters as a binary tree, with the children of entry j at 2j and 2j + 1.
template <class Word>
class SplitterTree {
 public:
  /// `room` holds the sample for a moment.
  SplitterTree(const Word* words, Index length, int bits, Word* room) : bits_{bits} {
    const sort::Sample sample{1, length, bits + log2_floor(samples_per_bucket), 0, 0};
    const Index count = samples_per_bucket << bits;
    for (Index k = 0; k < count; ++k) room[k] = words[sort::sampled_position(sample, 0, k)];
    sort_words(room, count);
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
        threads_{threads_for(effort_)} {}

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
  bool is_selection() const { return problem_.wanted.head <= length_ / 8; }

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
    const bool splits = length_ >= long_line && is_selection();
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

  void split(Index line, const LineMemory<Word>& memory, Index parts, int threads) const {
    // A selection gains little from more buckets than it takes to share out the wanted ones.
    const Index wanted_buckets = is_selection() ? Index{16} * threads : max_buckets;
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

    std::array<Range, max_buckets> buckets{};
    std::array<bool, max_buckets> is_wanted{};
    for (Index digit = 0, rank = 0; digit < Index{1} << bits; ++digit) {
      const Index first = rank;
      for (Index k = 0; k < parts; ++k) rank += std::exchange(memory.counts[k][digit], rank);
      buckets[digit] = {first, rank};
      is_wanted[digit] = sort::wants_any(problem_.wanted, first, rank);
    }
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
