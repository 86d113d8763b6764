// Chooses a product's schedule. The choice depends on the problem alone, so the number of threads
// changes no bit.

#include "cpu/level2/product.hpp"

#include <algorithm>

#include "cpu/level2/block_sums.hpp"
#include "cpu/level2/lane_product.hpp"
#include "cpu/level2/lane_sums.hpp"
#include "cpu/level2/product_member.hpp"
#include "cpu/level2/small_product.hpp"
#include "cpu/level2/strip_product.hpp"
#include "cpu/level2/tile_product.hpp"
#include "cpu/parallel.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

/// A batch this large has a member for each thread, and needs no finer tasks.
constexpr Index many_members = 64;

/// The sums of a strip, and its part of x, stay in L1.
constexpr Index strip_bytes = 8 << 10;

/// Lanes take more instructions than whole vectors down a column, but they read faster from beyond
/// L2.
bool columns_suit_lanes(const Product& product, double bytes) {
  const Shape& shape = product.shape;
  const Index length = std::min(shape.below + shape.above + 1, shape.rows);
  return length <= 32 || (bytes > (2 << 20) && length * size_of(product.type) <= (12 << 10));
}

bool is_long_band(const Product& product) {
  const Index diagonals = product.shape.below + product.shape.above + 2;
  return product.shape.curve == 0 && product.outputs / 32 >= std::max<Index>(diagonals, 8);
}

/// How many outputs make a strip, or 0 if the product is better done in tiles.
Index strip_length(const Product& product, double matrix_bytes) {
  const Shape& shape = product.shape;
  const Index cached = strip_bytes / size_of(compute_type(product.type));
  const bool is_one_task = matrix_bytes < small_matrix_bytes || product.members >= many_members;
  if (is_one_task && product.outputs <= 4 * cached) return product.outputs;

  const Index diagonals = shape.below + shape.above + 1;
  const Index inputs = input_count(product);
  if (diagonals < inputs) {
    // Long enough that the overlap with the neighbouring strips is a small part of it.
    const Index longest = std::max(cached, round_up(16 * diagonals, vector_padding));
    if (is_one_task) return std::min(longest, product.outputs);
    // But threads need many strips. Only a mirrored product reads that overlap twice.
    const Index shortest = (product.is_mirrored() ? 8 : 2) * diagonals;
    const Index strip =
        round_up(std::clamp(product.outputs / 64, shortest, longest), vector_padding);
    if (product.outputs >= 16 * strip) return strip;
  }
  const bool is_skinny = inputs <= 256 && product.outputs >= 2 * cached;
  // With plenty of strips, longer runs for the prefetcher are worth more than staying in L1.
  return is_skinny ? cached * std::clamp<Index>(product.outputs / (64 * cached), 1, 8) : 0;
}

[[gnu::noinline]] void run_large(QueueImpl& queue, const Kernels& kernels, const Product& product) {
  const auto size = static_cast<double>(size_of(product.type));
  const double matrix_bytes = elements_to_move(product.shape) * size;
  const double bytes = (matrix_bytes + 2 * size * static_cast<double>(product.outputs)) *
                       static_cast<double>(product.members);
  if (product.is_block) return run_in_tiles(queue, kernels, product, bytes);
  if (is_narrow_band(product)) return run_narrow_band(queue, kernels, product, bytes);
  if (is_plain(product) && columns_suit_lanes(product, bytes)) {
    const Index longest_vector = std::max(product.outputs, input_count(product));
    if (product.members >= many_members && longest_vector <= 2048) {
      return run_members_in_lanes(queue, product, bytes);
    }
    // A wide band is better served by whole vectors, where those are wider than the lanes.
    const bool is_wide = product.shape.below + product.shape.above > 64;
    if (is_long_band(product) && (!is_wide || lane_steps_for(product).fill_a_vector)) {
      return run_band_in_lanes(queue, product, bytes);
    }
  }
  const Index strip = strip_length(product, matrix_bytes);
  strip == 0 ? run_in_tiles(queue, kernels, product, bytes)
             : run_in_strips(queue, kernels, product, strip, bytes);
}

/// A product that `run_large` would give a single strip.
bool is_small(const Product& product) {
  const Shape& shape = product.shape;
  const Index size = size_of(compute_type(product.type));
  return product.members == 1 && !product.is_block && x_is_contiguous(product) &&
         product.outputs <= small_output_bytes && product.outputs * size <= small_output_bytes &&
         elements_to_move(shape) * static_cast<double>(size) < small_matrix_bytes &&
         !has_few_diagonals(shape) && !is_long_band(product);
}

}  // namespace

void run_product(QueueImpl& queue, const Kernels& kernels, const Product& product) {
  is_small(product) ? run_small_product(kernels, product) : run_large(queue, kernels, product);
}

}  // namespace headrace::cpu
