// Plans the kernels of kernels/sort/. Lines that fit a tile take one. Longer ones are split into
// buckets that do, at splitters from a sample that is sorted in the same way, unless their keys are
// so short that a radix sort is faster. The launches depend on the shape alone, so the host never
// waits.

#include "core/index_math.hpp"
#include "gpu/sort/routines.hpp"
#include "gpu/sort/source.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

constexpr int items_per_thread = 16;
constexpr int radix = sort::RADIX;
constexpr Index radix_tile = Index{radix} * items_per_thread;

/// Some lines to sort, and where their results go.
struct SortTask {
  Index lines;
  Index length;
  sort::KeyCode code;
  sort::Wanted wanted;
  std::optional<Address> values;
  std::optional<Address> indices;
  std::optional<Address> payload = {};

  sort::Results results() const {
    return {values ? values->offset : -1, indices ? indices->offset : 0, wanted};
  }
  void* value_memory() const { return values ? values->handle : nullptr; }
  void* index_memory() const { return indices ? indices->handle : nullptr; }

  /// Whether it pays to move only the buckets that hold wanted ranks.
  bool is_selection() const { return wanted.head <= length / 8; }
};

struct ItemMemory {
  Address keys;
  Address ties;
};

const SourceRecipes& sort_recipes(std::vector<std::string_view> files,
                                  const std::vector<std::string>& kernels) {
  files.insert(files.begin(), "sort/items.h");
  return *new SourceRecipes{files, kernels, {"KEY_BYTES", "HAS_TIES", "GROUP_SIZE", "ITEMS"}};
}

class Sorter {
 public:
  Sorter(GpuQueue& queue, const Sorting& problem)
      : queue_{queue},
        workspace_{problem.workspace},
        key_bytes_{size_of(problem.type)},
        position_bytes_{problem.length >> 31 == 0 ? 4 : 8},
        key_bits_{problem.bits > 0 ? problem.bits : 8 * key_bytes_},
        has_ties_{problem.indices.handle != nullptr} {
    const Index item_bytes = std::max<Index>(key_bytes_, 4) + (has_ties_ ? position_bytes_ : 0);
    const Index room = suits_large_groups(queue) ? 32 << 10 : 16 << 10;
    const Index items = power_of_two_below(room / item_bytes);
    group_size_ =
        group_size_on(queue, static_cast<int>(std::min<Index>(items / items_per_thread, 256)));
    // A pass has the keys on chip, and then the ties.
    const Index moved = room / std::max<Index>({key_bytes_, has_ties_ ? position_bytes_ : 4, 4});

    pass_group_size_ =
        group_size_on(queue, std::min(static_cast<int>(moved / items_per_thread), 512));
  }

  Index workspace_bytes(const SortTask& task) {
    Source stored{queue_, Address{}};
    if (task.length > tile()) queue_.rehearse([&] { sort(stored, task); });
    return used_;
  }

  void sort(Source& source, const SortTask& task) {
    if (task.length <= tile()) return sort_lines(source, task);
    if (key_bytes_ == 1 && !has_ties_ && position_bytes_ == 4 && task.wanted.head == task.length &&
        group_size_ == 256)
      return count_bytes(source, task);
    if (suits_radix_sort(task)) return sort_by_digits(source, task);
    // A bucket's size has a deviation of 1/sqrt(samples) of its mean, and few should outgrow a
    // tile.
    const Index bucket_bits = log2_floor(divide_up(task.length, tile() * 5 / 8) - 1) + 1;
    // A sample that fits a tile takes fewer launches.
    const Index spacing = task.lines == 1 && Index{32} << bucket_bits == 2 * tile() ? 4 : 5;
    const sort::Sample sample = sorted_sample(source, task, bucket_bits + spacing);
    const sort::Splitters splitters = choose_splitters(sample, bucket_bits);

    // The passes go back and forth between two arrays, and end in the one that no result shares.
    const Index size = task.lines * task.length;
    const std::array arrays{take_items(size),
                            splitters.passes > 1 ? spare_items(task) : ItemMemory{}};
    const Index digits =
        take(size +
             (task.lines << (bucket_bits - splitters.bits[splitters.passes - 1])) * pass_tile())
            .offset;
    sort::Segments segments{task.length, 0, 0, -1, task.lines, task.lines};
    for (int k = 0; k < splitters.passes; ++k) {
      const ItemMemory& from = arrays.at((splitters.passes - k) % 2);
      const ItemMemory& to = arrays.at((splitters.passes - k - 1) % 2);
      Source moved{queue_, from.keys};
      segments = split(k == 0 ? source : moved, task, pass_of(segments, splitters, k, digits),
                       from.ties, to, splitters.listed + Index{4} * k);
    }
    queue_.launch(bucket_kernels()[1], {segments.slots, group_size_, true}, segments,
                  sort::Items{arrays[0].keys.offset, arrays[0].ties.offset}, task.code,
                  task.results(), workspace_, task.value_memory(), task.index_memory());
  }

