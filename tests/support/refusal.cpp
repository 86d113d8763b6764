#include "support/refusal.hpp"

namespace headrace::testing {

::testing::AssertionResult is_refused(const std::function<void()>& call, std::string_view text,
                                      Error::Kind kind) {
  try {
    call();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    return ::testing::AssertionResult{error.kind() == kind && message.find(text) != message.npos}
           << "it threw kind " << static_cast<int>(error.kind()) << ": " << message
           << "\nexpected kind " << static_cast<int>(kind) << ": " << text;
  }
  return ::testing::AssertionFailure() << "it threw nothing";
}

}  // namespace headrace::testing
