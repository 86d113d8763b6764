// Triangles and grids of tensors.

#include "array/checks.hpp"
#include "headrace/tensor_functions.hpp"

namespace headrace {
namespace {

Tensor triangle_of(const Tensor& x, Index k,
                   void (*keep)(Queue&, const View&, const View&, Index)) {
  const View source = x.look();
  View out = runtime::allocate(x.device(), x.type(), x.shape());
  runtime::run({runtime::writes(out), runtime::reads(source)},
               [&](Queue& queue) { keep(queue, source, out, k); });
  return Tensor{std::move(out)};
}

}  // namespace

Tensor tril(const Tensor& x, Index k) { return triangle_of(x, k, tril); }
Tensor triu(const Tensor& x, Index k) { return triangle_of(x, k, triu); }

std::vector<Tensor> sparse_meshgrid(std::span<const Tensor> vectors, Indexing indexing) {
  std::vector<Tensor> grids;
  grids.reserve(vectors.size());
  for (std::size_t k = 0; k < vectors.size(); ++k) {
    const bool exchanges = indexing == Indexing::xy && k < 2 && vectors.size() > 1;
    std::vector<Index> shape(vectors.size(), 1);
    shape[exchanges ? 1 - k : k] = vectors[k].size();
    grids.push_back(vectors[k].reshape(Extents{shape}));
  }
  return grids;
}

std::vector<Tensor> meshgrid(std::span<const Tensor> vectors, Indexing indexing) {
  std::vector<Tensor> grids = broadcast_arrays(sparse_meshgrid(vectors, indexing));
  for (Tensor& grid : grids) grid = copy(grid);
  return grids;
}

}  // namespace headrace
