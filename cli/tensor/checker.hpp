#pragma once

#include <vector>

#include "tensor/array_store.hpp"

namespace headrace::cli {

struct Deviation {
  double error = 0;
  double tolerance = 0;
};

/// Compares about `samples` elements of each output with the reference. `views` came from
/// provide_filled, and have been through one call. Gives the element nearest to being wrong.
Deviation check_outputs(Queue& queue, const Task& task, const std::vector<View>& views,
                        Index samples);

}  // namespace headrace::cli
