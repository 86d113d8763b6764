#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>

namespace headrace::cli {

/// The host's time since it was made.
class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
};

/// One line on the terminal, for as long as this lives.
class Progress {
 public:
  Progress(bool wanted, const std::string& text) : shown_{wanted && isatty(STDERR_FILENO) != 0} {
    if (shown_) std::fputs(text.c_str(), stderr);
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (shown_) std::fputs("\r\033[K", stderr);
  }

 private:
  bool shown_;
};

}  // namespace headrace::cli
