#include "array/pending.hpp"

#include "array/free_list.hpp"
#include "array/recorder.hpp"

namespace headrace::array {

Tensor Pending::input(int k) const {
  return {make_pooled<Storage>(device, inputs[k].node), inputs[k].layout, true};
}

std::optional<Pending> pending_as(Kind kind, const Tensor& tensor) {
  const std::shared_ptr<Node> node = node_of(tensor);
  if (node->kind != kind || node->is_stored || node->layout->hash != tensor.layout()->hash)
    return std::nullopt;
  std::optional<Pending> pending;
  detail::delay_evaluation();
  if (!node->is_stored) pending = {node, node->inputs, tensor.device()};
  detail::allow_evaluation();
  return pending;
}

}  // namespace headrace::array
