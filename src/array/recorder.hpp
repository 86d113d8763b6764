#pragma once

// Adds nodes to the pending graph, and decides when their work starts.

#include <string_view>

#include "array/node.hpp"

namespace headrace::array {

/// One call of the API, which may record several nodes. Nothing is evaluated for the sake of the
/// inner ones, so their results are never stored unless the planner wants that.
class Recording {
 public:
  Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// If this is the outermost call, starts the work that cannot wait.
  Tensor finish(Tensor result);

 private:
  struct Recorder* recorder_;
};

/// A node that has yet to get its inputs.
std::shared_ptr<Node> make_node(Kind kind, Type type, SharedLayout layout);

/// Adds the tensor's present version to the node's inputs.
void add_input(Node& node, const Tensor& tensor);

/// A new array whose elements are the node's. It needs a Recording.
Tensor record(Device device, std::shared_ptr<Node> node);

/// Makes the next version of the target's storage. `value` has its type, and broadcasts to it.
void record_write(const Tensor& target, const Tensor& value);

/// For a call that records without bound: starts this thread's work if too much is pending.
void start_work_if_due();

/// Starts the work of this thread, and of these tensors. The lazy nodes of others stay pending.
void start_work(std::span<const Tensor> tensors);

/// Starts only the work that the node needs.
void evaluate_alone(Device device, std::shared_ptr<Node> node);

/// The tensor's present version, stored.
std::shared_ptr<Node> stored_node(const Tensor& tensor);

std::shared_ptr<Node> node_of(const Tensor& tensor);

/// A node of these elements, which have one axis.
std::shared_ptr<Node> node_in(View memory);

}  // namespace headrace::array
