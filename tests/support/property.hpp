#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

#include "core/environment.hpp"
#include "headrace/type.hpp"

namespace headrace::testing {

/// Checks a RapidCheck property on the same `cases` inputs in every run.
template <class Property>
void check_property(int cases, Property property) {
  rc::detail::TestParams parameters;
  parameters.seed = 20261225;
  // For a second run of the suite under a slow tool or driver.
  const bool is_brief = !detail::environment_variable("HEADRACE_TEST_BRIEF").empty();
  parameters.maxSuccess = is_brief ? (cases + 2) / 3 : cases;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

/// Inside a property: any number from `low` to `high`.
inline Index any_from(Index low, Index high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<Index>(low, high + 1));
}

inline bool any_bool() { return any_from(0, 1) == 1; }

template <class T>
T any_of(const std::vector<T>& choices) {
  return choices[any_from(0, std::ssize(choices) - 1)];
}

}  // namespace headrace::testing
