#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "common/matrix_call.hpp"
#include "common/vector_call.hpp"
#include "headrace/queue.hpp"

namespace headrace::dropin {

/// Runs calls on host memory through compact copies on a queue's device. Its buffers grow to fit
/// the largest call.
class Staging {
 public:
  void run_on_copies(Queue& queue, const MatrixCall& call);
  void run_on_copies(Queue& queue, const VectorCall& call);

 private:
  View copy_in(Queue& queue, std::optional<View>& buffer, const void* source, const Runs& runs,
               Type type);
  void copy_out(Queue& queue, const View& copy, void* target, const Runs& runs,
                const MatrixCall& call);

  std::optional<View> a_;
  std::optional<View> x_;
  std::optional<View> y_;
  std::array<std::optional<View>, 5> level1_;
  std::vector<std::byte> compact_;
};

}  // namespace headrace::dropin
