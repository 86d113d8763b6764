#include "tuning/file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/environment.hpp"
#include "core/fail.hpp"
#include "headrace/cache_policy.hpp"

namespace headrace::detail::tuning {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::string_view format_name = "headrace-tuning";
constexpr int format_version = 1;
constexpr int max_depth = 16;
constexpr std::uintmax_t max_file_bytes = 1 << 20;

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> cause, Args&&... args) {
  fail(Error::Kind::invalid_argument, cause, std::forward<Args>(args)...);
}

const Json& field(const Json& object, const char* name, bool (Json::*is_right)() const noexcept,
                  std::string_view wanted) {
  const auto found = object.find(name);
  if (found == object.end() || !((*found).*is_right)()) refuse("{:?} must be {}", name, wanted);
  return *found;
}

std::string text_field(const Json& object, const char* name) {
  return field(object, name, &Json::is_string, "text");
}

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

OtherFields fields_besides(const Json& object, std::initializer_list<std::string_view> known) {
  OtherFields others;
  for (const auto& item : object.items()) {
    if (std::ranges::count(known, item.key()) == 0) others[item.key()] = to_text(item.value());
  }
  return others;
}

Json with_fields(Json object, const OtherFields& others) {
  for (const auto& [name, text] : others) object[name] = Json::parse(text);
  return object;
}

Entry parse_entry(const Json& json) {
  Entry entry{.family = text_field(json, "family"),
              .type = text_field(json, "type"),
              .size = text_field(json, "size"),
              .settings = {},
              .cache = json.contains("cache") ? text_field(json, "cache") : "default"};
  const Json& settings = field(json, "settings", &Json::is_object, "an object");
  for (const auto& item : settings.items()) {
    entry.settings[item.key()] =
        field(settings, item.key().c_str(), &Json::is_number_integer, "a whole number");
  }
  if (json.contains("speedup"))
    entry.speedup = field(json, "speedup", &Json::is_number, "a number");
  if (json.contains("partial"))
    entry.is_partial = field(json, "partial", &Json::is_boolean, "true or false");
  entry.others =
      fields_besides(json, {"family", "type", "size", "settings", "cache", "speedup", "partial"});
  return entry;
}

File parse_file(const Json& json) {
  if (!json.contains("format") || json["format"] != format_name) refuse("it is not a tuning file");
  const Index version = field(json, "version", &Json::is_number_integer, "a whole number");
  if (version != format_version)
    refuse("it has format version {}, and this release reads {}", version, format_version);
  File file{text_field(json, "backend"),      text_field(json, "vendor"),
            text_field(json, "architecture"), text_field(json, "device"),
            text_field(json, "driver"),       {}};
  for (const Json& entry : field(json, "entries", &Json::is_array, "a list")) {
    try {
      file.entries.push_back(parse_entry(entry));
    } catch (const Error& error) {
      refuse("entry {}: {}", file.entries.size() + 1, error.what());
    }
  }
  file.others = fields_besides(json, {"format", "version", "backend", "vendor", "architecture",
                                      "device", "driver", "entries"});
  return file;
}

Json parse_json(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);
  if (error) refuse("{}", error.message());
  if (bytes > max_file_bytes) refuse("it is over the limit of 1 MiB");
  std::ifstream stream{path, std::ios::binary};
  if (!stream) refuse("{}", std::strerror(errno));
  if (stream.peek() >= 0xFE) refuse("it is in UTF-16; save it as UTF-8");
  try {
    return Json::parse(stream, [](int depth, Json::parse_event_t, const Json&) {
      if (depth > max_depth) refuse("it is nested over {} deep", max_depth);
      return true;
    });
  } catch (const Json::exception& wrong) {
    // Its message starts with a code in brackets, and may end with the file's own bytes.
    const std::string_view cause = std::strchr(wrong.what(), ']') + 2;
    refuse("it is not valid JSON: {}", cause.substr(0, cause.find("; last read")));
  }
}

template <class Enum>
Enum named(std::span<const std::string_view> names, std::string_view what, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) refuse("there is no {} {:?}", what, name);
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

