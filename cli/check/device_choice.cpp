#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "check/record.hpp"
#include "common/failure.hpp"

namespace headrace::cli::check {
namespace {

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_gpu_backend(std::string_view name) {
  return name == "cuda" || name == "hip" || name == "opencl";
}

}  // namespace

std::string wanted_device(const std::string& flag) {
  const char* variable = std::getenv("HEADRACE_DEVICE");
  std::string wanted = flag.empty() && variable != nullptr ? variable : flag;
  if (wanted == "cpu:0") return "cpu";
  if (is_gpu_backend(wanted)) return wanted + ":0";
  if (!wanted.empty() && !is_number(flag) && !is_device_id(wanted)) {
    stop("{}device {:?} is not known: name cpu, cuda:N, hip:N or opencl:N",
         flag.empty() ? "HEADRACE_DEVICE: " : "", wanted);
  }
  return wanted;
}

bool is_device_id(const std::string& wanted) {
  const std::size_t colon = wanted.find(':');
  if (colon == std::string::npos) return wanted == "cpu";
  return is_gpu_backend(wanted.substr(0, colon)) && is_number(wanted.substr(colon + 1));
}

Json find_device(const Json& listing, const std::string& wanted) {
  std::vector<Json> gpus;
  std::vector<std::string> ids;
  for (const Json& device : listing.at("devices")) {
    if (device.at("id") == wanted) return device;
    if (device.at("is_gpu") == true &&
        (gpus.empty() || gpus[0].at("backend") == device.at("backend")))
      gpus.push_back(device);
    ids.push_back(device.at("id"));
  }
  if (wanted.empty()) return gpus.empty() ? find_device(listing, "cpu") : gpus[0];
  if (is_number(wanted)) {
    const std::size_t number = std::strtoull(wanted.c_str(), nullptr, 10);
    if (number < gpus.size()) return gpus[number];
    stop("--device: there is no GPU {}; this machine has {}. See `headrace devices`", wanted,
         gpus.size());
  }
  const std::string reason = listing.at("absent").value(wanted.substr(0, wanted.find(':')), "");
  if (!reason.empty()) stop("device '{}' is not available: {}", wanted, reason);
  stop("device '{}' does not exist: this machine has {}", wanted, fmt::join(ids, ", "));
}

}  // namespace headrace::cli::check
