#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "bench/bench.hpp"
#include "reference/random.hpp"

namespace headrace::cli {

/// A distribution or a constructor. Its arguments follow from the type and the size.
enum class Pattern : std::uint8_t {
  raw,
  uniform,
  uniform_bits,
  integers_pow2,
  integers_other,
  normal,
  bernoulli,
  full,
  eye,
  arange,
  linspace,
  tril,
  triu
};

std::string_view name_of(Pattern pattern);

/// One row of the random suite: a call that sets every element of a vector or a square matrix.
struct Fill {
  Pattern pattern = Pattern::raw;
  Type type = Type::f32;
  Index size = 0;
  Index side = 0;  ///< of a matrix; 0 for a vector
  bool is_transposed = false;
  Index offset = 0;
  Generator generator{1};  ///< draws the output, or the input of tril and triu
  std::string line = {};
  std::string name = {};

  bool is_random() const { return pattern < Pattern::full; }
  bool has_input() const { return pattern == Pattern::tril || pattern == Pattern::triu; }

  /// Whether the pattern is defined for this type and size, and the device can compute it.
  bool runs_on(Device device) const;

  Index bytes_written() const { return size * size_of(type); }
  /// With the kept half of the input.
  Index bytes_moved() const;
  Index block_bytes() const { return (offset + size) * size_of(type); }

  /// The array, in a block of at least block_bytes().
  View view_in(const Memory& block) const;

  /// Sets `out` to the random elements from this one on, or to those of the input if there is one.
  void draw(Queue& queue, const View& out, Index first = 0) const;

  /// The call that is timed. Only tril and triu use `input`.
  void run(Queue& queue, const View& input, const View& out) const;

  /// What one part of the output should be. Elements are counted with the last axis fastest.
  reference::Bounds expected(Index element, int part) const;
};

/// The rows of the speed table that the flags leave and the device can run.
std::vector<Fill> random_suite(const BenchOptions& options, Device device);

}  // namespace headrace::cli
