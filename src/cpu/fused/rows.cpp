#include "cpu/fused/rows.hpp"

#include <deque>
#include <exception>

#include "cpu/fused/split_reduction.hpp"

namespace headrace::cpu::fused {
namespace {

using detail::Bound;
using detail::RowSteps;

void run_problem(Executor& executor, const detail::Mapping& problem) {
  run_mapping(executor, problem);
}
void run_problem(Executor& executor, const detail::Reduction& problem) {
  run_reduction(executor, problem);
}
void run_problem(Executor& executor, const detail::Scanning& problem) {
  run_scanning(executor, problem);
}

detail::Space& space_of_rows(detail::Mapping& problem, bool /*folds*/) { return problem.space; }
detail::Space& space_of_rows(detail::Scanning& problem, bool /*folds*/) { return problem.lines; }
detail::Space& space_of_rows(detail::Reduction& problem, bool folds) {
  return folds ? problem.folded : problem.kept;
}

/// The step's problem for some rows. `temporaries` have their memory from the first of those.
template <class Problem>
Problem for_rows(Problem problem, const RowSteps::Step& step, Range rows,
                 std::span<std::byte* const> temporaries) {
  Bound& bound = problem.bound;
  for (int k = 0; k < std::ssize(bound.program->operands); ++k) {
    const auto [type, is_index] = bound.program->operands[k];
    if (step.temporaries[k] >= 0) {
      bound.starts[k].handle = temporaries[step.temporaries[k]];
    } else {
      bound.starts[k].offset += rows.first * step.rows.strides[k] * (is_index ? 1 : size_of(type));
    }
  }
  detail::Space& space = space_of_rows(problem, step.folds_rows);
  if (rows.size() == 1) return problem;
  space.axes[space.size() == 1 ? 0 : space.rank++] = {rows.size(), step.rows.strides};
  return problem;
}

/// Marks what a step finds in cache: what does not move with the rows, and what an earlier step
/// used.
RowSteps with_cached_operands_kept(RowSteps program) {
  std::vector<const void*> used;
  for (RowSteps::Step& step : program.steps) {
    Bound& bound = std::visit([](auto& problem) -> Bound& { return problem.bound; }, step.problem);
    const std::size_t operands = bound.program->operands.size();
    for (std::size_t k = 0; k < operands; ++k) {
      if (step.temporaries[k] >= 0 || step.rows.strides[k] == 0 ||
          std::ranges::count(used, bound.starts[k].handle) > 0)
        bound.policies[k] = CachePolicy::keep;
    }
    for (std::size_t k = 0; k < operands; ++k) used.push_back(bound.starts[k].handle);
  }
  return program;
}

}  // namespace

void RowRunner::run(const RowSteps& given) {
  const RowSteps program = with_cached_operands_kept(given);
  const Index rows = program.steps[0].rows.extent;
  const Index blocks = detail::divide_up(rows, program.block_rows);
  const int threads = static_cast<int>(std::min<Index>(available_threads(), blocks));
  if (std::ssize(threads_) < threads) threads_.resize(threads);

  std::vector<Index> offsets{0};
  for (const Index bytes : program.temporary_bytes)
    offsets.push_back(offsets.back() + detail::round_up(bytes * program.block_rows, 64));
  std::vector<std::vector<std::byte*>> temporaries(threads);
  for (int thread = 0; thread < threads; ++thread) {
    threads_[thread].executor.expect_parts();
    std::byte* const first = threads_[thread].temporaries.reserve(offsets.back());
    for (const Index offset : offsets) temporaries[thread].push_back(first + offset);
  }
  std::deque<SplitReduction> splits;
  for (const RowSteps::Step& step : program.steps) {
    if (step.folds_rows) splits.emplace_back(std::get<detail::Reduction>(step.problem), blocks);
  }

  const auto run_block = [&](Index block, int thread) {
    const Range range{block * program.block_rows, std::min(rows, (block + 1) * program.block_rows)};
    auto split = splits.cbegin();
    for (const RowSteps::Step& step : program.steps) {
      const auto run_step = [&]<class Problem>(const Problem& first_row) {
        Problem problem = for_rows(first_row, step, range, temporaries[thread]);
        if constexpr (std::is_same_v<Problem, detail::Reduction>) {
          if (step.folds_rows) (split++)->make_part(problem, block);
        }
        run_problem(threads_[thread].executor, problem);
      };
      std::visit(run_step, step.problem);
    }
  };
  std::vector<std::exception_ptr> failures(threads);
  const Index run = std::max<Index>(std::min<Index>(blocks / (8 * Index{threads}), 16), 1);
  parallel_for(threads, blocks, run, [&](Index block, int thread) {
    try {
      run_block(block, thread);
    } catch (...) {
      failures[thread] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  for (const SplitReduction& split : splits) run_reduction(threads_[0].executor, split.total());
}

}  // namespace headrace::cpu::fused
