#include "gpu/fill/fills.hpp"

#include "gpu/fill/slots.hpp"
#include "gpu/level2/arguments.hpp"
#include "problems/tiling.hpp"
#include "tuning/run.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;
using Files = std::vector<std::string_view>;

Files operator+(Files first, const Files& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Files real_files(bool in_f64) { return {in_f64 ? "fill/f64.h" : "fill/f32.h"}; }

Files random_files(bool in_f64, bool long_words) {
  return {
      "fill/random/terms.h",    long_words ? "fill/random/word64.h" : "fill/random/word32.h",
      "fill/random/philox.h",   "fill/random/threefry.h",
      "fill/random/blocks.h",   in_f64 ? "fill/random/series_f64.h" : "fill/random/series_f32.h",
      "fill/random/integers.h", "fill/random/reals.h"};
}

/// `make(in_f64, long_words)` for each of the four, so that a warm call builds nothing.
class RecipeTable {
 public:
  template <class Make>
  explicit RecipeTable(const Make& make)
      : recipes_{&make(false, false), &make(false, true), &make(true, false), &make(true, true)} {}

  const Recipe& of(bool in_f64, int engine) const {
    return *recipes_[(in_f64 ? 2 : 0) + (engine == PHILOX4X64_10 ? 1 : 0)];
  }

 private:
  std::array<const Recipe*, 4> recipes_;
};

/// `files` define make_chunk(), and have up to three constants of their own.
const Recipe& positions_recipe(bool in_f64, const Files& files, const Files& constants) {
  return fill_recipe(
      real_files(in_f64) + Files{"fill/narrowing.h", "fill/parts.h"} + files +
          Files{"fill/positions.cl"},
      "fill_positions",
      Files{"GROUP_SIZE", "CHUNKS", "REALIGNS", "PART_BITS", "EXPONENT_BITS", "MANTISSA_BITS"} +
          constants);
}

template <class Terms>
void fill_positions(GpuQueue& queue, const NumberedUnits& units, const FillPolicy& policy,
                    const Recipe& recipe, bool in_f64, std::array<int, 3> constants,
                    const Terms& terms) {
  const PartFormat format = units.format;
  Slots slots{queue, units.space, format.unit_bytes(), units.target, policy.cache};
  const auto vector = static_cast<u64>(slots.vector());
  slots.set_index(0, static_cast<Index>(units.first % vector));
  // A short row is mostly its two ends, which are stored unit by unit either way.
  const bool realigns = slots.is_adjacent() && !slots.is_in_phase() &&
                        slots.row_length() >= 8 * slots.vector() &&
                        policy.group_size * policy.chunks >= 4 * SHARED_SLOTS;
  // Realigning takes a group's chunks through local memory, so they are held to 16 KiB.
  const int chunks = realigns
                         ? std::min(policy.chunks, (16 << 10) / CHUNK_BYTES / policy.group_size)
                         : policy.chunks;
  const int group_slots = policy.group_size * chunks;
  slots.cut_rows(slots.longest_head(realigns ? TARGET : INDEX), realigns ? 1 : 0);
  const auto& kernel =
      slots.kernel(recipe, in_f64 ? Type::f64 : Type::f32,
                   {policy.group_size, chunks, realigns ? 1 : 0, format.bits, format.exponent_bits,
                    format.mantissa_bits, constants[0], constants[1], constants[2]});
  const Index groups = divide_up(slots.walk().slots, group_slots - (realigns ? SHARED_SLOTS : 0));
  queue.launch(kernel, {groups, policy.group_size}, slots.walk(), terms, units.first / vector,
               units.target.handle);
}

FillPolicy fill_policy(const GpuQueue& queue, const Settings& settings, int usual_group,
                       int usual_bytes) {
  return {group_size_on(queue, settings.get(Knob::group_size, usual_group)),
          settings.get(Knob::bytes_per_thread, usual_bytes) / CHUNK_BYTES, settings.cache};
}

}  // namespace

