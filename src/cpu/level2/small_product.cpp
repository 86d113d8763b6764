// A small product takes as long to set up as to compute, and from a cold cache its instructions
// take longer to fetch than its data. This is strip_product.cpp for a single strip, with the least
// set-up and code.

#include "cpu/level2/small_product.hpp"

#include <array>

#include "core/index_math.hpp"
#include "cpu/level2/product_member.hpp"
#include "cpu/prefetch.hpp"

namespace headrace::cpu {
namespace {

using namespace detail;

template <class Stored>
void multiply_small(const Kernels& kernels, const Product& product) {
  using T = Wide<Stored>;
  const Shape& shape = product.shape;
  const ProductMember<Stored> member{product, kernels.elementwise, 0};
  alignas(64) std::array<RealOf<T>, small_output_bytes / sizeof(RealOf<T>)> room;
  T* const sums = reinterpret_cast<T*>(room.data());
  const bool has_sums = member.has_sums() && shape.rows > 0 && shape.columns > 0;
  if (has_sums) {
    prefetch_start(member.x(), input_count(product));
    prefetch_start(member.a(), column_start(shape, shape.columns - 1) + shape.rows);
  }
  clear(sums, round_up(product.outputs, vector_padding));
  if (has_sums) {
    kernels.sum.of(product.terms)(shape, product.terms,
                                  {.a = member.a(),
                                   .row = 0,
                                   .rows = shape.rows,
                                   .column = 0,
                                   .columns = shape.columns,
                                   .x_of_columns = member.x(),
                                   .x_of_rows = member.x(),
                                   .row_sums = sums,
                                   .column_sums = sums});
    member.add_main_diagonal(0, product.outputs, member.x(), sums);
  }
  member.store_outputs(0, product.outputs, sums);
}

}  // namespace

void run_small_product(const Kernels& kernels, const Product& product) {
  with_stored_type(product.type,
                   [&]<class Stored>(Stored) { multiply_small<Stored>(kernels, product); });
}

}  // namespace headrace::cpu
