#include "gpu/driver/opencl/stream.hpp"
#include "support/devices.hpp"
#include "support/opencl_function.hpp"

namespace headrace::testing {
namespace {

using driver::Owned;
using ::testing::ElementsAre;

/// An application with a context of its own, on the first OpenCL device.
class BorrowedOpenCl : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = why_absent(Backend::opencl); !why.empty())
      LEAVE_WITHOUT("opencl", why);
    const Queue own{Device::open("opencl:0")};
    device = driver::device_of(static_cast<cl_command_queue>(own.native_handle()));
    context = new_context();
  }

  static const driver::OpenClApi& cl() { return driver::opencl(); }

  Owned<cl_context> new_context() const {
    return driver::create("", cl().clCreateContext, cl().clReleaseContext, nullptr, 1U, &device,
                          nullptr, nullptr);
  }

  Owned<cl_command_queue> new_queue(cl_command_queue_properties properties = 0) const {
    return driver::create("", cl().clCreateCommandQueue, cl().clReleaseCommandQueue, context.get(),
                          device, properties);
  }

  Owned<cl_mem> buffer(std::vector<float> values, cl_mem_flags flags = CL_MEM_READ_WRITE) const {
    return driver::create("", cl().clCreateBuffer, cl().clReleaseMemObject, context.get(),
                          flags | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(float),
                          values.data());
  }

  cl_device_id device = nullptr;
  Owned<cl_context> context;
};

TEST_F(BorrowedOpenCl, WorkRunsBetweenTheApplicationsEvents) {
  for (const cl_command_queue_properties order : {0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}) {
    const auto native = new_queue(order);
    const auto other = new_queue();
    Queue queue = opencl::borrow(native.get());
    EXPECT_EQ(queue.native_handle(), native.get());
    const auto ap = buffer({2, 1, 3}, CL_MEM_READ_ONLY);
    const auto vectors = buffer({0, 0, 0, 0});
    const View x = opencl::view(queue, vectors.get(), Type::f32, {2});
    const View y = opencl::view(queue, vectors.get(), Type::f32, {2}, 8);
    const Matrix a = symmetric(packed(opencl::view(queue, ap.get(), Type::f32, {3}), 2, upper));

    // x is written on another queue, and only after all the library's calls have returned.
    const auto gate =
        driver::create("", OPENCL_FUNCTION(clCreateUserEvent), cl().clReleaseEvent, context.get());
    const std::array<float, 2> values{1, 10};
    cl_event closed = gate.get();
    cl_event written = nullptr;
    ASSERT_EQ(cl().clEnqueueWriteBuffer(other.get(), vectors.get(), CL_FALSE, 0, 8, values.data(),
                                        1, &closed, &written),
              0);
    cl().clFlush(other.get());
    opencl::wait_for(queue, std::array{written});
    matvec(queue, 1, a, x, 0, y);
    matvec(queue, 1, a, y, 0, x);
    cl_event done = opencl::mark(queue);
    OPENCL_FUNCTION(clSetUserEventStatus)(closed, CL_COMPLETE);

    std::vector<float> result(4);
    ASSERT_EQ(cl().clEnqueueReadBuffer(other.get(), vectors.get(), CL_TRUE, 0, 16, result.data(), 1,
                                       &done, nullptr),
              0);
    EXPECT_THAT(result, ElementsAre(55, 105, 12, 31));
    EXPECT_EQ(cl().clReleaseEvent(done) | cl().clReleaseEvent(written), 0);
  }
}

TEST_F(BorrowedOpenCl, QueuesOfOneContextShareTheirDevice) {
  const Queue first = opencl::borrow(new_queue().get());
  EXPECT_EQ(opencl::borrow(new_queue().get()).device(), first.device());
  const Queue own{Device::open("opencl:0")};
  EXPECT_NE(first.device(), own.device());
  EXPECT_EQ(opencl::borrow(static_cast<cl_command_queue>(own.native_handle())).device(),
            own.device());
  EXPECT_REFUSED([&] { Queue::borrow(own.device(), first.native_handle()); }, "use opencl::borrow",
                 Error::Kind::unsupported);
}

