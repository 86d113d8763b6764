#include "replay/fields.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <charconv>

#include "bench/routine.hpp"
#include "replay/lines.hpp"
#include "replay/typed_name.hpp"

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
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) {
    stop_at_value(key, value, key.form == Form::whole ? "a whole number" : "a number");
  }
  return number;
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

TypedName function_in(const std::string& place, const TestValues& values) {
  for (const std::size_t key : {key_number("rocblas_function"), key_number("hipblas_function")}) {
    if (values[key] != nullptr) return split_typed_name(values[key]->text);
  }
  const Node* function = values[key_number("function")];
  if (function == nullptr) stop_at(place, "the test has no function or rocblas_function");
  return {function->text, ""};
}

}  // namespace

Call to_call(const std::string& place, TestValues values, const TestValues& defaults,
             const Node* types) {
  for (std::size_t key = 0; key < test_keys.size(); ++key) {
    if (values[key] != nullptr && values[key]->is_map()) {
      stop_at(*values[key]->place, fmt::format("{} takes no map", test_keys[key].name));
    }
  }
  const TypedName name = function_in(place, values);
  Call call{place, {"-f", name.function}};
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
