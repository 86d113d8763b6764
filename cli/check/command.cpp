#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "check/cases.hpp"
#include "check/record.hpp"
#include "commands.hpp"
#include "common/draft.hpp"
#include "common/failure.hpp"

namespace headrace::cli {
namespace check {
namespace {

constexpr int most_freezes_in_a_row = 3;

bool is_failure(Outcome outcome) {
  using enum Outcome;
  return outcome == wrong || outcome == failed || outcome == crashed || outcome == frozen;
}

/// Why the device cannot run a case, or an empty string.
std::string obstacle(const Case& chosen, const std::string& id, const Json& details) {
  const bool lacks_f64 =
      !details.is_null() && std::ranges::count(details.at("types"), Json("f64")) == 0;
  if (chosen.need == Need::f64 && lacks_f64) return "the device has no f64";
  if (chosen.need == Need::pointer_arrays && id.starts_with("opencl")) {
    return "OpenCL has no arrays of pointers";
  }
  return "";
}

/// At once, and with no error if the terminal has gone: the file matters more.
void show(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

void show_name(const Step& step) { show(fmt::format("{:<23}", step.name)); }

void show_outcome(const Step& step) {
  std::string line = fmt::format("{:<11} {:>8}", name_of(step.outcome),
                                 step.seconds ? fmt::format("{:.1f} s", *step.seconds) : "");
  if (const CheckedRow* row = step.worst_row()) {
    line += fmt::format("  error {:.2g}, tolerance {:.2g}", row->error, row->tolerance);
  }
  if (!step.reason.empty()) line += "  " + step.reason;
  if (is_failure(step.outcome) && !step.message.empty()) {
    line += "\n  " + step.message.substr(0, std::min<std::size_t>(step.message.find('\n'), 200));
  }
  show(line + '\n');
}

/// Runs the steps in turn, and keeps the file up to date.
class Check {
 public:
  explicit Check(const CheckOptions& options)
      : options_{options},
        cases_{matching_cases(options.match)},
        device_{wanted_device(options.device)},
        record_{.case_seconds = options.case_seconds} {}

  void run() {
    const std::vector<std::string> listing_arguments{"devices", "--format", "json"};
    record_.steps.push_back({.name = "devices", .command = command_line(listing_arguments)});
    save();
    try {
      choose_device(listing_arguments);
      run_cases();
      record_.status = "finished";
    } catch (const std::runtime_error& error) {
      record_.status = interruption() != 0 ? "interrupted" : "stopped";
      record_.reason = anonymous(error.what());
    }
    save();
    show_summary();
    obey_interruption();
    if (record_.status != "finished") stop("{}", record_.reason);
    std::vector<std::string_view> failures;
    for (const Step& step : record_.steps) {
      if (is_failure(step.outcome)) failures.push_back(step.name);
    }
    if (!failures.empty()) stop("the check failed in {}", fmt::join(failures, ", "));
  }

 private:
  void save() const { Draft{options_.output, record_.file_text()}.put_in_place(); }

  static void stop_if_interrupted() {
    if (const int signal = interruption()) stop("signal {} ({})", signal, strsignal(signal));
  }

  void run_step(Step& step, const std::vector<std::string>& arguments) {
    step.outcome = Outcome::running;
    save();
    show_name(step);
    step.judge(run_child(arguments, options_.case_seconds));
  }

  void choose_device(const std::vector<std::string>& listing_arguments) {
    Step& step = record_.steps.front();
    run_step(step, listing_arguments);
    show_outcome(step);
    stop_if_interrupted();
    if (step.listing.is_null()) {
      // Listing opens every driver, and the one at fault may not be this device's.
      if (is_device_id(device_)) return;
      stop("the devices cannot be listed; name one, as in --device opencl:0, to check it anyway");
    }
    record_.device = find_device(step.listing, device_);
    const auto text = [&](const char* field) { return record_.device.value(field, ""); };
    device_ = text("id");
    show(fmt::format("  {}  {}; {}\n", device_, text("name"), text("driver")));
  }

  void run_cases() {
    for (const Case& chosen : cases_) {
      record_.steps.push_back({.name = std::string{chosen.name},
                               .command = command_line(arguments_of(chosen, device_))});
    }
    int freezes = record_.steps.front().outcome == Outcome::frozen ? 1 : 0;
    for (std::size_t k = 0; k < cases_.size(); ++k) {
      if (freezes == most_freezes_in_a_row) stop("stopped early: {} in a row froze", freezes);
      Step& step = record_.steps[k + 1];
      run_case(cases_[k], step);
      show_outcome(step);
      stop_if_interrupted();
      if (step.outcome == Outcome::skipped) continue;
      freezes = step.outcome == Outcome::frozen ? freezes + 1 : 0;
    }
  }

  void run_case(const Case& chosen, Step& step) {
    step.reason = obstacle(chosen, device_, record_.device);
    if (!step.reason.empty()) {
      step.outcome = Outcome::skipped;
      return show_name(step);
    }
    run_step(step, arguments_of(chosen, device_));
    if (chosen.measures_roof && step.outcome == Outcome::passed) {
      const Json& row = step.rows.front().fields;
      record_.roof_gb_per_s = row.value("bytes", 0.0) / row.value("roof_us", 1.0) / 1e3;
    }
  }

  void show_summary() const {
    std::map<Outcome, int> counts;
    double seconds = 0;
    for (const Step& step : record_.steps) {
      ++counts[step.outcome];
      seconds += step.seconds.value_or(0);
    }
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [outcome, count] : counts) {
      parts.push_back(fmt::format("{} {}", count, name_of(outcome)));
    }
    show(fmt::format("\n{} in {:.1f} s\n", fmt::join(parts, ", "), seconds));
    if (record_.roof_gb_per_s) {
      show(fmt::format("A plain copy runs at {:.1f} GB/s\n", *record_.roof_gb_per_s));
    }
    show(fmt::format("The results are in {}\n", options_.output));
  }

  const CheckOptions& options_;
  std::vector<Case> cases_;
  std::string device_;
  Record record_;
};

}  // namespace
}  // namespace check

void check_device(const CheckOptions& options) {
  if (std::isnan(options.case_seconds)) stop("--case_seconds is not a number");
  check::defer_interruptions();
  check::Check{options}.run();
}

}  // namespace headrace::cli
