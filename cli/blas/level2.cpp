// Level 2's calls, and their checks against the reference.

#include "headrace/level2.hpp"

#include <algorithm>
#include <cmath>

#include "blas/family.hpp"
#include "blas/operands.hpp"
#include "common/failure.hpp"
#include "peers/peer.hpp"

namespace headrace::cli {
namespace {

void call(Queue& queue, const Level2Operands& work, const Scalar& alpha, const Scalar& beta) {
  const Routine& routine = *work.problem.routine;
  const View &x = work.x.elements, &y = work.y.elements;
  if (routine.has_beta()) return matvec(queue, alpha, work.matrix, x, beta, y);
  if (routine.action == Action::product) return matvec(queue, work.matrix, x);
  if (routine.action == Action::solve) return solve(queue, work.matrix, x);
  if (routine.conjugates_y) return rank_update(queue, alpha, x, conjugated(y), work.matrix);
  if (routine.has_y()) return rank_update(queue, alpha, x, y, work.matrix);
  rank_update(queue, alpha, x, work.matrix);
}

void call_with_device_scalars(Queue& queue, const Level2Operands& work) {
  const Problem& problem = work.problem;
  const Type type = compute_type(problem.type);
  const View alpha = device_numbers(
      queue, problem.routine->has_real_alpha() ? real_type(type) : type, {problem.alpha});
  const View beta = device_numbers(queue, type, {problem.beta});
  call(queue, work, alpha, beta);
  queue.wait();
}

/// The storage of the operand that the routine writes.
const View& output_of(const Level2Operands& work) {
  if (work.problem.routine->is_update()) return work.a.storage;
  return work.problem.routine->has_beta() ? work.y.storage : work.x.storage;
}

/// Refills enough of the output for the next call to give its first result in `runs`.
void restore(Queue& queue, const Level2Operands& work, const std::vector<Run>& runs) {
  const Problem& problem = work.problem;
  if (problem.routine->is_triangular())
    return fill_vector(queue, problem, Operand::x, work.x.storage);
  if (runs.empty()) return;
  if (problem.routine->has_beta()) return fill_vector(queue, problem, Operand::y, work.y.storage);
  if (work.data.poisoned) return fill_matrix(queue, problem, work.data, work.a.storage);
  for (const Run run : runs) fill_run(queue, problem, work.a.storage, run);
}

/// Takes the operands' values when it is made, which must be before any call.
class Level2Check {
 public:
  Level2Check(Queue& queue, const Level2Operands& work, MatrixStore& store, std::vector<Run> runs)
      : work_{work},
        runs_{std::move(runs)},
        x_{download(queue, work.x.storage), problem_.x()},
        y_{download(queue, work.y.storage), problem_.y()} {
    if (routine_.is_update()) {
      // An earlier case may have updated this matrix.
      restore(queue, work, runs_);
      old_runs_ = download(queue, work.a.storage, runs_);
      return;
    }
    a_.elements = store.on_host(work.a.storage);
    for (const Run run : runs_) {
      for (Index k = 0; k < run.count; ++k) positions_.push_back(run.first + k);
    }
    if (routine_.action != Action::solve) products_ = products_with(x_);
  }

  /// The largest of any checked output. Infinite if the storage between outputs has changed.
  double error(Queue& queue) const {
    if (routine_.is_update()) return update_error(queue);
    // A solve is judged by its residual: op(A) times the result should be what x was.
    const bool solves = routine_.action == Action::solve;
    const std::vector<Sum> residuals =
        solves ? products_with({download(queue, work_.x.storage), x_.layout}) : std::vector<Sum>{};
    return largest_error(queue, output_of(work_), runs_, [&](Index position, Complex found) {
      if (output_.element_at(position) < 0) return change_of(found);
      const auto k = std::ranges::lower_bound(positions_, position) - positions_.begin();
      return solves ? error_of(problem_.type, x_.elements[position], residuals[k])
                    : error_of(problem_.type, found, products_[k]);
    });
  }

  double tolerance() const {
    const auto epsilon = static_cast<double>(reference::epsilon_of(problem_.type));
    if (routine_.is_update()) return 8 * epsilon;
    const Index terms =
        std::min(x_.layout.length, 2 * std::max(a_.layout.below, a_.layout.above) + 1);
    // Beside a dominant diagonal every partial sum is as large as the whole, and so is its
    // rounding.
    const double growth = work_.data.drift > 0 ? 2 : 0.25;
    return epsilon * (8 + growth * std::sqrt(static_cast<double>(terms)));
  }

 private:
  /// alpha op(A) x + beta y, at each of positions_.
  std::vector<Sum> products_with(const reference::Vectors& x) const {
    std::vector<Sum> products(positions_.size());
#pragma omp parallel for schedule(guided)
    for (std::size_t k = 0; k < positions_.size(); ++k) {
      const Index row = output_.element_at(positions_[k]);
      if (row < 0) continue;
      products[k].add(problem_.alpha, row_times(a_, positions_[k] / output_.stride, row, x));
      if (routine_.has_beta()) products[k].add(problem_.beta, y_.elements[positions_[k]]);
    }
    return products;
  }