TEST_F(BorrowedOpenCl, ContextsAreLeftToEndAndMayBeMadeAgain) {
  for (int turn = 0; turn < 3; ++turn) {
    context = new_context();
    const auto native = new_queue();
    const auto references = [&] {
      return driver::query_value<cl_uint>(OPENCL_FUNCTION(clGetContextInfo), context.get(),
                                          CL_CONTEXT_REFERENCE_COUNT);
    };
    const cl_uint before = references();
    std::optional<Device> borrowed;
    {
      Queue queue = opencl::borrow(native.get());
      borrowed = queue.device();
      EXPECT_THAT(Array<float>{ones(queue, Type::f32, {2})}.download(queue), ElementsAre(1, 1));
      Timer timer{queue, {.samples = 1, .warm = true}};
      EXPECT_GT(timer.seconds(timer.roof(Traffic::fill, 4096)), 0);
      EXPECT_GT(references(), before);
    }
    // The driver's threads drop their own references a little later.
    for (int tries = 0; tries < 500 && references() > before; ++tries) usleep(10'000);
    EXPECT_EQ(references(), before);
    EXPECT_REFUSED([&] { Queue{*borrowed}; }, "ended with its last queue",
                   Error::Kind::unavailable);
  }
}

TEST_F(BorrowedOpenCl, BadBuffersAreRefused) {
  Queue queue = opencl::borrow(new_queue().get());
  const auto constant = buffer({1, 2}, CL_MEM_READ_ONLY);
  EXPECT_REFUSED([&] { opencl::view(queue, constant.get(), Type::f32, {2}, 4); },
                 "leaves its memory of 8");
  EXPECT_REFUSED([&] { zeros(queue, opencl::view(queue, constant.get(), Type::f32, {2})); },
                 "read-only");
  context = new_context();
  EXPECT_REFUSED([&] { opencl::view(queue, buffer({1}).get(), Type::f32, {1}); },
                 "another context");
  EXPECT_REFUSED([] { opencl::borrow(nullptr); }, "queue is null");
  EXPECT_REFUSED([&] { opencl::view(Queue{Device::open("cpu")}, constant.get(), Type::f32, {1}); },
                 "not on OpenCL");
}

TEST_F(BorrowedOpenCl, SubBuffersAreSeenAsPartsOfTheirBuffer) {
  Queue queue = opencl::borrow(new_queue().get());
  const auto whole = buffer(std::vector<float>(2048));
  const cl_buffer_region region{4096, 8};
  const auto part =
      driver::create("", OPENCL_FUNCTION(clCreateSubBuffer), cl().clReleaseMemObject, whole.get(),
                     cl_mem_flags{0}, cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &region);
  const Array<float> around{opencl::view(queue, whole.get(), Type::f32, {3}, 4096)};
  const View second = opencl::view(queue, part.get(), Type::f32, {1}, 4);
  ones(queue, second);
  EXPECT_THAT(around.download(queue), ElementsAre(0, 1, 0));
  EXPECT_REFUSED([&] { opencl::view(queue, part.get(), Type::f32, {3}); },
                 "leaves its memory of 8");
  EXPECT_REFUSED(
      [&] { copy(queue, around.slice(1, 2), opencl::view(queue, part.get(), Type::f32, {2})); },
      "shares elements");
}

TEST_F(BorrowedOpenCl, PointersOfUnifiedSharedMemory) {
  Queue queue = opencl::borrow(new_queue().get());
  const float on_stack = 0;
  const auto view_stack = [&] { opencl::view_pointer(queue, &on_stack, Type::f32, {1}); };
  if (!driver::has_extension(device, "cl_intel_unified_shared_memory")) {
    EXPECT_REFUSED(view_stack, "has no cl_intel_unified", Error::Kind::unsupported);
    LEAVE_WITHOUT("usm", "the device has no unified shared memory");
  }
  EXPECT_REFUSED(view_stack, "is not in the unified shared memory");
  auto* const platform =
      driver::query_value<cl_platform_id>(cl().clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  const auto allocate = reinterpret_cast<decltype(&clDeviceMemAllocINTEL)>(
      cl().clGetExtensionFunctionAddressForPlatform(platform, "clDeviceMemAllocINTEL"));
  auto* const memory =
      static_cast<float*>(allocate(context.get(), device, nullptr, 32, 0, nullptr));
  Array<float> all{opencl::view_pointer(queue, memory, Type::f32, {8})};
  all.upload(queue, std::vector<float>(8, 9));
  ones(queue, opencl::view_pointer(queue, memory + 1, Type::f32, {6}));
  EXPECT_THAT(all.download(queue), ElementsAre(9, 1, 1, 1, 1, 1, 1, 9));
  EXPECT_REFUSED([&] { opencl::view_pointer(queue, memory + 1, Type::f32, {8}); },
                 "leaves its memory of 32");
  EXPECT_REFUSED(
      [&] {
        copy(queue, all.slice(0, 2), opencl::view_pointer(queue, memory + 1, Type::f32, {2}));
      },
      "shares elements");
}

}  // namespace
}  // namespace headrace::testing
