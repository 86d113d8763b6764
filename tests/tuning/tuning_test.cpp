// Tuned settings reach the kernels, and change no exact result.

#include <fmt/core.h>

#include "core/environment.hpp"
#include "gpu/driver/dialects.hpp"
#include "support/compile_only_device.hpp"
#include "support/devices.hpp"
#include "support/expression_case.hpp"
#include "support/sample_calls.hpp"
#include "tuning/table.hpp"

namespace headrace::testing {
namespace {

using namespace detail::tuning;
using ::testing::ElementsAre;

std::shared_ptr<const Table> use(Queue& queue, const Cell& cell, const Settings& settings) {
  auto table = std::make_shared<const Table>(cell, settings);
  use_table(queue, table);
  return table;
}

class Tuning : public OnDevice {};
ON_EVERY_DEVICE(Tuning);

// HEADRACE_TEST_FULL gives an emulated device as many mixes as any other.
TEST_P(Tuning, AnyMixOfSettingsGivesTheBuiltInResult) {
  const bool is_brief =
      is_emulated(queue().device()) && detail::environment_variable("HEADRACE_TEST_FULL").empty();
  const bool is_wide = GetParam().ends_with("wave64");
  Dice dice{is_wide ? 2U : 1U};
  for (std::size_t k = 0; k < family_names.size(); ++k) {
    const auto family = static_cast<Family>(k);
    const std::vector<Type> types = types_of(family, info());
    if (types.empty() || (is_brief && (k % 2 == 0) != is_wide)) continue;
    for (int turn = 0; turn < (is_brief ? 1 : 12); ++turn) {
      Settings settings;
      std::string text;
      for (const auto& [knob, values] : knobs_of(family, info())) {
        settings[knob] = dice.one_in(4) ? 0 : dice.among(values);
        text += fmt::format(" {}={}", name_of(knob), settings[knob]);
      }
      const Type type = dice.among(types);
      const Index side = dice.one_in(2) ? 64 * dice.from(3, 11) : dice.from(140, 700);
      const SampleCall call = sample_call(queue(), name_of(family), type, side, turn);
      use(queue(), {family, type, Size::small}, settings);
      const std::vector<std::byte> tuned = result_of(queue(), call);
      // The CPU's built-in result is the same, and needs no compiling.
      Queue host{Device::open("cpu")};
      EXPECT_TRUE(tuned == result_of(host, sample_call(host, name_of(family), type, side, turn)))
          << name_of(family) << " " << name_of(type) << " side " << side << " turn " << turn
          << text;
    }
  }
}

class TunedLaunches : public ::testing::Test {
 protected:
  /// The programs and the groups of each of a family's large samples.
  std::string trace(Family family, const Cell& cell, const Settings& settings) {
    sources.clear();
    log = {};
    const auto device = compile_only_device(
        driver::cuda_dialect,
        [&](const std::string& source) {
          if (!refused.empty() && source.find(refused) != std::string::npos)
            throw Error{Error::Kind::driver, "too much shared data\nand a long log"};
          return sources += source;
        },
        gpu::DiskCache{{}}, log);
    Queue queue{Device{*device}};
    table = use(queue, cell, settings);
    for (const int variant : {0, 1, 2})
      sample_call(queue, name_of(family), Type::f32, 20000, variant).run();
    return sources + std::to_string(log.groups);
  }

  std::string trace(Family family, const Settings& settings) {
    return trace(family, {family, Type::f32, Size::large}, settings);
  }

  std::string refused;
  std::string sources;
  DriverLog log;
  std::shared_ptr<const Table> table;
};

TEST_F(TunedLaunches, EveryKnobAndTheCachePolicyChangeSomeLaunch) {
  DeviceInfo gpu;
  gpu.backend = Backend::cuda;
  gpu.max_group_size = 1024;
  for (std::size_t k = 0; k < family_names.size(); ++k) {
    const auto family = static_cast<Family>(k);
    EXPECT_TRUE(trace(family, {.cache = CachePolicy::keep}) != trace(family, {}))
        << name_of(family);
    for (const auto& [knob, values] : knobs_of(family, gpu)) {
      Settings low;
      Settings high;
      low[knob] = values.front();
      high[knob] = values.back();
      EXPECT_TRUE(trace(family, low) != trace(family, high))
          << name_of(family) << " " << name_of(knob);
    }
  }
}

TEST_F(TunedLaunches, OtherCellsKeepTheBuiltInSettings) {
  Settings settings;
  settings[Knob::group_size] = 128;
  const std::string built_in = trace(Family::map, {});
  for (const Cell cell :
       {Cell{Family::map, Type::f32, Size::medium}, Cell{Family::map, Type::f16, Size::large},
        Cell{Family::transpose, Type::f32, Size::large}}) {
    EXPECT_TRUE(trace(Family::map, cell, settings) == built_in);
  }
}

TEST_F(TunedLaunches, SettingsThatTheDeviceRefusesAreReportedOnceAndLeft) {
  const std::string built_in = trace(Family::map, {});
  Settings settings;
  settings[Knob::group_size] = 1024;
  refused = "GROUP_SIZE = 1024";
  EXPECT_TRUE(trace(Family::map, settings) == built_in);
  EXPECT_THAT(table->status().ignored,
              ElementsAre("the candidate: the device cannot run it: too much shared data"));
}

TEST(TuningCells, SizesAndTypesFallIntoClasses) {
  const auto cell = [](Family family, Type type, double mib) {
    return cell_of(family, type, mib * (1 << 20) / static_cast<double>(size_of(type)));
  };
  EXPECT_EQ(cell(Family::map, Type::i32, 7.99), (Cell{Family::map, Type::f32, Size::small}));
  EXPECT_EQ(cell(Family::map, Type::c64, 8), (Cell{Family::map, Type::f64, Size::medium}));
  EXPECT_EQ(cell(Family::band_product, Type::bf16, 128),
            (Cell{Family::band_product, Type::f16, Size::large}));
}

}  // namespace
}  // namespace headrace::testing
