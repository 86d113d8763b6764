#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>

namespace headrace::testing {

/// In a new process, as this one may have threads.
inline void expect_clean_exit(const std::function<bool()>& child) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(std::exit(child() ? 0 : 1), ::testing::ExitedWithCode(0), "");
}

}  // namespace headrace::testing
