#pragma once

#include "support/devices.hpp"

namespace headrace::testing {

/// A test whose new tensors are on the CPU.
class CpuTensors : public ::testing::Test {
  runtime::Scope scope_{runtime::current_queue(Device::open("cpu"))};
};

/// 0, 1, 2 and so on, as i64s.
inline Tensor counting(const Extents& shape) {
  return arange(0, empty(shape).size()).reshape(shape);
}

/// Whether the tensor has this shape, and these elements with the last axis fastest.
inline ::testing::AssertionResult holds(const Tensor& x, const Extents& shape,
                                        const std::vector<double>& elements) {
  const std::vector<double> own = x.to_vector<double>();
  if (x.shape() == shape && own == elements) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "it has shape " << ::testing::PrintToString(x.shape())
                                       << " and elements " << ::testing::PrintToString(own);
}

#define EXPECT_HOLDS(...) EXPECT_TRUE(::headrace::testing::holds(__VA_ARGS__))

}  // namespace headrace::testing
