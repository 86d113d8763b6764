// The constructors that copy or repeat elements, and never compute one.

#include <algorithm>

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "headrace/constructors.hpp"
#include "ops/fill/band.hpp"
#include "ops/fill/numbers.hpp"
#include "ops/fill/target.hpp"
#include "ops/operands.hpp"
#include "ops/sharing.hpp"

namespace headrace {

using namespace detail;
using ops::Band;
using ops::fill_band;
using ops::source_of;

namespace {

View allocate(std::string_view operation, Queue& queue, Type type, const Extents& shape,
              Layout order) {
  ops::require_supported(operation, queue.device(), type);
  contiguous_bytes(operation, type, shape);
  View array = queue.allocate(type, shape);
  if (order == row_major) return array;
  Extents strides = shape;
  Index stride = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    strides[axis] = stride;
    stride *= std::max<Index>(shape[axis], 1);
  }
  return {array.memory(), type, 0, shape, strides};
}

void fill_with(std::string_view operation, Queue& queue, const View& out, const Constant& value) {
  ops::require_output(operation, "out", queue, out);
  fill_band(queue, out, {}, {}, ops::chunk_of(operation, out.type(), value));
}

View filled_with(std::string_view operation, Queue& queue, Type type, const Extents& shape,
                 const Constant& value, Layout order) {
  View out = allocate(operation, queue, type, shape, order);
  fill_with(operation, queue, out, value);
  return out;
}

void require_matrices(std::string_view operation, std::string_view name, const View& view) {
  ops::require_whole_elements(operation, view.type());
  if (view.rank() < 2)
    reject(operation, "{} has shape {}, but needs rows and columns", name, to_string(view.shape()));
}

void require_result(std::string_view operation, std::string_view name, const Queue& queue,
                    const View& out, Type type, const Extents& shape) {
  ops::require_output(operation, name, queue, out);
  if (out.type() != type || out.shape() != shape) {
    reject(operation, "{} has type {} and shape {}, but the result has type {} and shape {}", name,
           name_of(out.type()), to_string(out.shape()), name_of(type), to_string(shape));
  }
}

void require_apart(std::string_view operation, const View& out, std::string_view name,
                   const View& other) {
  if (ops::may_share(out, other))
    reject(operation, "out is written, but shares elements with {}", name);
}

bool are_same_elements(const View& a, const View& b) {
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] > 1 && a.strides()[axis] != b.strides()[axis]) return false;
  }
  return ops::start_together(a, b);
}

void keep_band(std::string_view operation, Queue& queue, const View& x, const View& out,
               Band band) {
  ops::require_input(operation, "x", queue, x);
  require_matrices(operation, "x", x);
  require_result(operation, "out", queue, out, x.type(), x.shape());
  if (!are_same_elements(x, out)) require_apart(operation, out, "x", x);
  fill_band(queue, out, band, source_of(x));
}

View band_of(std::string_view operation, Queue& queue, const View& x, Band band) {
  View out = allocate(operation, queue, x.type(), x.shape(), row_major);
  keep_band(operation, queue, x, out, band);
  return out;
}

Extents diag_shape(const View& x, Index k) {
  ops::require_whole_elements("diag", x.type());
  if (x.rank() == 2) {
    const Index rows = x.shape()[0];
    const Index columns = x.shape()[1];
    k = std::clamp(k, -rows, columns);
    return {k < 0 ? std::min(rows + k, columns) : std::min(rows, columns - k)};
  }
  if (x.rank() != 1)
    reject("diag", "x has shape {}, but must be a vector or a matrix", to_string(x.shape()));
  const Checked side = Checked{k} * (k < 0 ? -1 : 1) + x.shape()[0];
  if (side.overflowed) reject("diag", "k = {} overflows a 64-bit size", k);
  return {side.value, side.value};
}

int grid_axis(std::size_t vector, std::size_t vectors, Indexing indexing) {
  return static_cast<int>(indexing == Indexing::xy && vectors > 1 && vector < 2 ? 1 - vector
                                                                                : vector);
}

Extents grid_shape(const Queue& queue, const std::vector<View>& vectors, Indexing indexing) {
  if (vectors.size() > max_rank)
    reject("meshgrid", "there are {} vectors, but the limit is {}", vectors.size(), max_rank);
  std::array<Index, max_rank> extents{};
  for (std::size_t n = 0; n < vectors.size(); ++n) {
    ops::require_input("meshgrid", "a vector", queue, vectors[n]);
    ops::require_whole_elements("meshgrid", vectors[n].type());
    if (vectors[n].rank() != 1)
      reject("meshgrid", "vectors[{}] has shape {}, but must have one axis", n,
             to_string(vectors[n].shape()));
    extents[grid_axis(n, vectors.size(), indexing)] = vectors[n].size();
  }
  return Extents{std::span<const Index>{extents}.first(vectors.size())};
}

}  // namespace

