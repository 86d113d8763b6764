#include "gpu/program.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <functional>

#include "core/embedded.hpp"
#include "gpu/fused/printer.hpp"

namespace headrace::gpu {
namespace {

std::string included(std::string_view path) {
  return fmt::format("#line 1 \"{}\"\n{}\n", path, detail::embedded_kernels().at(path));
}

std::string configuration(const Variant& variant, const driver::Dialect& dialect) {
  std::string text = "#line 1 \"configuration\"\n";
  const auto define = [&](std::string_view name, int value) {
    text += fmt::format("enum {{ {} = {} }};\n", name, value);
  };
  text +=
      fmt::format("typedef {} Coordinate;\n", variant.access.short_coordinates ? "int" : "Index");
  text += fmt::format("#define POLICIES {:#x}UL\n", variant.access.policies.bits());
  define("ALIGNMENT", variant.access.alignment);
  define("HAS_TABLES", variant.access.tables ? 1 : 0);
  define("IS_BF16", variant.type == Type::bf16 ? 1 : 0);
  text += fmt::format("#define SHUFFLES {:d}\n", dialect.shuffles);
  define("WARP_SIZE", dialect.warp_size);
  for (std::size_t k = 0; k < variant.recipe->constants.size(); ++k) {
    define(variant.recipe->constants[k], variant.constants.at(k));
  }
  return text;
}

std::string element_functions(const Variant& variant, const driver::Dialect& dialect) {
  std::string source;
  source += included("common/operands.h");
  source += included(real_type(variant.type) == Type::f64 ? "common/f64.h" : "common/f32.h");
  source += included(is_complex(variant.type) ? "common/complex.h" : "common/real.h");
  source += included("common/cached_value.h");
  source += included(variant.type == compute_type(variant.type) ? "common/wide_element.h"
                                                                : "common/narrow_element.h");
  source += included("common/access.h");
  source += included("common/local_copy.h");
  source += included(dialect.shuffles ? "common/warp_shuffle.h" : "common/warp_local.h");
  return source;
}

}  // namespace

std::size_t VariantHash::operator()(const Variant& variant) const {
  const std::size_t seed = std::hash<const Recipe*>{}(variant.recipe) +
                           static_cast<std::size_t>(variant.type) + variant.expression[0];
  return XXH3_64bits_withSeed(variant.constants.data(), sizeof variant.constants, seed);
}

std::string program_source(const Variant& variant, const driver::Dialect& dialect,
                           const ir::Program* expression) {
  std::string source;
  if (dialect.requests_warp_size)
    source += fmt::format("#define SUB_GROUP_WIDTH {}\n", dialect.warp_size);
  if (dialect.nvidia_architecture != 0) {
    source += fmt::format("#define NVIDIA_ARCHITECTURE {}\n", dialect.nvidia_architecture);
  }
  source += included(dialect.language);
  source += included(dialect.instructions);
  source += configuration(variant, dialect);
  source += included("cache/policies.h");
  // Hints that go unused would only slow the first call of an expression.
  const auto definitions = variant.recipe->definitions;
  const bool is_fused = expression != nullptr || definitions != nullptr;
  const bool is_plain = is_fused && variant.access.policies == Policies{};
  source += included(file_of(is_plain ? CacheHints::none : dialect.hints));
  source += included("common/bfloat16.h");
  source += is_fused ? included("fused/arithmetic.h") : element_functions(variant, dialect);
  if (is_fused) source += definitions ? definitions(variant) : printed(*expression);
  for (const std::string_view path : variant.recipe->files) source += included(path);
  return source;
}

}  // namespace headrace::gpu
