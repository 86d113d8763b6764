#include "headrace/framework.hpp"

#include "array/checks.hpp"
#include "array/evaluation.hpp"
#include "array/free_list.hpp"
#include "array/memory_access.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"

namespace headrace {

using namespace array;

Tensor as_strided(const Tensor& x, const Extents& shape, const Extents& strides, Index offset) {
  const array::Layout& own = *x.layout();
  if (own.offset == offset && own.shape == shape && own.strides == strides) return x;
  Memory elements = as_view(own).memory();
  elements.bytes = x.storage()->size;
  // A View refuses elements outside its memory.
  return {x.storage(), layout_of({std::move(elements), Type::u8, offset, shape, strides}),
          x.is_read_only()};
}

bool fills_storage(const Tensor& x) {
  return !x.is_read_only() && x.layout()->is_dense && x.size() == x.storage()->size;
}

bool shares_storage(const Tensor& x) { return x.storage().use_count() > 1 || is_exposed(x); }

Tensor storage_as(const Tensor& x, Type type) {
  const View all = memory_to_write(as_strided(x, {x.storage()->size}, {1}, 0));
  const Index count = (all.memory().bytes - all.byte_offset()) / size_of(type);
  return Tensor{View{all.memory(), type, all.byte_offset(), {count}, {1}}};
}

Tensor astype_in_order(const Tensor& x, Type type) {
  Recording recording;
  return recording.finish(cast_in_order(x, type));
}

void evaluate_only(std::span<const Tensor> tensors) {
  std::vector<Root> roots;
  roots.reserve(tensors.size());
  for (const Tensor& tensor : tensors) roots.push_back({tensor.device(), node_of(tensor), true});
  evaluate_nodes(roots, Scope::only_roots);
}

}  // namespace headrace
