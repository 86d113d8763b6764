#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/driver/driver.hpp"
#include "headrace/type.hpp"
#include "ir/program.hpp"

namespace headrace::gpu {

struct Variant;

/// A family of programs: the files that follow the prelude, the kernels in them, and the names of
/// the constants that tell its members apart.
struct Recipe {
  std::vector<std::string_view> files;
  std::vector<std::string> kernels;
  std::vector<std::string_view> constants;
  /// If set, what it generates stands in place of a printed expression.
  std::string (*definitions)(const Variant&) = nullptr;
};

/// What a program may assume of its operands.
struct Access {
  int alignment = 4;               // of every element, in bytes
  bool tables = false;             // some operand is reached through a table of pointers
  bool short_coordinates = false;  // they and their sums fit an int
  Policies policies = {};

  bool operator==(const Access&) const = default;
};

/// One member of a family. It holds no text, so a warm call can look it up without allocating.
struct Variant {
  const Recipe* recipe = nullptr;
  Type type = Type::f32;
  Access access = {};
  std::array<int, 40> constants{};            // in the recipe's order
  std::array<std::uint64_t, 2> expression{};  // the fingerprint of its Program, if it has one

  bool operator==(const Variant&) const = default;
};

struct VariantHash {
  std::size_t operator()(const Variant& variant) const;
};

/// Prelude, generated configuration, the functions of the element type or else the printed
/// `expression`, and then the recipe's files.
std::string program_source(const Variant& variant, const driver::Dialect& dialect,
                           const ir::Program* expression);

}  // namespace headrace::gpu
