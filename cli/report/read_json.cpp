// Objects one to a line, or as jq leaves them: indented, or in a list.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "report/input.hpp"

namespace headrace::cli::report {
namespace {

using nlohmann::json;

std::string scalar_text(const json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_structured()) return "(nested)";
  return value.is_null() ? "" : value.dump();
}

Record record_of(const json& object, std::size_t line, const Input& input) {
  if (!object.is_object()) input.refuse(line, "a result must be a JSON object");
  Record record;
  record.line = line;
  std::vector<std::string> names;
  for (const auto& [name, value] : object.items()) {
    names.push_back(field_name(name));
    std::vector<std::string> items;
    if (value.is_array()) {
      for (const json& item : value) items.push_back(scalar_text(item));
    }
    record.cells.push_back(value.is_array() ? joined(items, " ") : scalar_text(value));
  }
  record.names = std::make_shared<const std::vector<std::string>>(std::move(names));
  return record;
}

void add(const json& value, std::size_t line, Input& input) {
  const auto devices = value.find("devices");
  if (devices == value.end()) {
    input.add(record_of(value, line, input));
    return;
  }
  for (const json& device : *devices) input.devices.push_back(record_of(device, line, input));
}

}  // namespace

void read_json(const std::string& text, Input& input) {
  std::istringstream stream{text};
  std::size_t at = 0;
  std::size_t line = 1;
  const auto advance_to = [&](std::size_t place) {
    line += std::ranges::count(std::string_view{text}.substr(at, place - at), '\n');
    at = std::min(place, text.size());
  };
  // A list is read item by item, so that each has its own line for messages.
  constexpr std::string_view between_objects = " \t\n,[]";
  for (advance_to(text.find_first_not_of(between_objects)); at < text.size();
       advance_to(text.find_first_not_of(between_objects, at))) {
    if (text[at] != '{') {
      const std::string_view stray = std::string_view{text}.substr(at, text.find('\n', at) - at);
      if (stray.find("\":") != std::string_view::npos) input.refuse(line, "text before a result");
      input.warn_skipped(line);
      advance_to(at + stray.size());
      continue;
    }
    json value;
    try {
      stream.seekg(static_cast<std::streamoff>(at)) >> value;
    } catch (const json::exception&) {
      input.refuse(line, "the object that starts here is cut short, or is not valid JSON");
    }
    add(value, line, input);
    advance_to(static_cast<std::size_t>(stream.tellg()));
  }
}

}  // namespace headrace::cli::report
