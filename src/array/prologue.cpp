#include "array/prologue.hpp"

#include "array/recorder.hpp"

namespace headrace::array {

void consume(std::span<const Tensor> values, unsigned axes, const Consumer& consumer) {
  std::shared_ptr<Node> node = make_node(Kind::prologue, Type::boolean, contiguous_layout({}));
  node->axes = axes;
  node->consumer = &consumer;
  node->sequence = INT64_MAX;
  for (const Tensor& value : values) add_input(*node, value);
  evaluate_alone(values[0].device(), std::move(node));
}

}  // namespace headrace::array
