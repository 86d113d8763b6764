#include "core/shared_library.hpp"
#include "support/devices.hpp"

namespace headrace::testing {
namespace {

class Cuda : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = why_absent(Backend::cuda); !why.empty()) LEAVE_WITHOUT("cuda", why);
  }

  static std::string fault_on_new_queue() {
    Queue queue{Device::open("cuda:0")};
    return product_fault(queue, {.setting = {Type::c32}, .a = {.rows = 300}});
  }

  template <class... Args>
  static void call(const char* name, Args... args) {
    ASSERT_EQ(detail::SharedLibrary{{"libcuda.so.1"}}.require<int(Args...)>(name)(args...), 0);
  }
};

TEST_F(Cuda, CachedKernelsOutliveAResetOfTheContext) {
  EXPECT_EQ(fault_on_new_queue(), "");
  call("cuDevicePrimaryCtxReset_v2", 0);
  EXPECT_EQ(fault_on_new_queue(), "");
}

TEST_F(Cuda, CallersContextIsLeftAsItWas) {
  void* own = nullptr;
  call("cuCtxCreate_v2", &own, 0U, 0);
  EXPECT_EQ(fault_on_new_queue(), "");
  void* current = nullptr;
  call("cuCtxGetCurrent", &current);
  EXPECT_EQ(current, own);
  call("cuCtxDestroy_v2", own);
}

TEST_F(Cuda, QueueBorrowsAStreamAndLeavesItAlive) {
  const Queue owner{Device::open("cuda:0")};
  for (void* const stream : {owner.native_handle(), static_cast<void*>(nullptr)}) {
    Queue borrower = Queue::borrow(owner.device(), stream);
    EXPECT_EQ(borrower.native_handle(), stream);
    EXPECT_EQ(product_fault(borrower, {.setting = {Type::c32}, .a = {.rows = 300}}), "");
  }
  call("cuStreamSynchronize", owner.native_handle());
}

TEST_F(Cuda, StreamOfAnotherContextIsRefused) {
  void* own = nullptr;
  void* stream = nullptr;
  call("cuCtxCreate_v2", &own, 0U, 0);
  call("cuStreamCreate", &stream, 0U);
  EXPECT_REFUSED([&] { Queue::borrow(Device::open("cuda:0"), stream); },
                 "not in the primary context", Error::Kind::unsupported);
  call("cuCtxDestroy_v2", own);
}

TEST(BorrowedQueue, NeedsABackEndWithStreams) {
  EXPECT_REFUSED([] { Queue::borrow(Device::open("cpu"), nullptr); }, "device = cpu",
                 Error::Kind::unsupported);
}

}  // namespace
}  // namespace headrace::testing
