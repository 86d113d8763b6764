// A generator's state, and the text that stores it.

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>
#include <nlohmann/json.hpp>
#include <random>

#include "core/fail.hpp"
#include "core/index_math.hpp"
#include "headrace/random.hpp"

namespace headrace {

using detail::reject;

namespace {

constexpr std::array<std::string_view, 4> engine_names{"philox4x32-10", "philox4x32-7",
                                                       "threefry4x32-20", "philox4x64-10"};

constexpr std::string_view format_name = "headrace-generator";
constexpr std::uint64_t format_version = 1;
constexpr std::size_t max_saved_bytes = 4096;

std::uint64_t system_seed() {
  std::random_device system;
  return std::uniform_int_distribution<std::uint64_t>{}(system);
}

std::uint64_t number_in(const nlohmann::json& state, const char* key) {
  const auto found = state.find(key);
  if (found == state.end() || !found->is_number_unsigned()) {
    reject("restore",
           "saved needs \"{}\" as a whole number from 0 to 2^64 - 1, with no quotes, point or "
           "exponent",
           key);
  }
  return found->get<std::uint64_t>();
}

std::string text_in(const nlohmann::json& state, const char* key) {
  const auto found = state.find(key);
  return found != state.end() && found->is_string() ? found->get<std::string>() : "";
}

}  // namespace

std::string_view name_of(Engine engine) {
  const auto number = static_cast<std::size_t>(engine);
  if (number >= engine_names.size()) reject("name_of", "engine = {} is not an Engine", number);
  return engine_names[number];
}

Engine engine_named(std::string_view name) {
  const auto found = std::ranges::find_if(engine_names, [&](std::string_view known) {
    return std::ranges::equal(name, known, {},
                              [](unsigned char letter) { return std::tolower(letter); });
  });
  if (found == engine_names.end()) {
    reject("engine_named", "engine = {:?} is not one of {}", name, fmt::join(engine_names, ", "));
  }
  return static_cast<Engine>(found - engine_names.begin());
}

Generator::Generator() : Generator{system_seed()} {}

Generator::Generator(std::uint64_t seed, const GeneratorOptions& options)
    : engine_{options.engine}, seed_{seed}, stream_{options.stream}, position_{options.position} {
  name_of(engine_);
  if (position_ < 0) reject("Generator", "position = {} is negative", position_);
}

void Generator::advance(Index count) {
  const detail::Checked moved = detail::Checked{position_} + count;
  if (moved.overflowed || moved.value < 0) {
    reject("advance",
           "count = {} from position = {} leaves the stream, which runs from 0 to 2^63 - 1", count,
           position_);
  }
  position_ = moved.value;
}

std::string Generator::save() const {
  return fmt::format(
      R"({{"format":"{}","version":{},"engine":"{}","seed":{},"stream":{},"position":{}}})",
      format_name, format_version, name_of(engine_), seed_, stream_, position_);
}

Generator Generator::restore(std::string_view saved) {
  if (saved.size() > max_saved_bytes)
    reject("restore", "saved has {} bytes, but the limit is {}", saved.size(), max_saved_bytes);
  if (saved.find('\0') != std::string_view::npos)
    reject("restore", "saved has a zero byte, as UTF-16 does, but must be UTF-8");
  nlohmann::json state;
  try {
    state = nlohmann::json::parse(saved);
  } catch (const nlohmann::json::exception& error) {
    reject("restore", "saved is not JSON: {}", error.what());
  }
  if (text_in(state, "format") != format_name)
    reject("restore", R"(saved is not a generator: it lacks "format":"{}")", format_name);
  if (const std::uint64_t version = number_in(state, "version"); version != format_version) {
    reject("restore", "saved has version {}, but this release reads version {}", version,
           format_version);
  }
  const std::uint64_t position = number_in(state, "position");
  if (position > std::numeric_limits<Index>::max())
    reject("restore", "position = {} is past the stream's end at 2^63 - 1", position);
  return Generator{number_in(state, "seed"),
                   {engine_named(text_in(state, "engine")), number_in(state, "stream"),
                    static_cast<Index>(position)}};
}

}  // namespace headrace
