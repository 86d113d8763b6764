// With `every-test` in HEADRACE_TEST_REQUIRE, a test may be skipped only by LEAVE_WITHOUT, or on a
// twin, whose own device must run it. tests/conftest.py has the same rule.

#include <string_view>

#include "support/devices.hpp"

namespace headrace::testing {
namespace {

class SkipChecker final : public ::testing::EmptyTestEventListener {
  void OnTestEnd(const ::testing::TestInfo& test) override {
    const ::testing::TestResult& result = *test.result();
    if (!result.Skipped() || !is_required("every-test")) return;
    if (std::string_view{test.name()}.ends_with("wave64")) return;
    for (int k = 0; k < result.total_part_count(); ++k) {
      if (std::string_view{result.GetTestPartResult(k).message()}.find("[needs ") !=
          std::string_view::npos)
        return;
    }
    ADD_FAILURE() << "every-test is required: run this test, or name its need with LEAVE_WITHOUT";
  }
};

[[maybe_unused]] const bool checks_skips = [] {
  ::testing::UnitTest::GetInstance()->listeners().Append(new SkipChecker);
  return true;
}();

// For test_skips.py.
TEST(DISABLED_Skips, WithNoNeed) { GTEST_SKIP() << "for no reason"; }
TEST(DISABLED_Skips, WithANeed) { LEAVE_WITHOUT("abacus", "there is none"); }

}  // namespace
}  // namespace headrace::testing
