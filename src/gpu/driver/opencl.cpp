#include <mutex>
#include <utility>

#include "gpu/driver/opencl_api.hpp"

namespace headrace::driver {

const OpenClApi& opencl() {
  static const OpenClApi& api = *new OpenClApi;
  return api;
}

namespace {

class OpenClModule final : public Module {
 public:
  OpenClModule(Owned<cl_program> program, cl_device_id device) : program_{std::move(program)} {
    // With warnings on, some compilers print to the application's stderr.
    const cl_int status =
        opencl().clBuildProgram(program_.get(), 1, &device, "-w", nullptr, nullptr);
    if (status != CL_SUCCESS) {
      detail::fail(
          Error::Kind::driver, "OpenCL cannot build a program (error {}): {}", status,
          query_text(opencl().clGetProgramBuildInfo, program_.get(), device, CL_PROGRAM_BUILD_LOG));
    }
  }

  std::shared_ptr<void> kernel(const std::string& name) const override {
    return create("create a kernel", opencl().clCreateKernel, opencl().clReleaseKernel,
                  program_.get(), name.c_str());
  }

  std::string binary() const override {
    const auto sizes =
        query_list<std::size_t>(opencl().clGetProgramInfo, program_.get(), CL_PROGRAM_BINARY_SIZES);
    std::string binary(sizes.at(0), '\0');
    char* target = binary.data();
    check(opencl().clGetProgramInfo(program_.get(), CL_PROGRAM_BINARIES, sizeof target,
                                    static_cast<void*>(&target), nullptr),
          "read a program's binary");
    return binary;
  }

 private:
  Owned<cl_program> program_;
};

class OpenClStream final : public Stream {
 public:
  OpenClStream(Owned<cl_context> context, cl_device_id device)
      : has_clock_{query_list<std::size_t>(opencl().clGetDeviceInfo, device,
                                           cl_device_info{CL_DEVICE_PROFILING_TIMER_RESOLUTION})
                       .at(0) > 0},
        context_{std::move(context)},
        queue_{create("create a queue", opencl().clCreateCommandQueue,
                      opencl().clReleaseCommandQueue, context_.get(), device,
                      cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE})} {}

  // A driver's threads may still be compiling or running when the process exits, and crash it.
  // NOLINTNEXTLINE(bugprone-exception-escape): only the first call of opencl() can throw
  ~OpenClStream() override { finish(); }

  std::shared_ptr<void> allocate(Index bytes) override {
    return create("allocate", opencl().clCreateBuffer, opencl().clReleaseMemObject, context_.get(),
                  cl_mem_flags{CL_MEM_READ_WRITE}, static_cast<std::size_t>(bytes), nullptr);
  }

  void upload(std::span<const std::byte> source, detail::Address target) override {
    check(opencl().clEnqueueWriteBuffer(queue_.get(), static_cast<cl_mem>(target.handle), CL_TRUE,
                                        static_cast<std::size_t>(target.offset), source.size(),
                                        source.data(), 0, nullptr, nullptr),
          "upload");
    // A blocking write promises only that the source has been read.
    wait();
  }

  void download(detail::Address source, std::span<std::byte> target) override {
    check(opencl().clEnqueueReadBuffer(queue_.get(), static_cast<cl_mem>(source.handle), CL_TRUE,
                                       static_cast<std::size_t>(source.offset), target.size(),
                                       target.data(), 0, nullptr, nullptr),
          "download");
  }

  void wait() override { check(finish(), "finish its work"); }

  double time(const std::function<void()>& work) override {
    if (!has_clock_) return time_on_host(work);
    const Owned<cl_event> start = mark();
    work();
    const Owned<cl_event> stop = mark();
    wait();
    return static_cast<double>(end_nanoseconds(stop) - end_nanoseconds(start)) / 1e9;
  }

  void launch(void* kernel, const Grid& grid, std::span<const Argument> arguments) override {
    auto* const handle = static_cast<cl_kernel>(kernel);
    cl_uint position = 0;
    for (const Argument& argument : arguments) {
      check(opencl().clSetKernelArg(handle, position++, argument.size, argument.value),
            "set a kernel's argument");
    }
    const auto group_size = static_cast<std::size_t>(grid.group_size);
    const std::size_t threads = static_cast<std::size_t>(grid.groups) * group_size;
    check(opencl().clEnqueueNDRangeKernel(queue_.get(), handle, 1, nullptr, &threads, &group_size,
                                          0, nullptr, nullptr),
          "launch a kernel");
    check(opencl().clFlush(queue_.get()), "start a kernel");
  }

  void* native_handle() const override { return queue_.get(); }

 private:
  // Mesa 22's clFinish waits only for work that has not been flushed, so it is given some.
  cl_int finish() {
    const cl_int marked = opencl().clEnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, nullptr);
    const cl_int finished = opencl().clFinish(queue_.get());
    return finished != CL_SUCCESS ? finished : marked;
  }

  Owned<cl_event> mark() {
    cl_event event = nullptr;
    check(opencl().clEnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, &event), "mark a time");
    return {event, opencl().clReleaseEvent};
  }

  static cl_ulong end_nanoseconds(const Owned<cl_event>& event) {
    cl_ulong time = 0;
    check(opencl().clGetEventProfilingInfo(event.get(), CL_PROFILING_COMMAND_END, sizeof time,
                                           &time, nullptr),
          "read a time");
    return time;
  }

  bool has_clock_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
};

class OpenClDevice final : public Device {
 public:
  OpenClDevice(cl_device_id device, std::size_t number)
      : device_{device}, info_{describe_opencl_device(device)} {
    info_.id = fmt::format("opencl:{}", number);
  }

  DeviceInfo info() const override { return info_; }
  Dialect dialect() const override { return choose_opencl_dialect(device_); }
  std::string compiler_identity() const override { return info_.driver + " " + info_.name; }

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
    return std::make_unique<OpenClStream>(context(), device_);
  }

 private:
  /// Made on first use: a context on a GPU takes time and memory.
  Owned<cl_context> context() {
    const std::scoped_lock lock{context_mutex_};
    if (!context_) {
      context_ = create("create a context", opencl().clCreateContext, opencl().clReleaseContext,
                        nullptr, 1U, &device_, nullptr, nullptr);
    }
    return context_;
  }

  cl_device_id device_;
  DeviceInfo info_;
  std::mutex context_mutex_;
  Owned<cl_context> context_;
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

Devices find_opencl_devices() {
  const auto platforms = list_ids<cl_platform_id>(opencl().clGetPlatformIDs);
  if (platforms.empty()) detail::fail(Error::Kind::unavailable, "no OpenCL platform is installed");
  Devices devices;
  for (cl_platform_id platform : platforms) {
    for (cl_device_id device : list_ids<cl_device_id>(opencl().clGetDeviceIDs, platform,
                                                      cl_device_type{CL_DEVICE_TYPE_ALL})) {
      devices.push_back(std::make_unique<OpenClDevice>(device, devices.size()));
    }
  }
  if (devices.empty()) {
    detail::fail(Error::Kind::unavailable, "no OpenCL platform has a device ({} installed)",
                 platforms.size());
  }
  return devices;
}

}  // namespace headrace::driver