View empty(Queue& queue, Type type, const Extents& shape, Layout order) {
  return allocate("empty", queue, type, shape, order);
}

View zeros(Queue& queue, Type type, const Extents& shape, Layout order) {
  return filled_with("zeros", queue, type, shape, 0, order);
}
void zeros(Queue& queue, const View& out) { fill_with("zeros", queue, out, 0); }

View ones(Queue& queue, Type type, const Extents& shape, Layout order) {
  return filled_with("ones", queue, type, shape, 1, order);
}
void ones(Queue& queue, const View& out) { fill_with("ones", queue, out, 1); }

View full(Queue& queue, Type type, const Extents& shape, const Constant& value, Layout order) {
  return filled_with("full", queue, type, shape, value, order);
}
void full(Queue& queue, const View& out, const Constant& value) {
  fill_with("full", queue, out, value);
}

View eye(Queue& queue, Type type, Index rows, Index columns, Index k, Layout order) {
  View out = allocate("eye", queue, type, {rows, columns}, order);
  eye(queue, out, k);
  return out;
}

void eye(Queue& queue, const View& out, Index k) {
  ops::require_output("eye", "out", queue, out);
  require_matrices("eye", "out", out);
  fill_band(queue, out, {k, k}, {}, ops::chunk_of("eye", out.type(), 1));
}

View tril(Queue& queue, const View& x, Index k) {
  return band_of("tril", queue, x, {.highest = k});
}
void tril(Queue& queue, const View& x, const View& out, Index k) {
  keep_band("tril", queue, x, out, {.highest = k});
}

View triu(Queue& queue, const View& x, Index k) { return band_of("triu", queue, x, {.lowest = k}); }
void triu(Queue& queue, const View& x, const View& out, Index k) {
  keep_band("triu", queue, x, out, {.lowest = k});
}

View diag(Queue& queue, const View& x, Index k) {
  View out = allocate("diag", queue, x.type(), diag_shape(x, k), row_major);
  diag(queue, x, out, k);
  return out;
}

void diag(Queue& queue, const View& x, const View& out, Index k) {
  ops::require_input("diag", "x", queue, x);
  require_result("diag", "out", queue, out, x.type(), diag_shape(x, k));
  if (out.size() == 0) return;
  if (x.rank() == 1) {
    require_apart("diag", out, "x", x);
    if (x.size() == 0) return fill_band(queue, out, {}, {});
    const Index step = x.size() > 1 ? x.strides()[0] : 0;
    return fill_band(queue, out, {k, k},
                     {ops::address_of(x), k < 0 ? Extents{0, step} : Extents{step, 0}});
  }
  const Index first = k < 0 ? -k * x.strides()[0] : k * x.strides()[1];
  const View diagonal{x.memory(),
                      x.type(),
                      x.byte_offset() + first * size_of(x.type()),
                      out.shape(),
                      {out.size() > 1 ? x.strides()[0] + x.strides()[1] : 0}};
  if (!are_same_elements(diagonal, out)) require_apart("diag", out, "x", diagonal);
  fill_band(queue, out, {}, source_of(diagonal));
}

std::vector<View> meshgrid(Queue& queue, const std::vector<View>& vectors, Indexing indexing) {
  const Extents shape = grid_shape(queue, vectors, indexing);
  std::vector<View> grids;
  grids.reserve(vectors.size());
  for (const View& vector : vectors)
    grids.push_back(allocate("meshgrid", queue, vector.type(), shape, row_major));
  meshgrid(queue, vectors, grids, indexing);
  return grids;
}

void meshgrid(Queue& queue, const std::vector<View>& vectors, const std::vector<View>& out,
              Indexing indexing) {
  const Extents shape = grid_shape(queue, vectors, indexing);
  if (out.size() != vectors.size())
    reject("meshgrid", "out has {} grids, but there are {} vectors", out.size(), vectors.size());
  for (std::size_t n = 0; n < out.size(); ++n) {
    require_result("meshgrid", "a grid of out", queue, out[n], vectors[n].type(), shape);
    for (const View& vector : vectors) require_apart("meshgrid", out[n], "a vector", vector);
    for (std::size_t other = 0; other < n; ++other)
      require_apart("meshgrid", out[n], "another grid", out[other]);
  }
  for (std::size_t n = 0; n < out.size(); ++n) {
    Extents strides = shape;
    for (int axis = 0; axis < shape.rank(); ++axis)
      strides[axis] = axis == grid_axis(n, out.size(), indexing) ? vectors[n].strides()[0] : 0;
    fill_band(queue, out[n], {}, {ops::address_of(vectors[n]), strides});
  }
}

}  // namespace headrace
