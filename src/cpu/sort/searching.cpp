// Binary searches with no branches, several at a time so that their cache misses overlap.

#include <cstring>

#include "cpu/fused/prologue.hpp"
#include "cpu/sort/routines.hpp"
#include "cpu/sort/words.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

template <class Bits>
class TableSearch {
 public:
  explicit TableSearch(const Searching& problem)
      : problem_{problem},
        code_{sort::key_code(problem.type, false)},
        table_{static_cast<const std::byte*>(problem.table.handle) + problem.table.offset},
        answers_{static_cast<std::byte*>(problem.answers.handle) + problem.answers.offset} {}

  void run(QueueImpl& queue, fused::Executor& executor) const {
    const Index searches = problem_.source->lines.size() * problem_.source->along.size();
    const Index effort = 8 * (log2_floor(problem_.count) + 2);
    fused::PrologueJob job{executor, *problem_.source, static_cast<double>(searches * effort)};
    const auto search_with = [&](const auto& key_at) {
      constexpr Index task = 1024;
      job.share(divide_up(searches, task), [&](fused::PrologueReader& reader, Range own) {
        reader.read({own.first * task, std::min(own.end * task, searches)},
                    [&](const fused::ValueBlock& block) { search(block, key_at); });
      });
    };
    if (searches < problem_.count / 16)
      return search_with([&](Index k) { return key_of(table_, k * problem_.stride); });
    auto* const keys = static_cast<Key*>(queue.scratch(problem_.count * Index{sizeof(Key)}));
    constexpr Index part = 1 << 16;
    parallel_for(job.threads(), divide_up(problem_.count, part), [&](Index own) {
      for (Index k = own * part; k < std::min((own + 1) * part, problem_.count); ++k)
        keys[k] = key_of(table_, k * problem_.stride);
    });
    search_with([keys](Index k) { return keys[k]; });
  }

 private:
  using Keys = sort::Keys<sizeof(Bits)>;
  using Key = typename Keys::Key;
  static constexpr Index batch = 16;

  Key key_of(const std::byte* elements, Index k) const {
    Bits bits = 0;
    std::memcpy(&bits, elements + k * Index{sizeof bits}, sizeof bits);
    return Keys::merged(Keys::encoded(bits, code_), code_);
  }

  template <class KeyAt>
  void search(const fused::ValueBlock& block, const KeyAt& key_at) const {
    // The last place for a key is the first for the next one.
    const Key step = problem_.answer == sort::LAST_PLACE ? 1 : 0;
    for (Index first = 0; first < block.count; first += batch) {
      const Index count = std::min(batch, block.count - first);
      std::array<Key, batch> keys{};
      std::array<Index, batch> places{};
      for (Index k = 0; k < count; ++k) keys[k] = key_of(block.values[0], first + k) + step;
      for (Index left = problem_.count; left > 0; left /= 2) {
        for (Index k = 0; k < batch; ++k)
          places[k] += (left - left / 2) & -Index{key_at(places[k] + left / 2) < keys[k]};
      }
      for (Index k = 0; k < count; ++k) {
        const Index place = keys[k] < step ? problem_.count : places[k];
        if (problem_.answer == sort::IS_MEMBER) {
          reinterpret_cast<bool*>(answers_)[block.first + first + k] =
              place < problem_.count && keys[k] <= Keys::last_number(code_) &&
              key_at(place) == keys[k];
        } else {
          reinterpret_cast<Index*>(answers_)[block.first + first + k] = place;
        }
      }
    }
  }

  const Searching& problem_;
  sort::KeyCode code_;
  const std::byte* table_;
  std::byte* answers_;
};

}  // namespace

void run_searching(QueueImpl& queue, fused::Executor& executor, const Searching& problem) {
  with_bits_of(problem.type,
               [&]<class Bits>(Bits) { TableSearch<Bits>{problem}.run(queue, executor); });
}

}  // namespace headrace::cpu
