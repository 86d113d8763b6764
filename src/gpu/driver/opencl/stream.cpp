#include "gpu/driver/opencl/stream.hpp"

#include <utility>

#include "gpu/driver/opencl/clblast.hpp"
#include "gpu/driver/opencl/exit.hpp"

namespace headrace::driver {
namespace {

bool has_property(cl_command_queue queue, cl_command_queue_properties property) {
  return (query_value<cl_command_queue_properties>(opencl().clGetCommandQueueInfo, queue,
                                                   CL_QUEUE_PROPERTIES) &
          property) != 0;
}

cl_ulong end_nanoseconds(const Owned<cl_event>& event) {
  return query_value<cl_ulong>(opencl().clGetEventProfilingInfo, event.get(),
                               CL_PROFILING_COMMAND_END);
}

}  // namespace

cl_context context_of(cl_command_queue queue) {
  return query_value<cl_context>(opencl().clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
}

cl_device_id device_of(cl_command_queue queue) {
  return query_value<cl_device_id>(opencl().clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
}

OpenClStream::OpenClStream(Owned<cl_context> context, Owned<cl_command_queue> queue, Owner owner)
    : context_{std::move(context)},
      queue_{std::move(queue)},
      owner_{owner},
      is_in_order_{!has_property(queue_.get(), CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)},
      has_clock_{has_property(queue_.get(), CL_QUEUE_PROFILING_ENABLE) &&
                 query_value<std::size_t>(opencl().clGetDeviceInfo, device_of(queue_.get()),
                                          CL_DEVICE_PROFILING_TIMER_RESOLUTION) > 0} {
  if (owner_ == Owner::library) finish_at_exit(queue_);
}

// `exit` cannot wait for a queue that has gone.
// NOLINTNEXTLINE(bugprone-exception-escape)
OpenClStream::~OpenClStream() {
  if (owner_ == Owner::library && generation_ == detail::Forks::generation()) finish();
}

template <class Function, class... Args>
void OpenClStream::enqueue(const char* action, Function function, Args... args) {
  if (is_in_order_) return check(function(queue_.get(), args..., 0, nullptr, nullptr), action);
  cl_event before = last_.get();
  cl_event event = nullptr;
  check(function(queue_.get(), args..., before ? 1 : 0, before ? &before : nullptr, &event),
        action);
  last_ = owned(event, opencl().clReleaseEvent);
}

std::shared_ptr<void> OpenClStream::allocate(Index bytes) {
  return create("allocate", opencl().clCreateBuffer, opencl().clReleaseMemObject, context_.get(),
                cl_mem_flags{CL_MEM_READ_WRITE}, static_cast<std::size_t>(bytes), nullptr);
}

void OpenClStream::upload(std::span<const std::byte> source, detail::Address target) {
  if (std::byte* const base = Usm::base_of(target.handle)) {
    enqueue("upload", usm().copy, CL_TRUE, base + target.offset, source.data(), source.size());
  } else {
    enqueue("upload", opencl().clEnqueueWriteBuffer, static_cast<cl_mem>(target.handle), CL_TRUE,
            static_cast<std::size_t>(target.offset), source.size(), source.data());
  }
  // A blocking write promises only that the source has been read.
  wait();
}

void OpenClStream::download(detail::Address source, std::span<std::byte> target) {
  if (const std::byte* const base = Usm::base_of(source.handle)) {
    enqueue("download", usm().copy, CL_TRUE, target.data(), base + source.offset, target.size());
  } else {
    enqueue("download", opencl().clEnqueueReadBuffer, static_cast<cl_mem>(source.handle), CL_TRUE,
            static_cast<std::size_t>(source.offset), target.size(), target.data());
  }
}

void OpenClStream::wait() { check(finish(), "finish its work"); }

void OpenClStream::wait_for(detail::Stream& earlier) {
  const Owned<cl_event> done = static_cast<OpenClStream&>(earlier).share_mark();
  mark(std::array{done.get()});
}

double OpenClStream::time(const std::function<void()>& work) {
  if (!has_clock_) return time_on_host(work);
  const Owned<cl_event> start = mark();
  work();
  const Owned<cl_event> stop = mark();
  wait();
  return static_cast<double>(end_nanoseconds(stop) - end_nanoseconds(start)) / 1e9;
}

void OpenClStream::launch(void* kernel, const Grid& grid, std::span<const Argument> arguments) {
  auto* const handle = static_cast<cl_kernel>(kernel);
  cl_uint position = 0;
  Owned<cl_mem> stored;  // the launch keeps it for as long as it needs
  for (Argument argument : arguments) {
    void* copy = nullptr;
    if (argument.is_stored) {
      stored =
          create("store a kernel's argument", opencl().clCreateBuffer, opencl().clReleaseMemObject,
                 context_.get(), cl_mem_flags{CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR},
                 argument.size, const_cast<void*>(argument.value));
      copy = stored.get();
      argument = Argument::of(copy);
    }
    const std::byte* const base =
        argument.is_memory ? Usm::base_of(*static_cast<void* const*>(argument.value)) : nullptr;
    check(base ? usm().set_argument(handle, position, base)
               : opencl().clSetKernelArg(handle, position, argument.size, argument.value),
          "set a kernel's argument");
    ++position;
  }
  const auto group_size = static_cast<std::size_t>(grid.group_size);
  const std::size_t threads = static_cast<std::size_t>(grid.groups) * group_size;
  enqueue("launch a kernel", opencl().clEnqueueNDRangeKernel, handle, 1U, nullptr, &threads,
          &group_size);
  check(opencl().clFlush(queue_.get()), "start a kernel");
  // An application's queue may be held up by an event that it has yet to set.
  if (owner_ == Owner::library) limit_backlog();
}

// CLBlast keeps every context that it has seen alive, so it is not shown an application's.
bool OpenClStream::multiply(const detail::Gemm& gemm, const Scratch& /*scratch*/) {
  if (owner_ != Owner::library || !is_in_order_ || !multiply_in_clblast(queue_.get(), gemm))
    return false;
  check(opencl().clFlush(queue_.get()), "start a product");
  limit_backlog();
  return true;
}

// A driver may queue launches without limit, and each holds memory until it has run.
void OpenClStream::limit_backlog() {
  constexpr int launches_in_a_batch = 2048;
  if (++batch_launches_ < launches_in_a_batch) return;
  batch_launches_ = 0;
  const Owned<cl_event> earlier = std::exchange(earlier_batch_, share_mark());
  if (cl_event end = earlier.get()) check(opencl().clWaitForEvents(1, &end), "finish its work");
}

Owned<cl_event> OpenClStream::mark(std::span<const cl_event> events) {
  std::vector<cl_event> earlier{events.begin(), events.end()};
  if (last_) earlier.push_back(last_.get());
  cl_event event = nullptr;
  check(opencl().clEnqueueMarkerWithWaitList(queue_.get(), static_cast<cl_uint>(earlier.size()),
                                             earlier.empty() ? nullptr : earlier.data(), &event),
        "enqueue a marker");
  Owned<cl_event> marker = owned(event, opencl().clReleaseEvent);
  if (!is_in_order_) last_ = marker;
  return marker;
}

Owned<cl_event> OpenClStream::share_mark() {
  Owned<cl_event> marker = mark();
  check(opencl().clFlush(queue_.get()), "start a marker");
  return marker;
}

const Usm& OpenClStream::usm() {
  if (!usm_) usm_.emplace(device_of(queue_.get()));
  return *usm_;
}

// Mesa 22's clFinish waits only for work that has not been flushed, so it is given some.
cl_int OpenClStream::finish() {
  const cl_int marked = opencl().clEnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, nullptr);
  const cl_int finished = opencl().clFinish(queue_.get());
  return finished != CL_SUCCESS ? finished : marked;
}

}  // namespace headrace::driver
