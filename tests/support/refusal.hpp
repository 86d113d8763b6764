#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string_view>

#include "headrace/error.hpp"

namespace headrace::testing {

/// Whether `call` throws an Error of this kind, whose message holds `text`.
::testing::AssertionResult is_refused(const std::function<void()>& call, std::string_view text,
                                      Error::Kind kind = Error::Kind::invalid_argument);

// Not a matcher, which would be compiled again for each lambda.
#define EXPECT_REFUSED(...) EXPECT_TRUE(::headrace::testing::is_refused(__VA_ARGS__))

}  // namespace headrace::testing
