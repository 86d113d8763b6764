#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace headrace::cli {

using Json = nlohmann::ordered_json;

/// One line. A driver's text need not be UTF-8.
inline std::string to_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace headrace::cli
