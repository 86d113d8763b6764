// tests/python/test_convolution_products.py has far more cases. These are for the sanitizers and
// Oclgrind, and for what only large problems would reach.

#include <random>

#include "gpu/convolution/winograd.hpp"
#include "gpu/driver/dialects.hpp"
#include "gpu/driver/runtime_compiler.hpp"
#include "support/compile_only_device.hpp"
#include "support/devices.hpp"
#include "support/instruction_sets.hpp"

namespace headrace::testing {
namespace {

using detail::Windowing;
using detail::WindowPass;

struct Layer {
  Index images;
  Index groups;
  Index inputs;  // of a group
  Index outputs;
  Index height;
  Index width;
  Index taps;
  Index stride;
  Index padding;
  bool is_channels_last = false;
};

/// With no memory.
Windowing problem_of(const Layer& layer, WindowPass pass, Type type = Type::f32) {
  const auto sweep = [&](Index inputs) {
    return detail::Sweep{inputs, (inputs + 2 * layer.padding - layer.taps) / layer.stride + 1,
                         layer.taps, layer.stride, layer.padding};
  };
  const auto dense = [&](Index channels, Index height, Index width) {
    const Index image = channels * height * width;
    return layer.is_channels_last ? detail::Images{nullptr, 0, image, 1, width * channels, channels}
                                  : detail::Images{nullptr, 0, image, height * width, width, 1};
  };
  Windowing p{.type = type,
              .fold = detail::WindowFold::weighted_sum,
              .pass = pass,
              .images = layer.images,
              .groups = layer.groups,
              .group_inputs = layer.inputs,
              .group_outputs = layer.outputs,
              .down = sweep(layer.height),
              .across = sweep(layer.width)};
  p.x = dense(p.groups * p.group_inputs, p.down.inputs, p.across.inputs);
  p.y = dense(p.channels(), p.down.outputs, p.across.outputs);
  p.weights = dense(p.group_inputs, layer.taps, layer.taps);
  return p;
}

/// Calls visit({the place in y, in x, in the weights}) for each term of the definition.
template <class Visit>
void for_each_term(const Windowing& p, const Visit& visit) {
  const auto place = [](const detail::Images& images, Index n, Index c, Index h, Index w) {
    return n * images.image + c * images.channel + h * images.row + w * images.column;
  };
  const Index pixels = p.down.outputs * p.across.outputs;
  const Index taps = p.down.taps * p.across.taps;
  for (Index output = 0; output < p.images * p.channels() * pixels; ++output) {
    const Index n = output / pixels / p.channels();
    const Index k = output / pixels % p.channels();
    const Index row = output % pixels / p.across.outputs;
    const Index column = output % p.across.outputs;
    for (Index term = 0; term < p.group_inputs * taps; ++term) {
      const Index i = term % taps / p.across.taps;
      const Index j = term % p.across.taps;
      const Index h = row * p.down.stride + i - p.down.padding;
      const Index w = column * p.across.stride + j - p.across.padding;
      if (h < 0 || h >= p.down.inputs || w < 0 || w >= p.across.inputs) continue;
      visit(std::array{place(p.y, n, k, row, column),
                       place(p.x, n, k / p.group_outputs * p.group_inputs + term / taps, h, w),
                       place(p.weights, k, term / taps, i, j)});
    }
  }
}

/// The values are small integers, so that plain sums are exact.
void expect_all_passes(Queue& queue, const Layer& layer,
                       const std::function<void(const Windowing&)>& run, float tolerance = 0) {
  std::mt19937 engine{1};
  for (int written = 0; written < 3; ++written) {
    SCOPED_TRACE(written);
    Windowing p = problem_of(layer, static_cast<WindowPass>(written));
    const std::array sizes{p.images * p.y.image, p.images * p.x.image,
                           p.channels() * p.weights.image};
    const std::array places{&p.y, &p.x, &p.weights};
    std::array<std::vector<float>, 3> values;
    std::vector<Array<float>> arrays;
    for (int k = 0; k < 3; ++k) {
      values[k].resize(sizes[k]);
      for (float& value : values[k])
        value = k == written ? NAN : static_cast<float>(engine() % 5) - 2;
      const View view = arrays.emplace_back(Array<float>::from(queue, values[k]));
      places[k]->handle = view.memory().handle;
      places[k]->offset = view.byte_offset();
    }
    run(p);
    std::vector<float> expected(sizes[written]);
    const int first = (written + 1) % 3;
    const int second = (written + 2) % 3;
    for_each_term(p, [&](const std::array<Index, 3>& at) {
      expected[at[written]] += values[first][at[first]] * values[second][at[second]];
    });
    EXPECT_THAT(arrays[written].download(queue),
                ::testing::Pointwise(::testing::FloatNear(tolerance), expected));
  }
}

class Convolutions : public OnDevice {
 protected:
  void SetUp() override {
    if (GetParam().ends_with("wave64")) GTEST_SKIP() << "these kernels have no warps";
    OnDevice::SetUp();
  }

