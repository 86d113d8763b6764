// The kernels of selections, counts and scatters must pass the vendors' real compilers.

#include "gpu/driver/dialects.hpp"
#include "gpu/driver/runtime_compiler.hpp"
#include "ir/builder.hpp"
#include "problems/index.hpp"
#include "support/compile_only_device.hpp"
#include "support/devices.hpp"

namespace headrace::testing {
namespace {

using detail::Combination;
using detail::Selection;

/// Calls ask(prologue), whose value is an array's element.
template <class Ask>
void with_elements(Type type, const Ask& ask) {
  ir::Builder builder;
  builder.store(builder.load(ir::Phase::finish, type), type);
  const ir::Program program = builder.build().program;
  ask(detail::Prologue{
      {&program, {}, {}, {}}, {1, {detail::Axis{1, {}}}}, {1, {detail::Axis{1 << 20, {1, 1}}}}});
}

void ask_for_index_programs(detail::QueueImpl& queue, Type real) {
  void* const memory = queue.scratch(1);
  with_elements(Type::boolean, [&](const detail::Prologue& mask) {
    queue.run(Selection{Selection::Pass::mark, mask, memory, memory});
  });
  with_elements(Type::i64, [&](const detail::Prologue& keys) {
    queue.run(detail::Counting{keys, {}, 1 << 20, memory});
  });
  with_elements(real, [&](const detail::Prologue& values) {
    queue.run(Selection{Selection::Pass::pack, values, memory, memory, memory});
    queue.run(detail::Counting{values, {memory}, 256, memory});
    for (const Combination combination : {Combination::add, Combination::assign}) {
      queue.run(detail::Scatter{
          values, combination, 1 << 13, 128, {memory, Type::u32}, {memory}, 100, {memory}, 128, 1});
    }
  });
}

void compile_index_programs(const driver::RuntimeCompiler& compiler, const driver::Dialect& dialect,
                            const std::string& target, Type real) {
  DriverLog log;
  const auto device = compile_only_device(
      dialect, [&](const std::string& source) { return compiler.compile(source, target); },
      gpu::DiskCache{{}}, log);
  ask_for_index_programs(Queue{Device{*device}}.impl(), real);
  EXPECT_EQ(log.compiles, 6);
}

TEST(Nvrtc, CompilesSelectionsCountsAndScatters) {
  try {
    compile_index_programs(driver::RuntimeCompiler::nvrtc(13), driver::cuda_dialect, "sm_75",
                           Type::f32);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::driver) throw;
    LEAVE_WITHOUT("nvrtc", error.what());
  }
}

TEST(Hiprtc, CompilesSelectionsCountsAndScatters) {
  try {
    compile_index_programs(driver::RuntimeCompiler::hiprtc(), driver::hip_dialect(64), "gfx942",
                           Type::f64);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::driver) throw;
    LEAVE_WITHOUT("hiprtc", error.what());
  }
}

}  // namespace
}  // namespace headrace::testing
