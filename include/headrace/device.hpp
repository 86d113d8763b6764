#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "headrace/export.hpp"
#include "headrace/type.hpp"

namespace headrace {

namespace detail {
class DeviceImpl;
}

enum class Backend : std::uint8_t { cpu, cuda, hip, opencl };

HEADRACE_API std::string_view name_of(Backend backend);

/// What a device reports about itself. A number that it does not report is 0.
struct DeviceInfo {
  std::string id;  ///< what Device::open takes: "cpu", "cuda:0", "hip:0", "opencl:1"
  std::string name;
  Backend backend = Backend::cpu;
  bool is_gpu = false;
  std::string driver;
  std::string architecture;  ///< "sm_90", "gfx942", or the CPU's instruction set in use
  std::array<int, 2> compute_capability{};
  Index memory_bytes = 0;
  Index max_allocation_bytes = 0;
  Index clock_mhz = 0;
  Index compute_units = 0;
  Index max_grid_size = 0;  ///< groups in one launch
  Index max_group_size = 0;
  Index shared_memory_bytes = 0;  ///< per group
  Index warp_width = 0;
  std::vector<Index> cache_bytes;  ///< the data caches it reports, outermost last
  std::vector<Type> types;
  std::string vendor = {};
};

/// A handle to a processor and its memory. It is cheap to copy, and valid until the process ends.
class HEADRACE_API Device {
 public:
  /// Opens "cpu", or a back end and a number such as "cuda:0". "cuda" alone means "cuda:0".
  static Device open(std::string_view id);

  /// The device that HEADRACE_DEVICE names; else the first GPU of all(); else the CPU.
  static Device preferred();

  /// Every usable device: cuda, hip, opencl, then the CPU.
  static std::vector<Device> all();

  explicit Device(detail::DeviceImpl& impl) : impl_{&impl} {}

  const DeviceInfo& info() const;
  bool supports(Type type) const;
  detail::DeviceImpl& impl() const { return *impl_; }

  bool operator==(const Device&) const = default;

 private:
  detail::DeviceImpl* impl_;
};

/// Why a back end has no device on this machine, or an empty string if it has one.
HEADRACE_API std::string why_absent(Backend backend);

}  // namespace headrace
