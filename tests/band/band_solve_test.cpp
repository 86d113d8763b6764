// Each kernel of the band solves, on small systems. Python's tests hold the properties.

#include "gpu/driver/dialects.hpp"
#include "gpu/driver/runtime_compiler.hpp"
#include "ops/operands.hpp"
#include "problems/band.hpp"
#include "support/compile_only_device.hpp"
#include "support/devices.hpp"
#include "support/instruction_sets.hpp"

namespace headrace::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsNan;

/// Solves three members whose x is 1, 2, 3, 1, 2, 3 and so on, with 1 on the k-th diagonal on each
/// side and 0 between them. The second member has a row of zeros. n is a multiple of 2k.
void expect_exchanges_and_one_singular(Queue& queue, Index n, Index k, bool is_across) {
  const Index width = 2 * k + 1;
  const auto unknown = [&](Index i) { return i < 0 || i >= n ? 0 : static_cast<float>(1 + i % 3); };
  std::vector<float> rows;
  std::vector<float> sums;
  for (Index i = 0; i < 3 * n; ++i) {
    for (Index c = 0; c < width; ++c) rows.push_back(c % (2 * k) == 0 && i != n + n / 2 ? 1 : 0);
    sums.push_back(unknown(i % n - k) + unknown(i % n + k));
  }
  const auto a = Array<float>::from(queue, rows);
  const auto b = Array<float>::from(queue, sums);
  const Array<float> x{queue, {3 * n}};
  const Array<std::uint8_t> status{queue, {3}};
  const Index step = is_across ? 3 : 1;
  const Index stride = is_across ? 1 : n;
  const auto in_band = [&](Index across) {
    return detail::BandOperand{4 * k, 4 * width, across, {4 * width * n}};
  };
  using ops::address_of;
  queue.impl().run(detail::BandSolve{Type::f32,
                                     {n,
                                      k,
                                      k,
                                      1,
                                      3,
                                      1,
                                      {3},
                                      {in_band(-4),
                                       in_band(0),
                                       in_band(4),
                                       {0, 4, 0, {4 * n}},
                                       {0, 4 * step, 0, {4 * stride}},
                                       {0, 0, 0, {1}}}},
                                     {address_of(a), address_of(a), address_of(a), address_of(b),
                                      address_of(x), address_of(status)}});
  EXPECT_THAT(status.download(queue), ElementsAre(0, 1, 0));
  const std::vector<float> found = x.download(queue);
  for (Index i = 0; i < n; ++i) {
    ASSERT_THAT(found.data()[stride + i * step], IsNan());
    for (const Index member : {0, 2})
      ASSERT_NEAR(found.data()[member * stride + i * step], unknown(i), 1e-2) << i;
  }
}

class BandSolves : public OnDevice {};
ON_EVERY_DEVICE(BandSolves);

TEST_P(BandSolves, SmallSystemsOfEachKernel) {
  // The twin of a device differs only in its warps, which these kernels do not use.
  Queue plain{Device::open(info().id)};
  expect_exchanges_and_one_singular(plain, 46, 1, false);
  expect_exchanges_and_one_singular(plain, 1100, 1, true);
  expect_exchanges_and_one_singular(plain, 20, 2, false);
  expect_exchanges_and_one_singular(plain, 34, 17, false);
}

TEST(CpuBandSolves, EveryInstructionSetGivesTheSameBits) {
  const Creation on_cpu{Type::c32, Device::open("cpu")};
  const Tensor elements =
      sin(linspace(0, std::complex{4000.0, 1.0}, 37 * 30 * 6, on_cpu)).reshape({37, 30, 6});
  const Tensor b = elements.slice(0, 2, 1, 2);
  std::vector<std::complex<float>> first;
  for_each_instruction_set([&](Queue& queue) {
    const runtime::Scope scope{queue};
    const Tensor wide = solve_banded(band(elements.view(), 30, 30, 2, 3), b);
    const Tensor narrow = solve_tridiagonal(b.at(0, 2), b.at(1, 2), b.at(0, 2), b.at(1, 2), 0);
    const auto found = concat({wide, narrow}, std::nullopt).to_vector<std::complex<float>>();
    if (first.empty()) first = found;
    EXPECT_EQ(found, first);
  });
}

TEST(CpuLinalg, FactorsGiveBackTheirMatrix) {
  const Tensor a =
      asarray<double>({4, 1, 2, 1, 5, 0, 2, 0, 6}, Device::open("cpu")).reshape({3, 3});
  const auto expect_a = [&](const Tensor& found) {
    EXPECT_LT(linalg::matrix_norm(found - a).item<double>(), 1e-13);
  };
  for (const Tensor& x : {a, astype(a, Type::c64)}) {
    const auto [u, s, vh] = linalg::svd(x);
    expect_a(matmul(u * s, vh));
    const auto [q, r] = linalg::qr(x);
    expect_a(matmul(q, r));
    const Tensor root = linalg::cholesky(x);
    expect_a(matmul(root, root.transposed()));
    for (const auto& [values, vectors] : {linalg::eigh(x), linalg::eig(x)})
      expect_a(matmul(vectors * values, linalg::inv(vectors)));
    expect_a(linalg::lstsq(x, matmul(x, x)).x);
    EXPECT_NEAR(real(linalg::det(x)).item<double>(), 94, 1e-12);
  }
  EXPECT_THROW(linalg::solve(0 * a, a), LinAlgError);
}

/// Each kernel, in each type, with the partition's rows along memory for one and across for the
/// next.
void expect_to_compile(const driver::RuntimeCompiler& compiler, const std::string& target,
                       const driver::Dialect& dialect, std::initializer_list<Type> types) {
  DriverLog log;
  const auto device = compile_only_device(
      dialect, [&](const std::string& source) { return compiler.compile(source, target); },
      gpu::DiskCache{{}}, log);
  Queue queue{Device{*device}};
  Index step = 16;
  for (const Type type : types) {
    for (const Index k : {1, 40}) {
      detail::BandSolve problem{type, {10000, k, k, 1, 8, 1, {8}, {}}, {}};
      problem.systems.operands[detail::BAND_X] = {0, step, 0, {32}};
      queue.impl().run(problem);
    }
    step *= 8;
  }
  EXPECT_GE(log.compiles, 5 * std::ssize(types));
}

TEST(Nvrtc, CompilesBandSolves) {
  std::optional<driver::RuntimeCompiler> compiler;
  try {
    compiler = driver::RuntimeCompiler::nvrtc(13);
  } catch (const Error& error) {
    LEAVE_WITHOUT("nvrtc", error.what());
  }
  expect_to_compile(*compiler, "sm_75", driver::cuda_dialect, {Type::f32, Type::c64});
}

TEST(Hiprtc, CompilesBandSolves) {
  std::optional<driver::RuntimeCompiler> compiler;
  try {
    compiler = driver::RuntimeCompiler::hiprtc();
  } catch (const Error& error) {
    LEAVE_WITHOUT("hiprtc", error.what());
  }
  expect_to_compile(*compiler, "gfx942", driver::hip_dialect(64), {Type::f64, Type::c32});
}

}  // namespace
}  // namespace headrace::testing
