// Limits that other hardware has, imposed on an OpenCL device that can run the kernels.

#include "gpu/device.hpp"
#include "gpu/driver/opencl/stream.hpp"
#include "support/devices.hpp"
#include "support/sample_calls.hpp"

namespace headrace::testing {
namespace {

class DeviceLimits : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = why_absent(Backend::opencl); !why.empty())
      LEAVE_WITHOUT("opencl", why);
  }

  static Queue limited(const std::function<void(driver::Dialect&)>& limit) {
    driver::Devices drivers = driver::find_opencl_devices();
    driver::Dialect dialect = drivers[0]->dialect();
    limit(dialect);
    static auto& devices = *new std::vector<std::unique_ptr<gpu::GpuDevice>>;
    devices.push_back(std::make_unique<gpu::GpuDevice>(
        std::move(drivers[0]), dialect, gpu::DiskCache{gpu::DiskCache::default_folder()}));
    return Queue{Device{*devices.back()}};
  }

  static void expect_results_of_cpu(Queue queue, const std::vector<std::string_view>& kernels) {
    Queue host{Device::open("cpu")};
    int variant = 0;
    for (const std::string_view kernel : kernels) {
      const auto result = [&](Queue& q) {
        return result_of(q, sample_call(q, kernel, Type::f32, 1100 + variant, variant));
      };
      EXPECT_TRUE(result(queue) == result(host)) << kernel;
      variant = (variant + 1) % 4;
    }
  }
};

TEST_F(DeviceLimits, LargeGridsAreCutIntoLaunches) {
  expect_results_of_cpu(limited([](driver::Dialect& dialect) { dialect.max_threads = 800; }),
                        sample_kernels());
}

TEST_F(DeviceLimits, OfParametersAreTheDevicesOwn) {
  const Queue queue{Device::open("opencl:0")};
  const auto bytes = driver::query_value<std::size_t>(
      driver::opencl().clGetDeviceInfo,
      driver::device_of(static_cast<cl_command_queue>(queue.native_handle())),
      CL_DEVICE_MAX_PARAMETER_SIZE);
  EXPECT_EQ(driver::find_opencl_devices()[0]->dialect().max_parameter_bytes, bytes);
}

TEST_F(DeviceLimits, OperandsThatDoNotFitTheParametersGoThroughMemory) {
  expect_results_of_cpu(
      limited([](driver::Dialect& dialect) { dialect.max_parameter_bytes = 128; }),
      {"map", "transpose", "reduce", "scan"});
}

}  // namespace
}  // namespace headrace::testing
