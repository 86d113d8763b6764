#include "check/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "check/host.hpp"
#include "common/text.hpp"

namespace headrace::cli::check {
namespace {

/// A compiler's first complaint is at the start, and a driver's last words are at the end.
std::string shortened(std::string text) {
  constexpr std::size_t kept = 4096;
  if (text.size() > 2 * kept) text.replace(kept, text.size() - 2 * kept, "\n[...]\n");
  while (text.ends_with('\n')) text.pop_back();
  return text;
}

/// All that the child printed, but for the results that `take` accepts.
std::string message_of(const ChildRun& run, const std::function<bool(std::string_view)>& take) {
  std::string message;
  for (std::string_view line : split(run.output, '\n')) {
    // A driver may leave its own line unfinished.
    const std::size_t start = line.find("{\"");
    if (start != std::string_view::npos && take(line.substr(start))) line = line.substr(0, start);
    if (!line.empty()) message += fmt::format("{}\n", line);
  }
  return shortened(anonymous(message + run.errors));
}

void judge_ending(Step& step, const ChildRun& run, bool has_results) {
  const auto set = [&](Outcome outcome, std::string reason) {
    step.outcome = outcome;
    step.reason = std::move(reason);
  };
  step.seconds = std::round(run.seconds * 1e3) / 1e3;
  const auto wrong = std::ranges::count_if(step.rows, &CheckedRow::is_wrong);
  if (run.ending == Ending::interrupted) {
    set(Outcome::interrupted, "killed with the check");
  } else if (run.ending == Ending::timed_out) {
    set(Outcome::frozen, "killed at the time limit");
  } else if (run.ending == Ending::signalled) {
    set(Outcome::crashed, fmt::format("signal {} ({})", run.code, strsignal(run.code)));
  } else if (wrong > 0) {
    set(Outcome::wrong, fmt::format("{} of {} rows", wrong, step.rows.size()));
  } else if (run.code != 0) {
    set(Outcome::failed, fmt::format("exit status {}", run.code));
  } else if (!has_results) {
    set(Outcome::failed, "it printed no result");
  } else {
    set(Outcome::passed, "");
  }
  if (run.survived_kill) step.reason += ", but its process has not ended";
}

}  // namespace

void judge_case(Step& step, const ChildRun& run) {
  step.message = message_of(run, [&](std::string_view line) {
    const std::optional<CheckedRow> row = parse_row(line);
    if (row) step.rows.push_back(*row);
    return row.has_value();
  });
  judge_ending(step, run, !step.rows.empty());
}

std::optional<Listing> judge_listing(Step& step, const ChildRun& run) {
  std::optional<Listing> listing;
  step.message = message_of(run, [&](std::string_view line) {
    if (listing) return false;
    listing = parse_listing(line);
    return listing.has_value();
  });
  judge_ending(step, run, listing.has_value());
  return listing;
}

}  // namespace headrace::cli::check
