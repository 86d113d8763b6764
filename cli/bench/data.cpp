#include "bench/data.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace headrace::cli {
namespace {

/// The output function of SplitMix64 (Steele, Lea and Flood, 2014).
std::uint64_t scramble(std::uint64_t counter) {
  std::uint64_t bits = (counter + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

double part(const Problem& problem, Operand operand, Index position) {
  const std::uint64_t bits =
      scramble(static_cast<std::uint64_t>(position) * 4 + static_cast<std::uint64_t>(operand));
  double value = static_cast<double>(static_cast<Index>(bits >> 11)) * 0x1p-53 - 0.5;
  if (problem.initialization == Initialization::rand_int)
    value = static_cast<double>(1 + bits % 10);
  if (problem.initialization == Initialization::trig_float) {
    const auto angle = static_cast<double>(position);
    value = operand == Operand::a ? std::sin(angle) : std::cos(angle);
  }
  return real_type(problem.type) == Type::f32 ? static_cast<float>(value) : value;
}

}  // namespace

Number datum(const Problem& problem, Operand operand, Index index) {
  if (!is_complex(problem.type)) return part(problem, operand, index);
  return {part(problem, operand, 2 * index), part(problem, operand, 2 * index + 1)};
}

void upload(Queue& queue, const View& target, const std::function<Number(Index)>& value) {
  with_type(target.type(), [&]<class T>(T) {
    const Index piece_size = std::min(target.size(), Index{1} << 21);
    std::vector<T> piece(piece_size);
    for (Index first = 0; first < target.size(); first += piece_size) {
      const Index count = std::min(piece_size, target.size() - first);
#pragma omp parallel for if (count > 4096)
      for (Index k = 0; k < count; ++k) piece[k] = narrow<T>(value(first + k));
      queue.upload(std::as_bytes(std::span{piece}.first(count)), target.slice(first, count));
    }
  });
}

std::vector<Number> download(Queue& queue, const View& source) {
  return with_type(source.type(), [&]<class T>(T) {
    std::vector<T> values(source.size());
    queue.download(source, std::as_writable_bytes(std::span{values}));
    return std::vector<Number>(values.begin(), values.end());
  });
}

}  // namespace headrace::cli
