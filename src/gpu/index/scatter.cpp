#include <utility>

#include "core/position.hpp"
#include "gpu/division.hpp"
#include "gpu/index/routines.hpp"
#include "gpu/index/schedules.hpp"

namespace headrace::gpu {
namespace {

using detail::Scatter;

const FusedRecipe& combining_recipe(std::string_view reals) {
  return prologue_recipe(
      {reals, "index/schedules.h", "index/rows.h", "index/terms.h", "index/combine.cl"},
      {"combine_rows", "combine_partials"},
      {"GROUP_SIZE", "BATCH", "KEY_BYTES", "ORDER_BYTES", "UNIT", "KIND", "COMBINATION", "SPAN"});
}

/// As kernels/index/terms.h numbers them.
int kind_of_terms(Type type) {
  if (is_integer(type)) return is_signed_integer(type) ? 1 : 0;
  if (is_complex(type)) return 6;
  return type == Type::boolean ? 2 : type == Type::f16 ? 4 : type == Type::bf16 ? 5 : 3;
}

class ScatterLaunch {
 public:
  ScatterLaunch(GpuQueue& queue, const Scatter& problem)
      : queue_{queue},
        problem_{problem},
        type_{detail::value_type(problem.values, 0)},
        bytes_{size_of(type_)},
        walk_{queue, problem.values},
        group_size_{group_size_on(queue, 128)},
        vector_{walk_.vector(
            unrolled_elements(problem.values, static_cast<int>(std::min<Index>(16 / bytes_, 8))))} {
    while (problem.row_length % vector_ != 0) vector_ /= 2;
    batch_ = batch_of(problem.values, vector_, 4);
    const Index chunks = problem.row_length / vector_;
    const auto [multiplier, shift] = divisor_for(chunks);
    schedule_ = {.rows = problem.rows,
                 .chunks = chunks,
                 .multiplier = multiplier,
                 .shift = shift,
                 .key_limit = problem.key_limit,
                 .start = problem.target.offset,
                 .key_stride = problem.key_stride * bytes_,
                 .stride = problem.stride * bytes_,
                 .partials = 0,
                 .next_partials = 0};
  }

  void assign() {
    static const FusedRecipe& recipe =
        prologue_recipe({"index/schedules.h", "index/rows.h", "index/assign.cl"}, {"assign_rows"},
                        {"GROUP_SIZE", "BATCH", "KEY_BYTES", "ORDER_BYTES", "UNIT"});
    const Kernels& kernels = walk_.kernels(
        recipe, vector_,
        {group_size_, batch_, bytes_in(problem_.keys), bytes_in(problem_.order), unit()});
    launch(kernels[0], detail::divide_up(schedule_.rows * schedule_.chunks, batch_), nullptr);
  }

  void combine() {
    static const FusedRecipe& in_f32 = combining_recipe("common/f32.h");
    static const FusedRecipe& in_f64 = combining_recipe("common/f64.h");
    const int span = 32;
    const Kernels& kernels =
        walk_.kernels(real_type(type_) == Type::f64 ? in_f64 : in_f32, vector_,
                      {group_size_, batch_, bytes_in(problem_.keys), bytes_in(problem_.order),
                       unit(), kind_of_terms(type_), static_cast<int>(problem_.combination), span});
    // Launches write their partials to two places by turns.
    const Index most = detail::divide_up(problem_.rows, span);
    schedule_.partials = partial_bytes(most);
    void* const scratch =
        queue_.scratch(schedule_.partials + partial_bytes(detail::divide_up(most, span)));
    for (std::size_t kernel = 0; kernel == 0 || schedule_.rows > 1; kernel = 1) {
      const Index spans = detail::divide_up(schedule_.rows, span);
      launch(kernels[kernel], spans * schedule_.chunks, scratch);
      schedule_.rows = spans;
      std::swap(schedule_.partials, schedule_.next_partials);
    }
  }

 private:
  static int bytes_in(const Scatter::Integers& integers) {
    return integers.handle ? static_cast<int>(size_of(integers.type)) : 0;
  }

  Index partial_bytes(Index rows) const {
    return detail::round_up(8 * rows + 8 + rows * problem_.row_length * std::max<Index>(bytes_, 4),
                            256);
  }

  int unit() const {
    const Index starts =
        detail::position_of(queue_.device().info(), problem_.target.handle, schedule_.start) |
        schedule_.key_stride;
    if (problem_.stride == 1 && starts % (vector_ * bytes_) == 0)
      return static_cast<int>(vector_ * bytes_);
    return static_cast<int>(starts % bytes_ == 0 ? bytes_ : bytes_ / 2);
  }

  void launch(const std::shared_ptr<void>& kernel, Index threads, void* scratch) {
    walk_.launch(kernel, {detail::divide_up(threads, group_size_), group_size_, true}, schedule_,
                 problem_.keys.handle, problem_.order.handle, problem_.target.handle, scratch);
  }

  GpuQueue& queue_;
  const Scatter& problem_;
  Type type_;
  Index bytes_;
  PrologueWalk walk_;
  int group_size_;
  int vector_;
  int batch_;
  ScatterSchedule schedule_;
};

}  // namespace

void run_scatter(GpuQueue& queue, const Scatter& problem) {
  ScatterLaunch launch{queue, problem};
  problem.combination == detail::Combination::assign ? launch.assign() : launch.combine();
}

}  // namespace headrace::gpu
