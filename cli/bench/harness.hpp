#pragma once

#include <mutex>

#include "bench/case.hpp"

namespace headrace::cli {

/// The values of --suite.
std::vector<std::string> suite_names();

/// Runs the suite or the functions that the flags name.
void run_bench(const BenchOptions& options);

/// Times and prints the cases on each device that the flags choose. Stops at the end if any failed
/// or was wrong.
void run_cases(const BenchOptions& options, const Family& family, const Cases& cases);

/// Checks and times cases on one device.
class Runner {
 public:
  Runner(const BenchOptions& options, const Family& family, Device device);

  const BenchOptions& options() const { return context_.options; }
  Row measure(const Case& chosen, CachePolicy policy);

 private:
  struct Roof {
    Traffic traffic;
    Index bytes;
    Timer::Work work;
  };

  Roof roof_for(Traffic traffic, Index bytes);
  void make_first_call(const Workload& workload, Row& row);
  double time_within_budget(const Timer::Work& call, const Timer::Work& roof);
  double time_to_submit(const Timer::Work& work);
  Difference gain_over_default_policy(const Timer::Work& work);

  const Family& family_;
  Context context_;
  Timer timer_;
  Timer one_call_timer_;
  std::vector<Roof> roofs_;
  Index freed_bytes_ = 0;  ///< since the last timing, at most
};

/// The most of a device's memory that roofs hold. A larger one is timed at this size and scaled.
inline Index roof_room(const Family& family, Device device) {
  return device.info().memory_bytes / (family.is_blas ? 16 : 8);
}

/// Prints rows in the chosen format, under its heading. Threads may share one.
class Printer {
 public:
  Printer(const Family& family, std::vector<Device> devices)
      : family_{family}, devices_{std::move(devices)} {}

  void print(const BenchOptions& options, Device device, const Case& chosen, const Row& row);

  /// The spread of the printed rows' shares of the roof. It goes to stderr unless they are a table.
  void print_summary(const BenchOptions& options);

 private:
  const Family& family_;
  std::vector<std::pair<double, const Case*>> shares_;
  std::vector<Device> devices_;
  std::mutex mutex_;
  int last_samples_ = 0;  ///< 0 before the first row
};

}  // namespace headrace::cli