  /// By Winograd's transform where there is one, in chunks of 8 tiles.
  void expect_transformed(const Layer& layer) {
    auto* const on_gpu = dynamic_cast<gpu::GpuQueue*>(&queue().impl());
    const Index tile_bytes = 36 * layer.groups * (layer.inputs + layer.outputs) * 4;
    const auto run = [&](const Windowing& p) {
      if (!on_gpu) return queue().impl().run(p);
      gpu::convolution::run_winograd(*on_gpu, p, 8 * tile_bytes);
    };
    expect_all_passes(queue(), layer, run, 1e-3F);
  }
};
ON_EVERY_DEVICE(Convolutions);

TEST_P(Convolutions, SmallStridedAndGroupedLayerMatchesItsDefinition) {
  expect_all_passes(queue(), {3, 2, 3, 5, 13, 14, 3, 2, 1},
                    [&](const Windowing& p) { queue().impl().run(p); });
}

TEST_P(Convolutions, SmallLayerThatAGpuTransforms) {
  expect_transformed({1, 1, 4, 4, 5, 6, 3, 1, 1});
}

TEST_P(Convolutions, GroupsThatAGpuTransformsInThreeChunks) {
  expect_transformed({3, 2, 4, 4, 7, 12, 3, 1, 1});
}

TEST(CpuConvolutions, BlocksAndSplitsInEveryInstructionSet) {
  for_each_instruction_set([](Queue& queue) {
    for (const Layer& layer :
         {Layer{2, 1, 2, 7, 70, 71, 1, 1, 0}, Layer{2, 1, 17, 3, 9, 21, 3, 2, 1},
          Layer{1, 2, 3, 259, 5, 5, 2, 3, 1, true}})
      expect_all_passes(queue, layer, [&](const Windowing& p) { queue.impl().run(p); });
  });
}

/// Gives the number of programs.
int compile_layers(const driver::Dialect& dialect, const Compile& compile, Type other_type) {
  DriverLog log;
  const auto device = compile_only_device(dialect, compile, gpu::DiskCache{{}}, log);
  Queue queue{Device{*device}};
  const Layer layer{128, 1, 256, 256, 14, 14, 3, 1, 1};
  queue.impl().run(problem_of(layer, WindowPass::weight_gradient));
  queue.impl().run(problem_of(layer, WindowPass::input_gradient, other_type));
  return log.compiles;
}

TEST(Nvrtc, CompilesConvolutions) {
  try {
    const auto compiler = driver::RuntimeCompiler::nvrtc(13);
    driver::Dialect dialect = driver::cuda_dialect;
    dialect.nvidia_architecture = 900;
    bool has_matrix_instructions = false;
    const auto compile = [&](const std::string& source) {
      has_matrix_instructions |= source.find("mma.sync") != std::string::npos;
      // NVRTC needs no first line to tell it the architecture.
      return compiler.compile(source.substr(source.find('\n')), "sm_90");
    };
    EXPECT_EQ(compile_layers(dialect, compile, Type::bf16), 4);
    EXPECT_TRUE(has_matrix_instructions);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::driver) throw;
    LEAVE_WITHOUT("nvrtc", error.what());
  }
}

TEST(Hiprtc, CompilesConvolutions) {
  try {
    const auto compiler = driver::RuntimeCompiler::hiprtc();
    const auto compile = [&](const std::string& source) {
      return compiler.compile(source, "gfx942");
    };
    EXPECT_EQ(compile_layers(driver::hip_dialect(64), compile, Type::f64), 4);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::driver) throw;
    LEAVE_WITHOUT("hiprtc", error.what());
  }
}

TEST(ConvolutionTiles, FitLocalMemoryAndBoundTheScratchAtAnyShape) {
  std::mt19937 engine{1};
  const auto extent = [&](unsigned bits) {
    return Index{1} + static_cast<Index>(engine() % (2U << engine() % bits));
  };
  for (const driver::Dialect& dialect :
       {driver::nvidia_opencl_dialect(9), driver::hip_dialect(64)}) {
    const auto check = [&](const std::string& source) {
      const auto constant = [&](const std::string& name) {
        return std::stoi(source.substr(source.find("{ " + name + " = ") + name.size() + 5, 9));
      };
      if (source.find("{ LOCAL_BYTES = ") == std::string::npos) return std::string{"binary"};
      // The tables have 32 bytes for each entry, at most.
      EXPECT_LE(constant("LOCAL_BYTES") + 32 * (constant("LINES_B") + 2 * constant("DEPTH")),
                dialect.nvidia_architecture != 0 ? 47 << 10 : 32 << 10);
      EXPECT_EQ(constant("DEPTH") % (constant("STEP") * constant("SLICES")), 0);
      return std::string{"binary"};
    };
    DriverLog log;
    const auto device = compile_only_device(dialect, check, gpu::DiskCache{{}}, log);
    Queue queue{Device{*device}};
    for (int k = 0; k < 1000; ++k) {
      const Layer layer{extent(8),
                        1,
                        1 + extent(9),
                        extent(9),
                        2 + extent(8),
                        2 + extent(8),
                        std::min<Index>(extent(3), 3),
                        extent(1),
                        1,
                        k % 2 == 0};
      queue.impl().run(problem_of(layer, static_cast<WindowPass>(engine() % 3),
                                  std::array{Type::f32, Type::f64, Type::f16}[k % 3]));
    }
    EXPECT_GT(log.compiles, 100);
    EXPECT_LT(queue.impl().scratch_bytes(), 600 << 20);
  }
}

}  // namespace
}  // namespace headrace::testing
