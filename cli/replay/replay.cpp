#include "replay/replay.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "bench/flags.hpp"
#include "failure.hpp"
#include "replay/call.hpp"
#include "replay/lines.hpp"
#include "replay/problems.hpp"

namespace headrace::cli {
namespace {

using namespace replay;

/// Equal for rows that would time the same work in the same way.
std::string identity(const TimedProblem& row) {
  const Problem& problem = row.problem;
  return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", describe(problem),
                     problem.a().lda, problem.a().stride, problem.x().stride, problem.y().stride,
                     problem.incx, problem.incy, problem.alpha.real(), problem.alpha.imag(),
                     problem.beta.real(), problem.beta.imag(), problem.offset,
                     static_cast<int>(problem.initialization), row.timer.samples,
                     row.timer.warmups);
}

/// rocBLAS logs scal and rot with --a_type and no -r.
std::string precisions_of(const BenchOptions& flags) {
  if (!flags.precisions.empty()) return flags.precisions;
  const auto found = flags.operand_types.find("--a_type");
  return found == flags.operand_types.end() ? "f32_r" : found->second;
}

/// Gathers a file's rows, and what it leaves out.
class Plan {
 public:
  Plan(const BenchOptions& options, const ReplayOptions& replay)
      : options_{options}, replay_{replay} {}

  void add(const Call& call) {
    try {
      add_functions(call);
    } catch (const std::runtime_error& error) {
      stop_at(call.place, error.what());
    }
  }

  void print_notes(const LogCounts& log) const {
    for (const auto& [what, skip] : skips_) {
      fmt::print(stderr, "headrace: skipped {} ({} call(s), first at {})\n", what, skip.count,
                 skip.first_place);
    }
    if (log.other_lines > 0) {
      fmt::print(stderr, "headrace: passed over {} line(s) with no bench command\n",
                 log.other_lines);
    }
    if (const std::size_t repeats = repeats_ + log.repeats; repeats > 0) {
      fmt::print(stderr, "headrace: left out {} repeat(s) of earlier calls\n", repeats);
    }
  }

  const std::vector<TimedProblem>& rows() const { return rows_; }

 private:
  struct Skip {
    std::string first_place;
    std::size_t count = 0;
  };

  void add_functions(const Call& call) {
    const auto [flags, error] = replay_.parse(call.words);
    if (!flags.suite.empty() || flags.reads_file()) {
      stop("a log cannot hold --suite, --yaml or --replay");
    }
    if (flags.functions.empty()) stop("{}", error.empty() ? "no function is named" : error);
    const std::string precisions = precisions_of(flags);
    for (const std::string_view function : split(flags.functions, ',')) {
      // Such a routine has flags of its own, so an error in them means nothing.
      if (!find_function(function)) {
        skip(call, function, "Headrace has no such BLAS routine");
        continue;
      }
      if (!error.empty()) stop("{}", error);
      for (const std::string_view precision : split(precisions, ',')) {
        BenchOptions one = flags;
        one.functions = function;
        one.precisions = precision;
        add_rows(call, one);
      }
    }
  }

  void add_rows(const Call& call, const BenchOptions& flags) {
    const TimerOptions timer{.samples = replay_.samples.value_or(flags.timer.samples),
                             .warmups = replay_.warmups.value_or(flags.timer.warmups),
                             .warm = options_.timer.warm};
    // Suites hold illegal sizes on purpose, to test the checks of arguments.
    const bool is_suite = !options_.yaml.empty();
    try {
      for (const Problem& problem : problems_of(flags, call.stride_scale, is_suite)) {
        const TimedProblem row{problem, timer};
        if (seen_.insert(identity(row)).second) {
          rows_.push_back(row);
        } else {
          ++repeats_;
        }
        if (rows_.size() > max_calls) stop("the file asks for over {} rows", max_calls);
      }
    } catch (const Skipped& reason) {
      skip(call, fmt::format("{} {}", flags.functions, flags.precisions), reason.what());
    } catch (const PastLimit&) {
      skip(call, fmt::format("{} {}", flags.functions, flags.precisions), "it fits in no memory");
    }
  }

  void skip(const Call& call, std::string_view what, std::string_view reason) {
    const std::string text = fmt::format("{}: {}", printable(what), reason);
    ++skips_.try_emplace(text, Skip{call.place}).first->second.count;
  }

  const BenchOptions& options_;
  const ReplayOptions& replay_;
  std::vector<TimedProblem> rows_;
  std::set<std::string> seen_;
  std::size_t repeats_ = 0;
  std::map<std::string, Skip> skips_;
};

}  // namespace

void run_replay(const BenchOptions& options, const ReplayOptions& replay) {
  Plan plan{options, replay};
  const CallVisitor add = [&](const Call& call) { plan.add(call); };
  LogCounts counts;
  if (options.yaml.empty()) {
    counts = read_log(options.log, add);
  } else {
    read_suite(options.yaml, add);
  }
  plan.print_notes(counts);
  if (plan.rows().empty()) stop("every call is skipped, so there is nothing to run");
  run_problems(options, plan.rows());
}

}  // namespace headrace::cli
