// The host's time to record one operation from C++. bench/recording.py has Python's.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <headrace/headrace.hpp>

namespace hr = headrace;

namespace {

constexpr double target_microseconds = 0.2;
constexpr int calls = 200;  // too few for work to start
constexpr int rounds = 2000;

template <class Step>
void report(const char* name, const hr::Tensor& start, const Step& step) {
  using Clock = std::chrono::steady_clock;
  using Microseconds = std::chrono::duration<double, std::micro>;
  Microseconds least = std::chrono::hours{1};
  for (int round = 0; round < rounds; ++round) {
    hr::Tensor x = start;
    const Clock::time_point begin = Clock::now();
    for (int call = 0; call < calls; ++call) x = step(x);
    least = std::min(least, Microseconds{Clock::now() - begin} / calls);
    hr::evaluate({&x, 1});
  }
  std::printf("| %s | %.3f%s |\n", name, least.count(),
              least.count() > target_microseconds ? ", **missed**" : "");
}

}  // namespace

int main() {
  const hr::Tensor y = hr::full({100}, 0.5);
  std::printf("| Recording from C++ | µs (target %g) |\n|---|--:|\n", target_microseconds);
  report("x + y", y, [&](const hr::Tensor& x) { return x + y; });
  report("x * 0.5", y, [](const hr::Tensor& x) { return x * 0.5; });
  report("sin(x)", y, [](const hr::Tensor& x) { return sin(x); });
}
