#include "core/shared_library.hpp"
#include "support/devices.hpp"
#include "support/product_case.hpp"

namespace headrace::testing {
namespace {

class Cuda : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = why_absent(Backend::cuda); !why.empty()) LEAVE_WITHOUT("cuda", why);
  }

  static std::string fault_on_new_queue() {
    Queue queue{Device::open("cuda:0")};
    return fault_in(queue, {.type = Type::c32, .n = 300});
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

}  // namespace
}  // namespace headrace::testing