 private:
  Index tile() const { return Index{group_size_} * items_per_thread; }
  Index pass_tile() const { return Index{pass_group_size_} * items_per_thread; }

  Index tile_count(const sort::Segments& segments) const {
    return (segments.nodes >> segments.line_bits) * segments.length / pass_tile() + segments.nodes;
  }

  const Kernels& kernels_of(Source& source, const SourceRecipes& recipes, int group_size) const {
    return source.kernels(
        recipes.of(key_bytes_, position_bytes_),
        {static_cast<int>(key_bytes_), has_ties_ ? 1 : 0, group_size, items_per_thread});
  }

  const Kernels& pass_kernels(Source& source) const {
    static const SourceRecipes& recipes =
        sort_recipes({"common/group_sum.h", "sort/passes.cl"},
                     {"take_sample", "count_digits", "move_items", "move_wanted_items"});
    return kernels_of(source, recipes, pass_group_size_);
  }

  const Kernels& bucket_kernels() const {
    static const SourceRecipes& recipes = sort_recipes(
        {"common/group_sum.h", "sort/network.h", "sort/splitters.cl", "sort/buckets.cl"},
        {"choose_splitters", "sort_buckets"});
    Source stored{queue_, Address{}};
    return kernels_of(stored, recipes, group_size_);
  }

  Address take(Index bytes) {
    return {workspace_, std::exchange(used_, used_ + round_up(bytes, 256))};
  }

  ItemMemory take_items(Index size) {
    return {take(size * key_bytes_), take(has_ties_ ? size * position_bytes_ : 0)};
  }

  /// Room for all items, in the results as far as they have it.
  ItemMemory spare_items(const SortTask& task) {
    const Index size = task.lines * task.length;
    if (task.wanted.head < task.length) return take_items(size);
    ItemMemory items{task.values.value_or(Address{}), task.indices.value_or(Address{})};
    if (task.values) return items;
    items.keys = key_bytes_ + position_bytes_ > 8
                     ? take(size * key_bytes_)
                     : Address{items.ties.handle, items.ties.offset + size * position_bytes_};
    return items;
  }

  void sort_lines(Source& source, const SortTask& task) {
    static const SourceRecipes& recipes =
        sort_recipes({"sort/network.h", "sort/lines.cl"}, {"sort_lines"});
    const auto bits = static_cast<int>(log2_floor(power_of_two_above(task.length)));
    source.launch(kernels_of(source, recipes, group_size_)[0],
                  {divide_up(task.lines, tile() >> bits), group_size_, true}, task.lines,
                  static_cast<int>(task.length), bits, task.code, task.results(),
                  task.value_memory(), task.index_memory());
  }

  void count_bytes(Source& source, const SortTask& task) {
    static const SourceRecipes& recipes = sort_recipes(
        {"common/group_sum.h", "sort/bytes.cl"}, {"clear_totals", "count_bytes", "write_bytes"});
    const Kernels& kernels = kernels_of(source, recipes, group_size_);
    const Index totals = take(task.lines * 256 * 4).offset;
    const auto parts = static_cast<unsigned>(
        std::min(divide_up(task.length, tile()),
                 divide_up(16 * queue_.device().info().compute_units, task.lines)));
    const driver::Grid grid{task.lines * parts, group_size_, true};
    queue_.launch(kernels[0], {task.lines, group_size_, true}, totals, workspace_);
    source.launch(kernels[1], grid, task.length, parts, task.code, totals, workspace_);
    queue_.launch(kernels[2], grid, task.length, parts, task.code, task.results().values, totals,
                  workspace_, task.value_memory());
  }

