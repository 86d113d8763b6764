#include <algorithm>
#include <mutex>
#include <utility>

#include "gpu/driver/opencl/api.hpp"
#include "gpu/driver/opencl/exit.hpp"
#include "gpu/driver/opencl/stream.hpp"

namespace headrace::driver {

const OpenClApi& opencl() {
  static const OpenClApi& api = *new OpenClApi;
  return api;
}

namespace {

std::string build_options(cl_device_id device) {
  // With warnings on, some compilers print to the application's stderr.
  std::string options = "-w";
  const auto f32_abilities = query_value<cl_device_fp_config>(opencl().clGetDeviceInfo, device,
                                                              CL_DEVICE_SINGLE_FP_CONFIG);
  // Without it a division may be 2.5 ulp off, and a square root 3.
  if ((f32_abilities & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0)
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  return options;
}

class OpenClModule final : public Module {
 public:
  OpenClModule(Owned<cl_program> program, cl_device_id device)
      : program_{std::move(program)}, device_{device} {
    const cl_int status = opencl().clBuildProgram(program_.get(), 1, &device,
                                                  build_options(device).c_str(), nullptr, nullptr);
    if (status != CL_SUCCESS) {
      detail::fail(
          Error::Kind::driver, "OpenCL cannot build a program (error {}): {}", status,
          query_text(opencl().clGetProgramBuildInfo, program_.get(), device, CL_PROGRAM_BUILD_LOG));
    }
  }

  std::shared_ptr<void> kernel(const std::string& name) const override {
    // A compiler makes its static objects on first use, and by now it has run.
    std::call_once(first_kernel_, finish_before_present_statics);
    return create("create a kernel", opencl().clCreateKernel, opencl().clReleaseKernel,
                  program_.get(), name.c_str());
  }

  // A program has a binary for each device of its context.
  std::string binary() const override {
    const auto query = opencl().clGetProgramInfo;
    const auto devices = query_list<cl_device_id>(query, program_.get(), CL_PROGRAM_DEVICES);
    const auto sizes = query_list<std::size_t>(query, program_.get(), CL_PROGRAM_BINARY_SIZES);
    std::vector<std::string> binaries(sizes.size());
    std::vector<char*> targets(sizes.size());
    for (std::size_t k = 0; k < sizes.size(); ++k) {
      binaries[k].resize(sizes[k]);
      targets[k] = binaries[k].data();
    }
    check(query(program_.get(), CL_PROGRAM_BINARIES, std::span{targets}.size_bytes(),
                static_cast<void*>(targets.data()), nullptr),
          "read a program's binary");
    // A driver may list a sub-device's parent in its place.
    const auto own =
        static_cast<std::size_t>(std::ranges::find(devices, device_) - devices.begin());
    return own < binaries.size() ? binaries[own]
                                 : std::ranges::max(binaries, {}, &std::string::size);
  }

 private:
  Owned<cl_program> program_;
  cl_device_id device_;
  mutable std::once_flag first_kernel_;
};

/// A device in a context: its own, or `borrowed`, which it holds only while it has a stream.
class OpenClDevice final : public Device {
 public:
  OpenClDevice(cl_device_id device, std::string id, cl_context borrowed = nullptr)
      : device_{device}, info_{describe_opencl_device(device)}, borrowed_{borrowed} {
    info_.id = std::move(id);
  }

  DeviceInfo info() const override { return info_; }
  Dialect dialect() const override { return choose_opencl_dialect(device_); }
  std::string compiler_identity() const override {
    return fmt::format("{} {} {}", info_.driver, info_.name, build_options(device_));
  }
  bool is_borrowed() const override { return borrowed_ != nullptr; }

  std::unique_ptr<Module> compile(const std::string& source) override {
    const char* text = source.c_str();
    return std::make_unique<OpenClModule>(
        create("create a program", opencl().clCreateProgramWithSource, opencl().clReleaseProgram,
               context().get(), 1U, &text, nullptr),
        device_);
  }

  std::unique_ptr<Module> load(const std::string& binary) override {
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    return std::make_unique<OpenClModule>(
        create("load a program", opencl().clCreateProgramWithBinary, opencl().clReleaseProgram,
               context().get(), 1U, &device_, &size, &bytes, nullptr),
        device_);
  }

  std::unique_ptr<Stream> make_stream() override {
    const Owned<cl_context> held = context();
    return std::make_unique<OpenClStream>(
        held,
        create("create a queue", opencl().clCreateCommandQueue, opencl().clReleaseCommandQueue,
               held.get(), device_, cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE}),
        OpenClStream::Owner::library);
  }

  std::unique_ptr<Stream> borrow_stream(void* handle) override {
    auto* const queue = static_cast<cl_command_queue>(handle);
    const std::scoped_lock lock{context_mutex_};
    if (device_of(queue) != device_ || context_of(queue) != (borrowed_ ? borrowed_ : own_.get()))
      return nullptr;
    Owned<cl_context> held = context_.lock();
    if (!held)
      context_ = held = retained(borrowed_, opencl().clRetainContext, opencl().clReleaseContext);
    return std::make_unique<OpenClStream>(
        held, retained(queue, opencl().clRetainCommandQueue, opencl().clReleaseCommandQueue),
        OpenClStream::Owner::application);
  }

 private:
  /// Made on first use: a context on a GPU takes time and memory.
  Owned<cl_context> context() {
    const std::scoped_lock lock{context_mutex_};
    if (Owned<cl_context> held = context_.lock()) return held;
    if (borrowed_)
      detail::fail(Error::Kind::unavailable, "{} ended with its last queue: borrow one again",
                   info_.id);
    context_ = own_ = create("create a context", opencl().clCreateContext,
                             opencl().clReleaseContext, nullptr, 1U, &device_, nullptr, nullptr);
    return own_;
  }

  cl_device_id device_;
  DeviceInfo info_;
  cl_context borrowed_;
  std::mutex context_mutex_;
  Owned<cl_context> own_;
  Owned<cl_context>::weak_type context_;
};

/// Calls clGetPlatformIDs or clGetDeviceIDs. Both report "none" as an error.
template <class Id, class List, class... Args>
std::vector<Id> list_ids(List list, Args... args) {
  cl_uint count = 0;
  if (list(args..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  check(list(args..., count, ids.data(), nullptr), "list its devices");
  return ids;
}

}  // namespace

std::unique_ptr<Device> borrow_opencl_device(cl_command_queue queue, std::string id) {
  return std::make_unique<OpenClDevice>(device_of(queue), std::move(id), context_of(queue));
}

Devices find_opencl_devices() {
  const auto platforms = list_ids<cl_platform_id>(opencl().clGetPlatformIDs);
  if (platforms.empty()) detail::fail(Error::Kind::unavailable, "no OpenCL platform is installed");
  Devices devices;
  for (cl_platform_id platform : platforms) {
    for (cl_device_id device : list_ids<cl_device_id>(opencl().clGetDeviceIDs, platform,
                                                      cl_device_type{CL_DEVICE_TYPE_ALL})) {
      devices.push_back(
          std::make_unique<OpenClDevice>(device, fmt::format("opencl:{}", devices.size())));
    }
  }
  if (devices.empty()) {
    detail::fail(Error::Kind::unavailable, "no OpenCL platform has a device ({} installed)",
                 platforms.size());
  }
  return devices;
}

}  // namespace headrace::driver