  double update_error(Queue& queue) const {
    const reference::Update update{problem_.alpha, routine_.structure,
                                   routine_.is_hermitian() || routine_.conjugates_y,
                                   routine_.action == Action::rank2};
    const reference::Vectors& y = routine_.has_y() ? y_ : x_;
    constexpr Index chunk = 4096;
    double largest = 0;
    for (std::size_t r = 0; r < runs_.size(); ++r) {
      const Run run = runs_[r];
      const HostElements results = download(queue, work_.a.storage.slice(run.first, run.count));
#pragma omp parallel for reduction(max : largest) if (run.count > chunk)
      for (Index start = 0; start < run.count; start += chunk) {
        const Run part{run.first + start, std::min(chunk, run.count - start)};
        a_.layout.walk(part, [&](Index position, Index member, Index i, Index j) {
          const Complex old = old_runs_[r][position - run.first];
          const Complex result = results[position - run.first];
          const bool changes = a_.layout.stores(i, j) && problem_.alpha != 0.0;
          largest = std::max(largest, changes ? error_of(problem_.type, result,
                                                         updated(update, old, x_, y, member, i, j))
                                              : change_of(result, old));
        });
      }
    }
    return largest;
  }

  Level2Operands work_;
  const Problem& problem_ = work_.problem;
  const Routine& routine_ = *problem_.routine;
  VectorLayout output_ = routine_.has_beta() ? problem_.y() : problem_.x();
  std::vector<Run> runs_;
  reference::Vectors x_;
  reference::Vectors y_;
  reference::Matrices a_{{},
                         problem_.a(),
                         routine_.structure,
                         problem_.transpose != Transpose::none,
                         problem_.transpose == Transpose::adjoint,
                         problem_.diagonal == unit};
  std::vector<HostElements> old_runs_;  ///< of a matrix that is updated
  std::vector<Index> positions_;        ///< of the runs of a vector
  std::vector<Sum> products_;
};

Timer::Work peer_call(Context& context, const Level2Operands& work) {
  const Problem& problem = work.problem;
  // A peer may take seconds over a long band.
  const bool is_long_band = problem.line == "band" || problem.line == "linear" ||
                            (problem.line == "odd" && problem.routine->storage == Storage::band);
  if (!context.options.peer || is_long_band) return nullptr;
  try {
    return context.shared<OpenPeer>().library->bind(work);
  } catch (const PeerLacks&) {
    if (problem.is_classic() && !context.options.keeps_going()) throw;
    return nullptr;
  }
}

/// The suite runs trsv before the tpsv of the same size, whose target it sets.
void add_trsv_time(OpenPeer& open, const Problem& problem, PeerTime& peer) {
  const std::string key =
      fmt::format("{} {} {}", precision_name(problem.type), option_letters(problem), problem.n);
  if (problem.routine->storage == Storage::full) open.trsv_seconds[key] = peer.seconds;
  if (open.trsv_seconds.contains(key)) peer.trsv_seconds = open.trsv_seconds[key];
}

/// Arithmetic on zeros, subnormal numbers or infinities may not take its usual time.
void warn_if_out_of_range(Queue& queue, const Level2Operands& work) {
  const VectorLayout x = work.problem.x();
  if (x.length == 0 || x.members == 0) return;
  const double size =
      std::abs(download(queue, work.x.storage.slice(x.position(0, x.length / 2), 1))[0]);
  if (size > 1e-30 && size < 1e30) return;
  warn("an element of x reached {:g} while timing {}", size, describe(work.problem));
}

}  // namespace

Workload level2_workload(Context& context, const Problem& problem) {
  const BenchOptions& options = context.options;
  Queue& queue = context.queue;
  const bool verifies = options.verify != 0;
  const Index timings = options.compares_policies() ? 1 + 2 * difference_rounds : 1;
  const Index calls = timings * (Index{options.timer.warmups} + options.timer.samples) + 2;
  auto& store = context.shared<MatrixStore>();
  const Level2Operands work = store.provide(problem, calls, verifies && options.verify_sample == 0);
  const std::vector<Run> runs =
      choose_runs(verifies ? output_of(work).size() : 0, options.verify_sample);

  Workload workload{[work](Queue& on) { call(on, work, work.problem.alpha, work.problem.beta); }};
  workload.restore = [=, &queue] { restore(queue, work, runs); };
  if (const Timer::Work peer = peer_call(context, work)) {
    workload.peers.push_back({context.shared<OpenPeer>().library->name(), peer});
  }
  workload.finish = [work, &context, &problem](Row& row) {
    if (problem.routine->is_triangular()) warn_if_out_of_range(context.queue, work);
    if (problem.line != "solve" || row.peers.empty()) return;
    add_trsv_time(context.shared<OpenPeer>(), problem, row.peers[0]);
  };
  if (!verifies) return workload;

  const auto checker = std::make_shared<const Level2Check>(queue, work, store, runs);
  for (PeerCall& peer : workload.peers) peer.error = [=, &queue] { return checker->error(queue); };
  workload.check = [=, &queue] {
    const double error = checker->error(queue);
    if (work.problem.routine->is_triangular()) return Check{error, checker->tolerance(), error};
    restore(queue, work, runs);
    call_with_device_scalars(queue, work);
    return Check{error, checker->tolerance(), checker->error(queue)};
  };
  return workload;
}

}  // namespace headrace::cli
