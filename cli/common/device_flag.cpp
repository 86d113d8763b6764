#include "common/device_flag.hpp"

#include "common/failure.hpp"
#include "common/text.hpp"
#include "headrace/tuning.hpp"

namespace headrace::cli {

std::vector<Device> numbered_gpus() {
  std::vector<Device> gpus;
  for (const Device device : Device::all()) {
    const bool same_backend = gpus.empty() || gpus[0].info().backend == device.info().backend;
    if (device.info().is_gpu && same_backend) gpus.push_back(device);
  }
  return gpus;
}

Device choose_device(std::string_view text) {
  if (text.empty()) return Device::preferred();
  const std::optional<std::size_t> number = to_number<std::size_t>(text);
  if (!number) return Device::open(text);
  const std::vector<Device> gpus = numbered_gpus();
  if (*number >= gpus.size()) {
    stop("--device: there is no GPU {}; this machine has {}. See `headrace devices`", *number,
         gpus.size());
  }
  return gpus[*number];
}

void warn_of_ignored_tuning(Device device) {
  for (const std::string& cause : tuning_status(device).ignored) warn("ignored {}", cause);
}

}  // namespace headrace::cli
