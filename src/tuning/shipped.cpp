#include "tuning/shipped.hpp"

#include "core/embedded.hpp"
#include "core/environment.hpp"

namespace headrace::detail::tuning {

// Only one serves, since a cell that it leaves to the built-in settings may be slower with
// another's.
std::optional<File> closest_shipped_file(const DeviceInfo& device) {
  std::optional<File> closest;
  for (const auto& [path, text] : embedded_tables()) {
    if (!path.starts_with(name_of(device.backend))) continue;
    File file = file_from_text(text);
    if (match_of(file, device) > (closest ? match_of(*closest, device) : Match::vendor))
      closest = std::move(file);
  }
  return closest;
}

std::optional<File> shipped_file(const DeviceInfo& device) {
  return environment_variable("HEADRACE_TUNING") == "none" ? std::nullopt
                                                           : closest_shipped_file(device);
}

}  // namespace headrace::detail::tuning