File file_for(const DeviceInfo& device) {
  return {std::string{name_of(device.backend)},
          device.vendor,
          device.architecture,
          device.name,
          device.driver,
          {}};
}

Match match_of(const File& file, const DeviceInfo& device) {
  if (file.backend != name_of(device.backend) || file.vendor != device.vendor) return Match::none;
  // One name, such as AMD Radeon Graphics, can stand for several architectures.
  if (file.architecture != device.architecture) return Match::vendor;
  return file.device == device.name ? Match::device : Match::architecture;
}

File read_file(const fs::path& path) {
  try {
    return parse_file(parse_json(path));
  } catch (const Error& error) {
    refuse("{}: {}", path.string(), error.what());
  }
}

File file_from_text(std::string_view text) { return parse_file(Json::parse(text)); }

// An entry on each line, so that two files can be compared.
std::string text_of(const File& file) {
  const Json heading{
      {"format", format_name}, {"version", format_version},         {"backend", file.backend},
      {"vendor", file.vendor}, {"architecture", file.architecture}, {"device", file.device},
      {"driver", file.driver}};
  std::string text = "{\n";
  const Json all_but_entries = with_fields(heading, file.others);
  for (const auto& item : all_but_entries.items())
    text += fmt::format("  {}: {},\n", to_text(item.key()), to_text(item.value()));
  std::vector<std::string> lines;
  lines.reserve(file.entries.size());
  for (const Entry& entry : file.entries) {
    Json json{{"family", entry.family},
              {"type", entry.type},
              {"size", entry.size},
              {"settings", entry.settings},
              {"cache", entry.cache}};
    if (entry.speedup) json["speedup"] = *entry.speedup;
    if (entry.is_partial) json["partial"] = true;
    lines.push_back("\n    " + to_text(with_fields(json, entry.others)));
  }
  return fmt::format("{}  \"entries\": [{}\n  ]\n}}\n", text, fmt::join(lines, ","));
}

Entry entry_of(const Cell& cell, const Settings& settings, double speedup) {
  Entry entry{.family = std::string{name_of(cell.family)},
              .type = std::string{name_of(cell.type)},
              .size = std::string{name_of(cell.size)},
              .settings = {},
              .cache = std::string{name_of(settings.cache)},
              .speedup = speedup};
  for (std::size_t k = 0; k < knob_names.size(); ++k) {
    if (settings.values[k] != 0) entry.settings[std::string{knob_names[k]}] = settings.values[k];
  }
  return entry;
}

Cell cell_of(const Entry& entry, const DeviceInfo& device) {
  const auto family = named<Family>(family_names, "family", entry.family);
  for (const Type type : types_of(family, device)) {
    if (name_of(type) == entry.type)
      return {family, type, named<Size>(size_names, "size", entry.size)};
  }
  refuse("{} has no {} in type {:?} to tune", device.id, entry.family, entry.type);
}

Settings settings_of(const Entry& entry, const DeviceInfo& device) {
  const std::vector<Choices> knobs = knobs_of(cell_of(entry, device).family, device);
  Settings settings{.cache = cache_policy_named(entry.cache)};
  for (const auto& [name, value] : entry.settings) {
    const auto knob = named<Knob>(knob_names, "setting", name);
    const auto choices = std::ranges::find(knobs, knob, &Choices::knob);
    if (choices == knobs.end()) refuse("{} has no {} on {}", entry.family, name, device.id);
    if (std::ranges::count(choices->values, value) == 0)
      refuse("{} is {}, but {} takes {}", name, value, device.id, fmt::join(choices->values, ", "));
    settings[knob] = static_cast<int>(value);
  }
  return settings;
}

fs::path tuning_path() {
  const std::string chosen = environment_variable("HEADRACE_TUNING");
  if (chosen.empty()) return user_folder("XDG_CONFIG_HOME", ".config", "headrace/tuning");
  return chosen == "none" ? "" : chosen;
}

}  // namespace headrace::detail::tuning
