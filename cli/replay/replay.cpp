#include "replay/replay.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "bench/harness.hpp"
#include "replay/reader.hpp"

namespace headrace::cli {
namespace {

using namespace replay;

/// Equal for rows that would time the same work in the same way.
std::string identity(const Problem& problem, const TimerOptions& timer) {
  return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", describe(problem),
                     problem.a().lda, problem.a().stride, problem.x().stride, problem.y().stride,
                     problem.incx, problem.incy, problem.alpha.real(), problem.alpha.imag(),
                     problem.beta.real(), problem.beta.imag(), problem.offset,
                     static_cast<int>(problem.initialization), timer.samples, timer.warmups);
}

/// rocBLAS logs scal and rot with --a_type and no -r.
std::string precisions_of(const BlasFlags& flags) {
  if (!flags.precisions.empty()) return flags.precisions;
  const auto found = flags.operand_types.find("--a_type");
  return found == flags.operand_types.end() ? "f32_r" : found->second;
}

/// Gathers a file's rows, and what it leaves out.
class Plan {
 public:
  Plan(const BenchOptions& options, const ReplayOptions& replay)
      : options_{options}, replay_{replay} {}

  void add(const LoggedCall& call) {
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

  Cases cases() const {
    if (problems_.empty()) stop("every call is skipped, so there is nothing to run");
    Cases all = blas_cases(options_, problems_);
    for (std::size_t k = 0; k < all.size(); ++k) all[k]->timer = timers_[k];
    return all;
  }

 private:
  struct Skip {
    std::string first_place;
    std::size_t count = 0;
  };

  void add_functions(const LoggedCall& call) {
    const auto [flags, error] = replay_.parse(call.words);
    if (!flags.suite.empty() || flags.reads_file()) {
      stop("a log cannot hold --suite, --yaml or --replay");
    }
    if (flags.functions.empty()) stop("{}", error.empty() ? "no function is named" : error);
    const std::string precisions = precisions_of(flags.blas);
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
        one.blas.precisions = precision;
        add_rows(call, one);
      }
    }
  }

  void add_rows(const LoggedCall& call, const BenchOptions& flags) {
    const TimerOptions timer{.samples = replay_.samples.value_or(flags.timer.samples),
                             .warmups = replay_.warmups.value_or(flags.timer.warmups),
                             .warm = options_.timer.warm};
    // Suites hold illegal sizes on purpose, to test the checks of arguments.
    const bool is_suite = !options_.yaml.empty();
    try {
      for (const Problem& problem : problems_of(flags, call.stride_scale, is_suite)) {
        if (seen_.insert(identity(problem, timer)).second) {
          problems_.push_back(problem);
          timers_.push_back(timer);
        } else {
          ++repeats_;
        }
        if (problems_.size() > max_calls) stop("the file asks for over {} rows", max_calls);
      }
    } catch (const Skipped& reason) {
      skip(call, fmt::format("{} {}", flags.functions, flags.blas.precisions), reason.what());
    }
  }

  void skip(const LoggedCall& call, std::string_view what, std::string_view reason) {
    const std::string text = fmt::format("{}: {}", printable(what), reason);
    ++skips_.try_emplace(text, Skip{call.place}).first->second.count;
  }

  const BenchOptions& options_;
  const ReplayOptions& replay_;
  std::vector<Problem> problems_;
  std::vector<TimerOptions> timers_;
  std::set<std::string> seen_;
  std::size_t repeats_ = 0;
  std::map<std::string, Skip> skips_;
};

}  // namespace

void run_replay(const BenchOptions& options, const ReplayOptions& replay) {
  Plan plan{options, replay};
  const CallVisitor add = [&](const LoggedCall& call) { plan.add(call); };
  LogCounts counts;
  if (options.yaml.empty()) {
    counts = read_log(options.log, add);
  } else {
    read_suite(options.yaml, add);
  }
  plan.print_notes(counts);
  run_cases(options, blas_family(), plan.cases());
}

}  // namespace headrace::cli
