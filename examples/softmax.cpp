// Array code as it is written in NumPy. The calls are recorded, and run as fused kernels when a
// value is needed.

#include <cmath>
#include <headrace/headrace.hpp>
#include <iostream>

namespace hr = headrace;

namespace {

hr::Tensor softmax(const hr::Tensor& x) {
  const hr::Tensor e = exp(x - max(x, {.axis = -1, .keepdims = true}));
  return e / sum(e, {.axis = -1, .keepdims = true});
}

}  // namespace

int main() {
  try {
    // On HEADRACE_DEVICE, else the first GPU, else the CPU.
    const hr::Tensor scores = hr::asarray<float>({1, 2, 3, 3, 2, 1, 0, 0, 0}).reshape({3, 3});

    // Each row attends only to the places up to its own.
    const hr::Tensor place = hr::arange(0, 3);
    scores.assign({place > place[{hr::Slice{}, hr::newaxis}]}, -INFINITY);

    const hr::Tensor weights = softmax(scores);
    std::cerr << hr::explain({weights});  // nothing has been computed yet
    for (const hr::Tensor& row : unstack(weights)) {
      for (const float weight : row.to_vector<float>()) std::cout << weight << ' ';
      std::cout << '\n';
    }
  } catch (const hr::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