FillPolicy choose_band_fill_policy(const GpuQueue& queue, const Settings& settings) {
  return fill_policy(queue, settings, 256, 32);
}

// A thread has more to set up than in a constant fill, so it gets more bytes.
FillPolicy choose_computed_fill_policy(const GpuQueue& queue, const NumberedUnits& units,
                                       const Settings& settings) {
  return tuning::cell_of(Family::computed_fill, units).size == tuning::Size::large
             ? fill_policy(queue, settings, 128, 128)
             : fill_policy(queue, settings, 256, 64);
}

void run_fill(GpuQueue& queue, const RandomFill& fill, const FillPolicy& policy) {
  static const RecipeTable recipes{[](bool in_f64, bool long_words) -> const Recipe& {
    return positions_recipe(in_f64, random_files(in_f64, long_words) + Files{"fill/random/chunk.h"},
                            {"ENGINE", "METHOD", "DRAW_BITS"});
  }};
  const struct {
    RandomKey key;
    RandomTerms values;
  } terms{fill.key, fill.terms};
  fill_positions(queue, fill.units, policy, recipes.of(fill.in_f64, fill.engine), fill.in_f64,
                 {fill.engine, fill.method, fill.draw_bits}, terms);
}

void run_fill(GpuQueue& queue, const SequenceFill& fill, const FillPolicy& policy) {
  const auto make = [](bool in_f64) {
    return &positions_recipe(in_f64, {"fill/line.h", "fill/sequence.h"}, {"PARTS", "IS_EXACT"});
  };
  static const std::array recipes{make(false), make(true)};
  fill_positions(queue, fill.units, policy, *recipes[fill.in_f64 ? 1 : 0], fill.in_f64,
                 {fill.parts, fill.is_exact ? 1 : 0, 0}, fill.terms);
}

void run_fill(GpuQueue& queue, const BandFill& fill, const FillPolicy& policy) {
  static const Recipe& recipe = fill_recipe(
      {"fill/band.cl"}, "fill_band", {"GROUP_SIZE", "CHUNKS", "IS_CUT", "HAS_SOURCE", "RISES"});
  Slots slots{queue, fill.space, fill.unit_bytes, fill.target, policy.cache};
  slots.set_memory(SOURCE, fill.source);
  slots.set_index(fill.first_index, 0);
  slots.cut_rows(slots.is_adjacent() ? slots.longest_head(TARGET) : 0, 0);
  const auto& kernel = slots.kernel(
      recipe, Type::f32,
      {policy.group_size, policy.chunks, fill.is_cut ? 1 : 0, fill.source.handle ? 1 : 0,
       static_cast<int>(fill.space.axes[0].strides[INDEX])});
  const Index groups = divide_up(slots.walk().slots, Index{policy.group_size} * policy.chunks);
  queue.launch(kernel, {groups, policy.group_size}, slots.walk(), fill.terms, fill.target.handle,
               fill.source.handle);
}

void run_fill(GpuQueue& queue, const MatrixFill& fill) {
  static const RecipeTable recipes{[](bool in_f64, bool long_words) -> const Recipe& {
    return level2_recipe(Files{"fused/arithmetic.h"} + real_files(in_f64) +
                             random_files(in_f64, long_words) +
                             Files{"fill/random/matrix_element.h", "fill/random/matrix.cl"},
                         {"fill_matrix"}, {"GROUP_SIZE", "ENGINE"});
  }};
  const int group_size = group_size_on(queue, 256);
  const Kernels& kernels =
      queue.kernels({.recipe = &recipes.of(real_type(fill.type) == Type::f64, fill.engine),
                     .type = fill.type,
                     .access = access_of(queue, fill.type, {fill.target}),
                     .constants = {group_size, fill.engine}});
  const Tiling tiling = make_tiling(fill.shape, std::min(group_size, 64), 32);
  queue.launch(kernels[0], {fill.members * slot_count(tiling), group_size}, fill.key, fill.terms,
               place_of(fill.target), tiling, static_cast<unsigned>(slot_count(tiling)),
               fill.target.handle);
}

}  // namespace headrace::gpu
