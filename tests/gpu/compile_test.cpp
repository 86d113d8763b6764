// Every program that the library can ask for must pass the vendors' real compilers.

#include <map>

#include "core/environment.hpp"
#include "gpu/driver/dialects.hpp"
#include "gpu/driver/runtime_compiler.hpp"
#include "support/compile_only_device.hpp"
#include "support/devices.hpp"
#include "support/interpretable.hpp"
#include "support/row_programs.hpp"

namespace headrace::testing {
namespace {

void ask_for_every_program(Queue& queue, Type type, Index byte_offset, bool is_first) {
  Timer timer{queue};
  for (const Traffic traffic : {Traffic::read, Traffic::fill, Traffic::copy})
    timer.roof(traffic, 1 << 20)();
  const auto memory = [&](const Extents& shape) {
    const View whole = queue.allocate(type, shape);
    Memory shifted = whole.memory();
    shifted.bytes += byte_offset;
    return View{shifted, type, byte_offset, shape, whole.strides()};
  };
  // The odd size leaves columns unaligned.
  for (const Index n : {8, is_first ? 10000 : 9999}) {
    const View x = memory({n});
    const Matrix square = full(memory({n, n}));
    const Matrix triangle = triangular(packed(memory({n * n}), n, lower));
    for (const Matrix& stored :
         {triangle, band(memory({n, 3}), n, 2, lower), band(memory({n, 301}), n, 300, lower)}) {
      matvec(queue, 1, hermitian(stored), x, 0, memory({n}));
      matvec(queue, triangular(stored), x);
      matvec(queue, transposed(triangular(stored)), x);
    }
    matvec(queue, 1, square, x, 0, memory({n}));
    matvec(queue, 1, transposed(square), x, 0, memory({n}));
    convert(queue, triangle, square);
    if (type != compute_type(type)) continue;
    rank_update(queue, 1, x, x, square);
    rank_update(queue, 1, memory({2, 8}), hermitian(packed(memory({2, 36}), 8, upper)));
    rank_update(queue, 1, memory({9, 8}), hermitian(packed(memory({9, 36}), 8, upper)));
    solve(queue, triangle, x);
  }
  const Index n = 100000;
  matvec(queue, 1, hermitian(band(memory({n, 72}), n, 71, lower)), memory({n}), 0, memory({n}));
  matvec(queue, 1, hermitian(packed(memory({999, 20100}), 200, lower)), memory({999, 200}), 0,
         memory({999, 200}));
  const View wide = memory({99999, 3, 99}).permute({0, 2, 1});
  matvec(queue, 1, full(wide), memory({99999, 3}), 0, memory({99999, 99}));
  matvec(queue, 1, transposed(full(memory({n, 99}).transposed())), memory({99}), 0, memory({n}));
  matvec(queue, 1, hermitian(full(memory({999, 99, 99}), lower)), memory({999, 99}), 0,
         memory({999, 99}));
}

void ask_for_window_programs(Queue& queue, Type type) {
  const auto images = [&](const Extents& shape) { return queue.allocate(type, shape); };
  max_pool(queue, images({1, 2, 8, 16}), images({1, 2, 4, 8}), {3, 2, 1});
  average_pool(queue, images({1, 3, 3, 8}), images({1, 2, 2, 8}), {.padding = 1, .axes = nhwc});
  convolve(queue, images({1, 2, 5, 5}), images({2, 1, 3, 3}), images({1, 2, 3, 3}), {.groups = 2});
  convolve(queue, images({1, 2, 5, 5}), images({2, 2, 3, 3}), images({1, 2, 3, 3}));
}

void ask_for_expression_programs(Queue& queue, Type type) {
  const auto array = [&](const Extents& shape) { return queue.allocate(type, shape); };
  const View x = array({64, 40000});
  const View y = array({64, 40000});
  const Map every_operation{R"(r = real(x); n = i64(r); u = u8(r);
      y = sqrt(r) + cbrt(r) + exp(r) + exp2(r) + expm1(r) + log(r) + log2(r) + log10(r) + log1p(r) +
          sin(r) + cos(r) + tan(r) + asin(r) + acos(r) + atan(r) + sinh(r) + cosh(r) + tanh(r) +
          asinh(r) + acosh(r) + atanh(r) + erf(r) + erfc(r) + floor(r) + ceil(r) + trunc(r) + rint(r) +
          pow(r, a) + atan2(r, a) + hypot(r, a) + copysign(r, a) + fma(r, a, r) + r % a / min(r, -abs(r)) +
          (n / u % -n << u >> abs(n) & ~n | max(n, u) ^ n * n - index()) + f16(r) + bf16(r))"};
  every_operation(queue, {{"x", x}, {"y", y}, {"a", 0.5}});
  Map{"y = x"}(queue, {{"x", array({40000, 64}).transposed()}, {"y", y}});
  Map{"y = x"}(queue,
               {{"x", queue.allocate(Type::e4m3, {64})}, {"y", queue.allocate(Type::e5m2, {64})}});
  Reduce{"y = var(x)"}(queue, {{"x", x}, {"y", array({64})}}, {1});
  for (const int axis : {0, 1}) Scan{"y = sum(x)"}(queue, {{"x", x}, {"y", y}}, axis);
  // These take tiles.
  const View thin = array({100001, 7});
  Map{"y = x"}(queue, {{"x", thin.transposed()}, {"y", array({7, 100001})}});
  Reduce{"y = var(x)"}(queue, {{"x", thin}, {"y", array({7})}}, {0});
  Scan{"y = sum(x)"}(queue, {{"x", thin}, {"y", thin}}, 0);
}

void ask_for_fill_programs(Queue& queue, Type type, Engine engine) {
  const View x = queue.allocate(type, {40, 1000});
  Generator generator{0, {engine}};
  generator.normal(queue, x.slice(1, 999, 1, 1));
  generator.integers(queue, x, {0, 10});
  generator.uniform(queue, queue.allocate(Type::e4m3, {64}));
  generator.well_conditioned(queue, full(x));
  linspace(queue, x, 0, 1);
  tril(queue, x, x);
}

/// Each target compiles every kernel, and each vendor's targets share out the types.
const std::map<std::string, std::vector<Type>> types_of_target{
    {"sm_75", {Type::f32, Type::c32, Type::bf16}},
    {"sm_90", {Type::f64, Type::c64, Type::f16}},
    {"gfx90a", {Type::c64, Type::bf16}},
    {"gfx942", {Type::f32, Type::f64}},
    {"gfx1101", {Type::f16, Type::c32}}};

class Compiles : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, Compiles,
                         ::testing::Values("sm_75", "sm_90", "gfx90a", "gfx942", "gfx1101"),
                         [](const auto& parameter) { return parameter.param; });

TEST_P(Compiles, EveryProgram) {
  const bool is_cuda = GetParam().starts_with("sm_");
  std::optional<driver::RuntimeCompiler> compiler;
  try {
    compiler = is_cuda ? driver::RuntimeCompiler::nvrtc(13) : driver::RuntimeCompiler::hiprtc();
  } catch (const Error& error) {
    LEAVE_WITHOUT(is_cuda ? "nvrtc" : "hiprtc", error.what());
  }
  const auto compile = [&](const std::string& source) {
    std::string binary = compiler->compile(source, GetParam());
    EXPECT_THAT(binary, ::testing::StartsWith("\177ELF"));
    return binary;
  };
  const driver::Dialect dialect =
      is_cuda ? driver::cuda_dialect
              : driver::hip_dialect(GetParam().starts_with("gfx9") ? 64 : 32);
  DriverLog log;
  const auto device = compile_only_device(dialect, compile, gpu::DiskCache{{}}, log);
  Queue queue{Device{*device}};
  // hipRTC is slow, so by default only a target's first type gets all of level 2.
  const bool is_brief = !is_cuda && detail::environment_variable("HEADRACE_TEST_FULL").empty();
  for (const Type type : types_of_target.at(GetParam())) {
    const bool is_first = type == types_of_target.at(GetParam()).front();
    if (is_first || !is_brief)
      ask_for_every_program(queue, type, type == Type::c32 ? 4 : 0, is_first);
    if (compute_type(type) == Type::f32) ask_for_window_programs(queue, type);
  }
  ask_for_expression_programs(queue, types_of_target.at(GetParam()).front());
  ask_for_row_program(queue, ir::Span::row, 100000);
  for (const ir::Span span : {ir::Span::prefix, ir::Span::column})
    ask_for_row_program(queue, span, 60);
  // The interpreter, without and with the long functions.
  for (const ir::Op op : {ir::Op::sqrt, ir::Op::exp}) Interpretable{op}.map(queue, 10);
  ask_for_fill_programs(
      queue, types_of_target.at(GetParam()).back(),
      static_cast<Engine>(std::distance(types_of_target.begin(), types_of_target.find(GetParam())) %
                          4));
  EXPECT_GE(log.compiles, 25);
  EXPECT_REFUSED([&] { compile("int broken = ;"); }, "broken", Error::Kind::driver);
}

}  // namespace
}  // namespace headrace::testing
