// tests/python/test_products.py has far more cases. These are for the sanitizers and Oclgrind.

#include <random>

#include "gpu/driver/dialects.hpp"
#include "ir/builder.hpp"
#include "problems/matmul.hpp"
#include "support/compile_only_device.hpp"
#include "support/devices.hpp"

namespace headrace::testing {
namespace {

/// From -2 to 2, so that sums are exact.
Tensor small_integers(const Extents& shape, Type type) {
  std::mt19937 engine{static_cast<unsigned>(shape[0])};
  std::vector<float> values(empty(shape).size());
  for (float& value : values) value = static_cast<float>(engine() % 5) - 2;
  const Tensor x{runtime::copy_of(asarray(values, Device::open("cpu")).look(), type,
                                  runtime::current_device())};
  return x.reshape(shape);
}

/// Of matrices, or of batches of one size.
void expect_product(const Tensor& a, const Tensor& b) {
  const std::vector<float> found = matmul(a, b).to_vector<float>();
  const std::vector<float> first = a.to_vector<float>();
  const std::vector<float> second = b.to_vector<float>();
  const Index rows = a.shape()[a.rank() - 2];
  const Index terms = a.shape()[a.rank() - 1];
  const Index columns = b.shape()[b.rank() - 1];
  std::vector<float> right(a.size() / terms * columns);
  for (Index n = 0; n < a.size(); ++n) {
    const Index row = n / terms;
    for (Index column = 0; column < columns; ++column)
      right[row * columns + column] +=
          first[n] * second[(row / rows * terms + n % terms) * columns + column];
  }
  EXPECT_EQ(found, right);
}

class MatrixProducts : public OnDevice {};
ON_EVERY_DEVICE(MatrixProducts);

TEST_P(MatrixProducts, SmallOnesWhoseTilesAreMovedBack) {
  const runtime::Scope scope{queue()};
  expect_product(small_integers({101, 203}, Type::f32), small_integers({203, 13}, Type::f32));
  expect_product(small_integers({271, 9, 12}, Type::i32), small_integers({271, 12, 9}, Type::i32));
  const Tensor x = small_integers({1001, 17}, Type::f32) - small_integers({17}, Type::f32);
  expect_product(x.transposed(), x);
}

TEST(CpuMatrixProducts, LargeOnesAndEinsum) {
  const runtime::Scope scope{runtime::current_queue(Device::open("cpu"))};
  for (const Type type : {Type::f64, Type::bf16, Type::i64})
    expect_product(small_integers({40, 131}, type).transposed(), small_integers({40, 35}, type));
  const Tensor x = small_integers({20000, 7}, Type::f32) + 1;
  expect_product(x.transposed(), x);
  const Tensor a = small_integers({5, 5}, Type::f32);
  EXPECT_EQ(einsum("ij,jk,ki", {a, a, a}).item<float>(),
            sum(diagonal(matmul(matmul(a, a), a))).item<float>());
  EXPECT_REFUSED([&] { einsum("ij,j", {a, a}); }, "do not fit operand 1");
}

/// Of two dense matrices, or batches of them, which have no memory.
void multiply_unseen(Queue& queue, Type type, const std::array<Index, 4>& extents,
                     unsigned turned) {
  const auto [members, rows, columns, terms] = extents;
  ir::Builder builder;
  for (int side = 0; side < 2; ++side) builder.store(builder.load(ir::Phase::finish, type), type);
  const ir::Program program = builder.build().program;
  detail::Prologue prologue{
      {.program = &program, .starts = {}, .policies = {}, .scalars = {}}, {}, {}};
  prologue.lines.rank = 3;
  prologue.lines.axes[0] = {columns, {0, (turned & 2) != 0 ? 1 : terms}};
  prologue.lines.axes[1] = {rows, {(turned & 1) != 0 ? 1 : terms, 0}};
  prologue.lines.axes[2] = {members, {rows * terms, columns * terms}};
  prologue.along.rank = 1;
  prologue.along.axes[0] = {terms, {(turned & 1) != 0 ? rows : 1, (turned & 2) != 0 ? columns : 1}};
  queue.impl().run(detail::MatrixProduct{prologue, rows, columns, {true, true}, {}});
}

TEST(MatrixTiles, FitTheDeviceAtAnyShape) {
  Type type = Type::f32;
  const auto check = [&](const std::string& source) {
    const auto constant = [&](const std::string& name) {
      return std::stoi(source.substr(source.find("{ " + name + " = ") + name.size() + 5, 9));
    };
    EXPECT_LE(constant("LOCAL_VALUES") * size_of(compute_type(type)), 48 << 10);
    EXPECT_EQ(constant("DEPTH") % (constant("STEP") * constant("SLICES")), 0);
    for (const std::string side : {"_A", "_B"}) {
      const int run = constant(constant("ALONG_DEPTH" + side) != 0 ? "DEPTH" : "LINES" + side);
      EXPECT_EQ(run % constant("WIDTH" + side), 0);
      EXPECT_LE(run / constant("WIDTH" + side), constant("GROUP_SIZE"));
    }
    return std::string{"binary"};
  };
  std::mt19937 engine{1};
  const auto extent = [&] {
    return Index{2} + static_cast<Index>(engine() % (4U << engine() % 12));
  };
  for (const driver::Dialect& dialect :
       {driver::nvidia_opencl_dialect(9), driver::hip_dialect(64)}) {
    DriverLog log;
    const auto device = compile_only_device(dialect, check, gpu::DiskCache{{}}, log);
    Queue queue{Device{*device}};
    for (int k = 0; k < 1500; ++k) {
      type = std::array{Type::f32, Type::f64, Type::c64, Type::f16}[k % 4];
      multiply_unseen(queue, type, {k % 3 == 0 ? extent() : 1, extent(), extent(), extent()},
                      engine() % 4);
    }
    EXPECT_GT(log.compiles, 1000);
  }
}

}  // namespace
}  // namespace headrace::testing
