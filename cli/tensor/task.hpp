#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "headrace/expression.hpp"
#include "headrace/window.hpp"
#include "tensor/tensor.hpp"

namespace headrace::cli {

using Shape = std::vector<Index>;

/// A dense array of a call.
struct Tensor {
  std::string name;
  Type type = Type::f32;
  Shape shape = {};
  Shape order = {};  ///< the axes from slowest to fastest
  bool is_read = false;
  bool is_written = false;

  Index size() const;
  Index bytes() const { return size() * size_of(type); }
  Shape strides() const;
  /// As --in and --out take it.
  std::string text() const;
};

struct NamedNumber {
  std::string name;
  Argument::Value value;
  std::string text;
};

enum class Family : std::uint8_t { map, reduce, scan, pool, conv };

std::optional<Family> find_family(std::string_view name);
std::string_view name_of(Family function);

/// One row: a call, and the shapes of its arrays.
struct Task {
  /// Stops on a bad flag. What only the library can check is left to the first call.
  Task(Family kind, const TensorOptions& given, Index first_element);

  Index bytes_read() const;
  Index bytes_written() const;

  /// The call, on one view for each of `tensors`.
  std::function<void(Queue&)> bind(const std::vector<View>& views) const;

  Family function;
  TensorOptions flags;
  Index offset;
  std::vector<Tensor> tensors;
  std::vector<NamedNumber> numbers;
  std::optional<Shape> axes;
  PoolOptions pool;
  ConvolutionOptions convolution;

  std::string line;  ///< this and `name` are a suite's
  std::string name;
};

/// The rows of the speed table that the flags leave.
std::vector<Task> tensor_suite(const BenchOptions& options, const DeviceInfo& device);

}  // namespace headrace::cli
