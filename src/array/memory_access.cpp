#include "array/memory_access.hpp"

#include <mutex>

#include "array/index_checks.hpp"

namespace headrace::array {
namespace {

void store_alone(const Tensor& tensor) {
  std::shared_ptr<Node> node = node_of(tensor);
  if (!node->is_stored) evaluate_alone(tensor.device(), std::move(node));
}

}  // namespace

View memory_to_read(const Tensor& tensor) {
  store_alone(tensor);
  const UnreportedIndices unreported;
  return tensor.look();
}

View memory_to_write(const Tensor& tensor) {
  store_alone(tensor);
  const UnreportedIndices unreported;
  return tensor.view();
}

bool is_exposed(const Tensor& tensor) {
  const std::scoped_lock lock{*tensor.storage()};
  return tensor.storage()->is_exposed();
}

Tensor prologue_input(const Tensor& x) {
  if (!is_small_for_gpu(x) || (node_of(x)->is_stored && x.is_contiguous())) return x;
  Tensor dense = copy(x);
  store_alone(dense);
  return dense;
}

}  // namespace headrace::array
