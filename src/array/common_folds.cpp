#include "array/common_folds.hpp"

#include "headrace/tensor.hpp"

namespace headrace::array {
namespace {

/// Of what never changes in a node.
bool have_same_operation(const Node& a, const Node& b) {
  const auto operation = [](const Node& node) {
    return std::tie(node.kind, node.function, node.fold, node.type, node.operand_type, node.axes,
                    node.input_count, node.layout->hash);
  };
  return operation(a) == operation(b);
}

/// It gives up after `budget` pairs of nodes. No evaluation may be running.
bool are_equal(const Node& a, const Node& b, int& budget) {
  if (&a == &b) return true;
  if (--budget < 0 || a.is_stored || b.is_stored || !have_same_operation(a, b) ||
      (a.kind != Kind::map && a.kind != Kind::fold))
    return false;
  for (int k = 0; k < a.input_count; ++k) {
    const Input& first = a.inputs[k];
    const Input& second = b.inputs[k];
    const bool match = first.node && second.node
                           ? first.layout->hash == second.layout->hash &&
                                 are_equal(*first.node, *second.node, budget)
                           : first.node == second.node && first.number == second.number;
    if (!match) return false;
  }
  return true;
}

}  // namespace

std::shared_ptr<Node> earlier_equal_of(const std::shared_ptr<Node>& fold) {
  // Comparing costs more than a small fold does.
  if (fold->inputs[0].layout->size < 1 << 14) return nullptr;
  thread_local std::array<std::weak_ptr<Node>, 16> latest;
  thread_local std::size_t count = 0;
  for (const std::weak_ptr<Node>& remembered : latest) {
    std::shared_ptr<Node> earlier = remembered.lock();
    if (!earlier || earlier->is_stored || !have_same_operation(*earlier, *fold)) continue;
    int budget = 32;
    detail::delay_evaluation();
    const bool is_equal = are_equal(*earlier, *fold, budget);
    detail::allow_evaluation();
    if (is_equal) return earlier;
  }
  latest[count++ % latest.size()] = fold;
  return nullptr;
}

}  // namespace headrace::array
