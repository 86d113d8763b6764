#include "replay/typed_name.hpp"

#include <array>
#include <cctype>

#include "bench/routine.hpp"

namespace headrace::cli::replay {
namespace {

struct Prefix {
  std::string_view letters;
  std::string_view precision;
};

// Longer ones name the scalar's or the result's type too, as in csscal, dznrm2 and hshgemv.
constexpr auto prefixes = std::to_array<Prefix>({{"s", "f32_r"},
                                                 {"d", "f64_r"},
                                                 {"c", "f32_c"},
                                                 {"z", "f64_c"},
                                                 {"h", "f16_r"},
                                                 {"bf", "bf16_r"},
                                                 {"sc", "f32_c"},
                                                 {"cs", "f32_c"},
                                                 {"dz", "f64_c"},
                                                 {"zd", "f64_c"},
                                                 {"hsh", "f16_r"},
                                                 {"tst", "bf16_r"}});

std::string snake_case(std::string_view name) {
  std::string text;
  for (const char letter : name) {
    const auto lower = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (lower != letter && !text.empty()) text += '_';
    text += lower;
  }
  return text;
}

}  // namespace

TypedName split_typed_name(std::string_view name) {
  for (const std::string_view library : {"rocblas", "hipblas", "_"}) {
    if (name.starts_with(library)) name.remove_prefix(library.size());
  }
  if (name.ends_with("_64")) name.remove_suffix(3);
  const std::string typed = snake_case(name);
  if (find_function(typed)) return {typed, ""};
  const std::size_t start = typed.starts_with('i') ? 1 : 0;  // as in isamax
  for (const auto& [letters, precision] : prefixes) {
    if (typed.compare(start, letters.size(), letters) != 0) continue;
    const std::string function = std::string{typed}.erase(start, letters.size());
    if (find_function(function)) return {function, precision};
  }
  return {typed, ""};
}

}  // namespace headrace::cli::replay
