#include "gpu/fused/map.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "core/index_math.hpp"
#include "gpu/fused/tiles.hpp"
#include "tuning/run.hpp"

namespace headrace::gpu {
namespace {

using namespace detail;

/// The most elements that a thread's unrolled code may compute. Long expressions get fewer.
int elements_per_thread(const Mapping& mapping, int limit) {
  // Large work repays a longer compilation.
  const int budget = mapping.space.size() >= 1 << 22 ? 1024 : 512;
  return static_cast<int>(power_of_two_below(
      std::clamp(budget / std::max(cost_of(mapping.bound.program->finish), 1), 1, limit)));
}

/// Whether every result needs all of `inputs`, which has a bit for each.
bool always_needs(const ir::Routine& routine, unsigned inputs) {
  std::vector<unsigned> needs;
  for (const ir::Instruction& instruction : routine.code) {
    unsigned own = instruction.op == ir::Op::operand ? 1U << instruction.value : 0;
    for (int k = 0; k < input_count(instruction.op); ++k) own |= needs[instruction.inputs[k]];
    needs.push_back(own);
  }
  return std::ranges::all_of(routine.results, [&](int k) { return (inputs & ~needs[k]) == 0; });
}

/// Whether a long map saturates the memory with 8 bytes for each thread. On an H100, with 25 GB/s
/// for each compute unit, that is 1% faster than 16 bytes. On an H200, with 36, it is slower.
bool suits_short_chunks(const GpuQueue& queue, const Mapping& mapping, int widest) {
  const double rate = queue.device().dialect().memory_gb_per_s /
                      static_cast<double>(queue.device().info().compute_units);
  if (rate == 0 || rate > 28 || mapping.space.rank != 1 ||
      cell_of(Family::map, mapping).size != tuning::Size::large)
    return false;
  const ir::Program& program = *mapping.bound.program;
  unsigned streams = 0;
  Index bytes = 0;
  for (int k = 0; k < program.inputs; ++k) {
    if (program.operands[k].is_index || mapping.space.axes[0].strides[k] == 0) continue;
    streams |= 1U << k;
    bytes += widest * size_of(program.operands[k].type);
  }
  // Long arithmetic needs more loads in flight to hide behind.
  return bytes >= 32 && cost_of(program.finish) <= 128 && always_needs(program.finish, streams);
}

void map_in_chunks(GpuQueue& queue, const Mapping& mapping, const Settings& settings) {
  static const FusedRecipe& recipe =
      fused_recipe({"fused/map.cl"}, {"map_chunks"}, {"GROUP_SIZE", "CHUNKS"});
  const ir::Program& program = *mapping.bound.program;
  Walk walk{queue, mapping.bound, settings.cache};
  walk.add(mapping.space);
  const int output = program.inputs;
  int widest = walk.widest_vector(output, static_cast<int>(program.operands.size()));
  for (int k = 0; k < output; ++k) {
    if (walk.axis(0).strides[k] != 0) widest = std::min(widest, walk.widest_vector(k, k + 1));
  }
  const auto loads = std::ranges::count(program.finish.code, ir::Op::load, &ir::Instruction::op);
  const int most = elements_per_thread(mapping, 32);
  const bool is_short = suits_short_chunks(queue, mapping, widest);
  const bool has_one_output = std::ssize(program.operands) - output == 1;
  const int usual_bytes = is_short ? 8 : 16;
  int vector = std::clamp(widest * settings.get(Knob::vector_bytes, usual_bytes) / 16, 1, most);
  // An expression's own loads take one element each, so neighbouring threads should have
  // neighbours.
  if (loads > 4) vector = 1;
  while (vector > 1 && !walk.has_vectors(output, 0, vector, {walk.head_of(output, vector)}))
    vector /= 2;
  // Several outputs get two chunks. With one, a swap stores to memory whose load is still in
  // flight, which is slow. So does a gather, which waits for two loads in a row.
  const int bytes = settings.get(Knob::bytes_per_thread, usual_bytes) *
                    ((has_one_output || is_short) && loads == 0 ? 1 : 2);
  // The loads of a stencil's chunks must leave registers for enough groups.
  const int chunks = std::clamp(
      std::min({bytes * widest / 16, most, 32 / words_read(program, walk.axis(0))}) / vector, 1, 8);
  const int group_size =
      group_size_on(queue, settings.get(Knob::group_size, is_short && !has_one_output ? 512 : 256));

  const Index length = walk.axis(0).extent;
  // Chunks start at the output's cache lines: two warps that write one sector are slow, above all
  // in place.
  const bool is_one_run = walk.rank() == 1 && walk.axis(0).strides[output] == 1;
  const Index head = walk.head_of(output, is_one_run ? walk.line_of(output) : vector);
  const Index chunks_per_row = divide_up(length + head, vector);
  Index all_chunks = chunks_per_row;
  for (int a = 1; a < walk.rank(); ++a) all_chunks *= walk.axis(a).extent;
  walk.set_extent(0, chunks_per_row);
  const Kernels& kernels = walk.kernels(recipe, 0, vector, {head}, {group_size, chunks});
  walk.launch(kernels[0], {divide_up(all_chunks, Index{group_size} * chunks), group_size, true},
              MapSchedule{all_chunks, length, head});
}

/// Whether map.cl would move too few bytes at a time, or fetch an input several times.
bool suits_tiles(GpuQueue& queue, const Mapping& mapping) {
  const ir::Program& program = *mapping.bound.program;
  const int output = program.inputs;
  if (mapping.space.rank == 1 || mapping.space.axes[0].strides[output] != 1 ||
      std::ssize(program.operands) > output + 1)
    return false;
  Walk walk{queue, mapping.bound, CachePolicy::standard};
  walk.add(mapping.space);
  const Index size = size_of(program.operands[output].type);
  const Index length = walk.axis(0).extent;
  const auto points = static_cast<double>(mapping.space.size());
  // Without vectors, each element pays for finding its row, and for a load of each small input.
  const auto has_vectors = [&](int vector) {
    return walk.has_vectors(output, 0, vector, {walk.head_of(output, vector)});
  };
  const bool is_large = mapping.space.size() >= least_points_for_small_gain;
  const Index narrow = is_large && output > 3 && !has_vectors(2) ? 4 : has_vectors(4) ? 0 : 2;
  bool is_narrow = size <= narrow;
  bool is_scattered = false;
  bool is_fetched_again = false;
  int large = 0;
  for (int k = 0; k < output; ++k) {
    if (program.operands[k].is_address()) return false;
    const Index own = size_of(program.operands[k].type);
    Index met = own;
    int continuing = 0;  // the axis that goes on where a row ends
    for (int a = 0; a < walk.rank(); ++a) {
      const Index stride = walk.axis(a).strides[k];
      is_fetched_again |= stride == 0 && met >= 8 << 20 && !program.operands[k].is_index;
      if (a > 0 && stride == length) continuing = a;
      met *= stride == 0 ? 1 : walk.axis(a).extent;
    }
    if (walk.bytes_of(k) < points) continue;
    if (walk.axis(0).strides[k] != 1 || ++large > 3) return false;
    is_narrow &= own <= narrow;
    is_scattered |= length * own < 128 && continuing > 1;
  }
  return is_narrow || is_scattered || is_fetched_again;
}

/// The axis that input k runs along, or 0 if that is the outputs' or it has no memory there.
int fastest_axis_of(const Mapping& mapping, int k) {
  const auto step = [&](int axis) { return std::abs(mapping.space.axes[axis].strides[k]); };
  int fastest = 0;
  for (int axis = 1; axis < mapping.space.rank && !mapping.bound.program->operands[k].is_index;
       ++axis) {
    if (step(axis) != 0 && step(axis) < step(fastest)) fastest = axis;
  }
  return fastest;
}

/// The inputs that are transposed in local memory.
struct Turned {
  int axis = 0;
  int inputs = 0;  // a bit for each
  int words = 0;
};

Turned find_turned(const Mapping& mapping) {
  constexpr int max_words = 8;
  const ir::Program& program = *mapping.bound.program;
  Turned turned;
  for (int k = 0; k < program.inputs; ++k) {
    const int axis = fastest_axis_of(mapping, k);
    const auto words = static_cast<int>(divide_up(size_of(program.operands[k].type), 4));
    if (axis == 0 || (turned.axis != 0 && axis != turned.axis) || turned.words + words > max_words)
      continue;
    turned = {axis, turned.inputs | 1 << k, turned.words + words};
  }
  return turned;
}

/// The side of the squares that a tile is made of: as many elements as fill a word, if all the
/// squares are whole and aligned.
int choose_square_side(const Walk& walk, const ir::Program& program, const Turned& turned,
                       int most_elements) {
  const auto suits = [&](int side) {
    for (int k = 0; k < program.inputs; ++k) {
      if ((turned.inputs >> k & 1) != 0 && !walk.has_vectors(k, 1, side)) return false;
    }
    return side * side <= most_elements && walk.axis(0).extent % side == 0 &&
           walk.axis(1).extent % side == 0;
  };
  int side = std::max(walk.widest_vector(0, static_cast<int>(program.operands.size())) / 4, 1);
  while (side > 1 && !suits(side)) side /= 2;
  return side;
}

/// Near square, unless the plane is too narrow or too low to fill such a tile.
Index choose_tile_width(Index area, Index width, Index height) {
  const auto cover = [](Index extent) {
    return extent <= 4 ? 4 : std::max<Index>(power_of_two_above(extent), 16);
  };
  const Index near_square = Index{1} << (log2_floor(area) + 1) / 2;
  return std::min(cover(width), std::max(near_square, area / cover(height)));
}

void map_in_squares(GpuQueue& queue, const Mapping& mapping, const Settings& settings,
                    const Turned& turned) {
  static const FusedRecipe& recipe =
      fused_recipe({"fused/transpose.cl"}, {"map_squares"},
                   {"GROUP_SIZE", "TILE_WIDTH", "TILE_HEIGHT", "TURNED", "TURNED_WORDS"});
  Walk walk{queue, mapping.bound, settings.cache};
  walk.add(mapping.space.axes[0]);
  walk.add(mapping.space.axes[turned.axis]);
  Index planes = 1;
  for (int a = 1; a < mapping.space.rank; ++a) {
    if (a == turned.axis) continue;
    walk.add(mapping.space.axes[a]);
    planes *= mapping.space.axes[a].extent;
  }
  const int most = elements_per_thread(mapping, 64);
  const int side = choose_square_side(walk, *mapping.bound.program, turned, most);
  const Index width = walk.axis(0).extent / side;
  const Index height = walk.axis(1).extent / side;
  const int threads = group_size_on(queue, settings.get(Knob::group_size, 512));
  // Padding against bank conflicts adds up to a quarter to a tile.
  const Index room =
      std::min<Index>(queue.device().info().shared_memory_bytes, 48 << 10) / (5 * turned.words);
  const Index area = power_of_two_below(
      std::min<Index>({settings.get(Knob::tile_area, 16 * threads) / side, room / side,
                       Index{threads} * most / (Index{side} * side)}));
  const Index tile_width = choose_tile_width(area, width, height);
  const Index tile_height = area / tile_width;
  const auto group_size = static_cast<int>(std::min<Index>(threads, area));

  walk.set_extent(0, divide_up(width, tile_width));
  walk.set_extent(1, divide_up(height, tile_height));
  const Kernels& kernels =
      walk.kernels(recipe, 0, side, {},
                   {group_size, static_cast<int>(tile_width), static_cast<int>(tile_height),
                    turned.inputs, turned.words});
  walk.launch(kernels[0],
              {divide_up(width, tile_width) * divide_up(height, tile_height) * planes, group_size},
              TransposeSchedule{width, height});
}

/// Whether the plane fills the tiles of transpose.cl, and its threads can move whole words.
bool suits_squares(GpuQueue& queue, const Mapping& mapping, const Turned& turned) {
  const ir::Program& program = *mapping.bound.program;
  Walk walk{queue, mapping.bound, CachePolicy::standard};
  walk.add(mapping.space);
  const auto suits = [&](int operand, int axis) {
    const Index extent = walk.axis(axis).extent;
    return 8 * round_up(extent, 64) <= 9 * extent &&
           (size_of(program.operands[operand].type) >= 4 ||
            walk.has_vectors(operand, axis, walk.line_of(operand) / 4));
  };
  return suits(program.inputs, 0) &&
         suits(std::countr_zero(static_cast<unsigned>(turned.inputs)), turned.axis);
}

}  // namespace

void run_map(GpuQueue& queue, const Mapping& mapping) {
  const Turned turned = find_turned(mapping);
  if (mapping.space.size() >= least_tiled_points &&
      (turned.inputs != 0 ? !suits_squares(queue, mapping, turned) : suits_tiles(queue, mapping)) &&
      map_in_tiles(queue, mapping))
    return;
  // A small plane needs no transpose, as it stays in cache during the strided reads.
  if (turned.inputs != 0 &&
      mapping.space.axes[0].extent * mapping.space.axes[turned.axis].extent >= 1024) {
    run_tuned(queue, Family::transpose, mapping,
              [&](const Settings& settings) { map_in_squares(queue, mapping, settings, turned); });
  } else {
    run_tuned(queue, Family::map, mapping,
              [&](const Settings& settings) { map_in_chunks(queue, mapping, settings); });
  }
}

}  // namespace headrace::gpu