  /// Two of its passes take less time than sampled splitters do, and three take fewer launches.
  bool suits_radix_sort(const SortTask& task) const {
    const bool fills_tiles = task.lines == 1 || task.length > 2 * radix_tile;
    const Index most_bits = task.lines * task.length <= 1 << 22 ? 24 : 16;
    return task.payload ||
           (key_bits_ <= most_bits && key_bytes_ <= 4 && position_bytes_ == 4 && fills_tiles &&
            task.wanted.head == task.length && group_size_on(queue_, radix) == radix);
  }

  void sort_by_digits(Source& source, const SortTask& task) {
    static const SourceRecipes& recipes = sort_recipes({"common/group_sum.h", "sort/radix.cl"},
                                                       {"count_tile", "sum_tiles", "move_tile"});
    const Index passes = divide_up(key_bits_, 8);
    const Index bits = divide_up(key_bits_, passes);
    sort::RadixPass pass{};
    pass.length = task.length;
    pass.tiles = divide_up(task.length, radix_tile);
    pass.mask = (1 << bits) - 1;
    pass.counts = take(task.lines * radix * (pass.tiles + 1) * 4).offset;
    const driver::Grid grid{task.lines * pass.tiles, radix, true};

    // The last pass reads the array that no result shares.
    const std::array arrays{passes > 1 ? take_items(task.lines * task.length) : ItemMemory{},
                            passes > 2 ? spare_items(task) : ItemMemory{}};
    const ItemMemory results{task.values.value_or(Address{nullptr, -1}),
                             task.indices.value_or(Address{})};
    for (Index left = passes - 1; left >= 0; --left, pass.shift += bits) {
      const ItemMemory& from = arrays.at(left % 2);
      const ItemMemory& to = left == 0 ? results : arrays.at((left - 1) % 2);
      Source moved{queue_, from.keys};
      Source& keys = pass.shift == 0 ? source : moved;
      const Kernels& kernels = kernels_of(keys, recipes, radix);
      const Address ties = pass.shift > 0 ? from.ties : task.payload.value_or(Address{nullptr, -1});
      pass.decodes = left == 0 ? 1 : 0;
      pass.writes_indices = left == 0 && !task.payload ? 1 : 0;
      keys.launch(kernels[0], grid, pass, task.code, workspace_);
      if (pass.tiles > sort::FEW_TILES)
        queue_.launch(kernels[1], {task.lines * radix, radix, true}, pass, workspace_);
      keys.launch(kernels[2], grid, pass, task.code, ties.offset,
                  sort::Items{to.keys.offset, to.ties.offset}, ties.handle, workspace_,
                  to.keys.handle, to.ties.handle);
    }
  }

  sort::Sample sorted_sample(Source& source, const SortTask& task, Index bits) {
    const Index size = task.lines << bits;
    const Address drawn = take(size * key_bytes_);
    source.launch(
        pass_kernels(source)[0], {divide_up(size, pass_group_size_), pass_group_size_, true},
        sort::Sample{task.lines, task.length, bits, drawn.offset, 0}, task.code, workspace_);
    const Address keys = take(size * key_bytes_);
    const Address strata = take(has_ties_ ? size * 8 : 0);
    Source stored{queue_, drawn};
    const Index length = Index{1} << bits;
    sort(stored, {task.lines,
                  length,
                  {},
                  {length, 0, {}},
                  keys,
                  has_ties_ ? std::optional{strata} : std::nullopt});
    return {task.lines, task.length, bits, keys.offset, strata.offset};
  }

