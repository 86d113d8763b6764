#include "replay/fields.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <cctype>

#include "blas/routine.hpp"
#include "replay/reader.hpp"

namespace headrace::cli::replay {
namespace {

[[noreturn]] void stop_at_value(const TestKey& key, const Node& value, std::string_view wanted) {
  stop_at(*value.place, fmt::format("{}: '{}' is not {}", key.name, value.text, wanted));
}

template <class Number>
Number number_in(const TestKey& key, const Node& value) {
  std::string text = value.text.substr(value.text.starts_with('+') ? 1 : 0);
  std::erase(text, '_');
  for (const char* special : {".nan", ".inf", "-.inf"}) {
    if (strcasecmp(text.c_str(), special) == 0) std::erase(text, '.');
  }
  const std::optional<Number> number = to_number<Number>(text);
  if (!number) stop_at_value(key, value, key.form == Form::whole ? "a whole number" : "a number");
  return *number;
}

/// Datatypes gives some types a second name, as in `single: f32_r`.
const std::string& type_name(const Node& value, const Node* types) {
  if (types == nullptr) return value.text;
  for (const Node* group : types->items) {
    const auto found = group->entries.find(value.text);
    if (found != group->entries.end() && found->second->is_scalar()) return found->second->text;
  }
  return value.text;
}

/// Empty for the marks that suites use for "not given".
std::string flag_value(const TestKey& key, const Node& value, const Node* types) {
  if (value.is_null()) stop_at(*value.place, fmt::format("{} has no value", key.name));
  if (key.form == Form::whole) {
    const auto number = number_in<std::int64_t>(key, value);
    return key.name == "lda" && number == 0 ? "" : std::to_string(number);
  }
  if (key.form == Form::real) return fmt::format("{}", number_in<double>(key, value));
  if (key.form == Form::type) return type_name(value, types);
  if (key.form == Form::letter && value.text.size() != 1) stop_at_value(key, value, "one letter");
  return value.text == "*" ? "" : value.text;
}

struct TypedName {
  std::string function;
  std::string_view precision;  ///< empty if the name has none, or Headrace lacks the routine
};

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

/// Splits a name such as rocblas_chpmv or hipblasDgemvStridedBatched.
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

TypedName function_in(const std::string& place, const TestValues& values) {
  for (const std::size_t key : {key_number("rocblas_function"), key_number("hipblas_function")}) {
    if (values[key] != nullptr) return split_typed_name(values[key]->text);
  }
  const Node* function = values[key_number("function")];
  if (function == nullptr) stop_at(place, "the test has no function or rocblas_function");
  return {function->text, ""};
}

}  // namespace

LoggedCall to_call(const std::string& place, TestValues values, const TestValues& defaults,
                   const Node* types) {
  for (std::size_t key = 0; key < test_keys.size(); ++key) {
    if (values[key] != nullptr && values[key]->is_map()) {
      stop_at(*values[key]->place, fmt::format("{} takes no map", test_keys[key].name));
    }
  }
  const TypedName name = function_in(place, values);
  LoggedCall call{place, {"-f", name.function}};
  if (!name.precision.empty())
    call.words.insert(call.words.end(), {"-r", std::string{name.precision}});
  const std::optional<Function> function = find_function(name.function);
  if (!function) return call;
  // Versions differ on whether a triangle's size is M or N, so the one that the test sets counts.
  if (function->routine->is_triangular()) {
    constexpr std::size_t m = key_number("M");
    constexpr std::size_t n = key_number("N");
    if (values[m] == defaults[m]) {
      values[m] = nullptr;
    } else if (values[n] == defaults[n]) {
      values[n] = nullptr;
    }
  }
  const Node* scanned = values[key_number("scan")];
  for (std::size_t number = 0; number < test_keys.size(); ++number) {
    const TestKey& key = test_keys[number];
    if (values[number] == nullptr) continue;
    // rocBLAS's way to vary several sizes together.
    if (scanned != nullptr && key.form == Form::whole && values[number]->text == "-999") {
      values[number] = scanned;
    }
    if (key.name == "stride_scale") call.stride_scale = number_in<double>(key, *values[number]);
    if (key.flag.empty()) continue;
    const std::string value = flag_value(key, *values[number], types);
    if (!value.empty()) call.words.insert(call.words.end(), {std::string{key.flag}, value});
  }
  return call;
}

}  // namespace headrace::cli::replay
