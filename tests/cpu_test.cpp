#include <hwy/highway.h>
#include <omp.h>

#include "support/devices.hpp"
#include "support/guarded_buffer.hpp"
#include "support/property.hpp"

namespace headrace::testing {
namespace {

TEST(Cpu, EveryInstructionSetMatchesTheDefinition) {
  Queue queue{Device::open("cpu")};
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    const Coverage coverage{{Type::f32, Type::f64, Type::c32, Type::c64}, {0, 1}, true};
    check_property(100, [&] {
      RC_ASSERT(product_fault(queue, any_case(coverage, every_structure, 200)) == "");
      RC_ASSERT(solve_fault(queue, any_case(coverage, {Structure::triangular}, 200), 0x1p-4) == "");
      Case update = any_case(coverage, {Structure::general, Structure::hermitian}, 200);
      update.a.storage = Storage::full;
      RC_ASSERT(update_fault(queue, update) == "");
    });
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Cpu, BitsDependOnNeitherThreadsNorAddress) {
  constexpr Index n = 1500;
  constexpr Index size = n * (n + 1) / 2;
  Queue queue{Device::open("cpu")};
  const auto run = [&](int threads, Index shift) {
    std::mt19937_64 random{1};
    std::vector<float> ap(size + shift);
    for (Index k = 0; k < size; ++k)
      ap[shift + k] = static_cast<float>(random_element(random, Type::f32).real());
    const View view = View::borrow(queue.device(), ap.data() + shift, {size});
    const Array<float> y{queue, {n}};
    omp_set_num_threads(threads);
    matvec(queue, 1, symmetric(packed(view, n, lower)), view.slice(0, n), 0, y);
    return y.download(queue);
  };
  const int threads = omp_get_max_threads();
  EXPECT_EQ(run(1, 0), run(7, 3));
  omp_set_num_threads(threads);
}

}  // namespace
}  // namespace headrace::testing
