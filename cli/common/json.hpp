#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace headrace::cli {

using Json = nlohmann::ordered_json;

/// One line. A driver's text need not be UTF-8.
inline std::string to_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline Json null_unless(bool applies, const Json& value) { return applies ? value : Json(); }

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace headrace::cli
