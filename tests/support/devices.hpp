#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "headrace/headrace.hpp"
#include "support/level2_case.hpp"
#include "support/refusal.hpp"

namespace headrace::testing {

/// Whether HEADRACE_TEST_REQUIRE, a list between commas, names this.
bool is_required(const std::string& need);

/// Leaves a test that lacks something: with a failure if that is required, else with a skip.
#define LEAVE_WITHOUT(need, reason)                                 \
  do {                                                              \
    if (::headrace::testing::is_required(need)) FAIL() << (reason); \
    GTEST_SKIP() << "[needs " << (need) << "] " << (reason);        \
  } while (false)

/// Every device present, as in "opencl_0"; the name of each absent back end; and, for OpenCL that
/// allows it, the same device with warps of 64 lanes, as in "opencl_0_wave64".
std::vector<std::string> device_labels();

/// A test that runs on every device.
class OnDevice : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  Queue& queue() { return queue_.value(); }  // NOLINT(bugprone-unchecked-optional-access)
  const DeviceInfo& info() { return queue().device().info(); }

  /// Everything on real hardware. An emulated device takes seconds to compile a program, so it and
  /// its 64-lane twin share out the types and alignments.
  Coverage coverage();
  Setting setting(Index members = 0) {
    return {coverage().types.back(), members, false, coverage().shifts[0]};
  }

  /// Of cases that each need a program: all, but every `step`th on a device that compiles slowly.
  template <class T>
  std::vector<T> sampled(const std::vector<T>& cases, std::size_t step) {
    if (info().backend != Backend::opencl || info().is_gpu) return cases;
    std::vector<T> taken;
    for (std::size_t k = samples_++ % step; k < cases.size(); k += step) taken.push_back(cases[k]);
    return taken;
  }

  template <class T>
  Array<T> array(const std::vector<T>& values) {
    return Array<T>::from(queue(), values);
  }

 private:
  std::optional<Queue> queue_;
  std::size_t samples_ = 0;  // successive samples start at different cases
};

#define ON_EVERY_DEVICE(Suite)                                                                 \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(::headrace::testing::device_labels()), \
                           [](const auto& parameter) { return parameter.param; })

}  // namespace headrace::testing