  sort::Splitters choose_splitters(const sort::Sample& sample, Index bucket_bits) {
    sort::Splitters splitters{};
    splitters.passes = divide_up(bucket_bits, std::min<Index>(log2_floor(pass_group_size_), 8));
    splitters.bucket_bits = bucket_bits;
    splitters.listed = take(Index{4} * sort::MAX_PASSES).offset;
    for (Index k = 0, done = 0; k < splitters.passes; ++k) {
      splitters.bits[k] = divide_up(bucket_bits - done, splitters.passes - k);
      done += splitters.bits[k];
      const Index buckets = sample.lines << done;
      splitters.keys[k] = take(buckets * std::max<Index>(key_bytes_, 4)).offset;
      splitters.ties[k] = take(buckets * position_bytes_).offset;
      splitters.totals[k] = take(buckets * 4).offset;
    }
    queue_.launch(bucket_kernels()[0],
                  {divide_up(sample.lines << bucket_bits, group_size_), group_size_, true}, sample,
                  splitters, workspace_);
    return splitters;
  }

  sort::Pass pass_of(const sort::Segments& segments, const sort::Splitters& splitters, int k,
                     Index digits) {
    // A group's set-up is shared by several tiles, if that leaves enough groups.
    const Index mean = segments.length >> segments.line_bits;
    const Index tiles = (segments.line_bits == 0 ? mean : mean + mean / 16) / pass_tile() + 1;
    const Index all_tiles = tile_count(segments);
    const Index tiles_per_group =
        std::clamp<Index>(segments.slots * tiles / (8 * queue_.device().info().compute_units), 1,
                          sort::MAX_TILES_TOGETHER);

    return {.segments = segments,
            .bits = splitters.bits[k],
            .parts = divide_up(tiles, tiles_per_group),
            .tiles_together = tiles_per_group,
            .splitter_keys = splitters.keys[k],
            .splitter_ties = splitters.ties[k],
            .totals = splitters.totals[k],
            .offsets = take(4 * all_tiles << splitters.bits[k]).offset,
            .digits = digits,
            .tile_segments = take(all_tiles * Index{sizeof(sort::Segment)}).offset};
  }

  /// Runs a pass, and gives its buckets.
  sort::Segments split(Source& source, const SortTask& task, const sort::Pass& pass,
                       const Address& ties, const ItemMemory& to, Index listed) {
    const Kernels& kernels = pass_kernels(source);
    const driver::Grid grid{pass.segments.slots * pass.parts, pass_group_size_, true};
    source.launch(kernels[1], grid, pass, task.code, ties.offset, ties.handle, workspace_);

    sort::Segments next = pass.segments;
    next.line_bits += pass.bits;
    next.slots = next.nodes <<= pass.bits;
    next.list = take(next.nodes * Index{sizeof(sort::Segment)}).offset;
    const sort::Items target{to.keys.offset, to.ties.offset};
    if (task.is_selection()) {
      next.listed = listed;
      next.slots = std::min(next.nodes, task.lines * (task.wanted.head + task.wanted.picks));
      source.launch(kernels[3], grid, pass, task.code, ties.offset, next, target, task.wanted,
                    ties.handle, workspace_);
    } else {
      source.launch(kernels[2], {tile_count(pass.segments), pass_group_size_, true}, pass,
                    task.code, ties.offset, next.list, target, ties.handle, workspace_,
                    to.keys.handle, to.ties.handle);
    }
    return next;
  }

  GpuQueue& queue_;
  void* workspace_;
  Index used_ = 0;
  Index key_bytes_;
  Index position_bytes_;
  Index key_bits_;
  bool has_ties_;
  int group_size_;  // of the kernels that sort a tile
  int pass_group_size_;
};

std::optional<Address> if_wanted(const Address& result) {
  return result.handle ? std::optional{result} : std::nullopt;
}

}  // namespace

void run_sorting(GpuQueue& queue, const Sorting& problem) {
  const SortTask task{problem.lines,
                      problem.length,
                      sort::key_code(problem.type, problem.descending),
                      problem.wanted,
                      if_wanted(problem.values),
                      if_wanted(problem.indices),
                      if_wanted(problem.payload)};
  Sorter sorter{queue, problem};
  if (problem.source) {
    Source source{queue, *problem.source};
    sorter.sort(source, task);
  } else {
    *problem.workspace_bytes = sorter.workspace_bytes(task);
  }
}

}  // namespace headrace::gpu
