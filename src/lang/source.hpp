#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "headrace/error.hpp"

namespace headrace::lang {

enum class Form : std::uint8_t { map, reduce, scan };

/// A user's text, and the errors that point into it.
class Source {
 public:
  /// Refuses a text that is too long.
  Source(Form form, std::string_view text);

  Form form() const { return form_; }
  std::string_view operation() const;
  std::string_view text() const { return text_; }

  /// `position` is a byte of the text, or its end.
  template <class... Args>
  [[noreturn]] void reject(int position, fmt::format_string<Args...> cause, Args&&... args) const {
    throw error_at(position, fmt::format(cause, std::forward<Args>(args)...));
  }

  Error error_at(int position, const std::string& cause,
                 Error::Kind kind = Error::Kind::invalid_argument) const;

 private:
  Form form_;
  std::string text_;
};

}  // namespace headrace::lang
