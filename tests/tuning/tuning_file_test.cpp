// Which tuning file a device uses, and what happens to a damaged one.

#include <fmt/core.h>

#include <fstream>

#include "core/type.hpp"
#include "support/devices.hpp"
#include "support/temporary_folder.hpp"
#include "tuning/file.hpp"
#include "tuning/shipped.hpp"
#include "tuning/table.hpp"

namespace headrace::testing {
namespace {

using namespace detail::tuning;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Format version 1. Every later release must read this as it stands.
const std::string version_1 = R"({
  "format": "headrace-tuning",
  "version": 1,
  "backend": "cuda",
  "vendor": "NVIDIA",
  "architecture": "sm_90",
  "device": "Card A",
  "driver": "CUDA 13.0",
  "entries": [
    {"family":"map","type":"f32","size":"large","settings":{"group_size":512,"vector_bytes":8},"cache":"streaming","speedup":1.04},
    {"family":"mirrored-product","type":"c32","size":"small","settings":{},"cache":"default","speedup":1.0}
  ]
}
)";

constexpr Cell large_map{Family::map, Type::f32, Size::large};

std::string replaced(std::string text, std::string_view old_text, std::string_view new_text) {
  for (std::size_t at = 0; (at = text.find(old_text, at)) != std::string::npos;
       at += new_text.size())
    text.replace(at, old_text.size(), new_text);
  return text;
}

class TuningFiles : public ::testing::Test {
 protected:
  TuningFiles() {
    device.id = "cuda:0";
    device.backend = Backend::cuda;
    device.vendor = "NVIDIA";
    device.architecture = "sm_90";
    device.name = "Card A";
    device.max_group_size = 512;
    device.types = {Type::f32, Type::c32};
  }

  std::filesystem::path write(const std::string& name, const std::string& text) const {
    std::ofstream{folder.path / name, std::ios::binary} << text;
    return folder.path / name;
  }

  /// 0 for the built-in one.
  int group_size() const {
    const Table table{device, folder.path};
    const Settings* settings = table.find(large_map);
    return settings ? settings->get(Knob::group_size, 0) : 0;
  }

  TuningStatus status() const { return Table{device, folder.path}.status(); }

  TemporaryFolder folder;
  DeviceInfo device;
};

TEST_F(TuningFiles, Version1IsReadAndWrittenAsItStands) {
  const auto path = write("a.json", version_1);
  Settings expected{.cache = CachePolicy::streaming};
  expected[Knob::group_size] = 512;
  expected[Knob::vector_bytes] = 8;
  const Table table{device, path};
  ASSERT_NE(table.find(large_map), nullptr);
  EXPECT_EQ(*table.find(large_map), expected);
  EXPECT_THAT(table.status().ignored, IsEmpty());
  File file = read_file(path);
  file.entries[0] = entry_of(large_map, expected, 1.04);
  EXPECT_EQ(text_of(file), version_1);
}

TEST_F(TuningFiles, FieldsThatItDoesNotKnowSurviveARewrite) {
  const std::string text =
      replaced(replaced(version_1, R"("speedup":1.0})", R"("partial":true,"why":[1]})"),
               R"(  "entries")", "  \"note\": \"mine\",\n  \"entries\"");
  EXPECT_EQ(text_of(read_file(write("a.json", text))), text);
}

TEST_F(TuningFiles, AByteOrderMarkAndCrlfMakeNoDifference) {
  write("a.json", "\xEF\xBB\xBF" + replaced(version_1, "\n", "\r\n\r\n"));
  EXPECT_EQ(group_size(), 512);
}

TEST_F(TuningFiles, TheClosestMatchWinsEachCell) {
  const std::string other_card = replaced(version_1, "Card A", "Card B");
  write("0.json", replaced(version_1, "cuda", "opencl"));
  write("1.json", replaced(version_1, "NVIDIA", "Other"));
  write(".hidden.json", "junk");
  write("notes.txt", "junk");
  EXPECT_EQ(group_size(), 0);
  write("2.json", replaced(replaced(version_1, "sm_90", "sm_80"), "512", "128"));
  EXPECT_EQ(group_size(), 128);
  write("3.json", replaced(other_card, "512", "256"));
  EXPECT_EQ(group_size(), 256);
  write("4.json", replaced(version_1, "large", "medium"));
  EXPECT_EQ(group_size(), 256);
  write("5.json", version_1);
  EXPECT_EQ(group_size(), 512);
  EXPECT_THAT(status().files, ElementsAre(EndsWith("4.json"), EndsWith("5.json")));
  EXPECT_THAT(status().ignored, IsEmpty());
}

TEST_F(TuningFiles, AShippedTableServesItsArchitectureAndEveryEntryIsUsable) {
  device.max_group_size = 1024;
  device.types = detail::device_types(true);
  for (const std::string name : {"NVIDIA H100 80GB HBM3", "NVIDIA H200"}) {
    device.name = name;
    const TuningStatus found = Table{device, "", closest_shipped_file(device)}.status();
    EXPECT_THAT(found.files, ElementsAre("shipped for " + name));
    EXPECT_THAT(found.ignored, IsEmpty());
  }
  device.name = "NVIDIA H100 PCIe";
  EXPECT_THAT(closest_shipped_file(device).value_or(File{}).device, HasSubstr("H100"));
  device.architecture = "sm_80";
  EXPECT_FALSE(closest_shipped_file(device));
}

TEST_F(TuningFiles, AShippedTableYieldsOnlyToAFileThatMatchesAsWell) {
  const auto group_size_with_shipped = [&] {
    return Table{device, folder.path, file_from_text(version_1)}.find(large_map)->get(
        Knob::group_size, 0);
  };
  write("a.json", replaced(replaced(version_1, "Card A", "Card B"), "512", "256"));
  EXPECT_EQ(group_size_with_shipped(), 512);
  write("b.json", replaced(version_1, "512", "128"));
  EXPECT_EQ(group_size_with_shipped(), 128);
}

TEST_F(TuningFiles, ADamagedFileIsNamedWithItsCauseAndOthersStillServe) {
  write("good.json", replaced(replaced(version_1, "Card A", "Card B"), "512", "256"));
  const std::vector<std::pair<std::string, std::string>> damages{
      {version_1.substr(0, 200), "not valid JSON: parse error at line 10"},
      {"", "not valid JSON"},
      {replaced(version_1, "1.0}", "1.0},"), "not valid JSON: parse error at line 12"},
      {replaced(version_1, "1.04", "1e999"), "not valid JSON: number overflow"},
      {"\xFF\xFE{", "UTF-16"},
      {std::string(500'000, '[') + std::string(500'000, ']'), "nested over 16 deep"},
      {"[]", "not a tuning file"},
      {version_1 + std::string(1 << 20, ' '), "over the limit of 1 MiB"},
      {replaced(version_1, "\"version\": 1", "\"version\": 2"), "format version 2"},
      {replaced(version_1, "\"Card A\"", "7"), "\"device\" must be text"},
      {replaced(version_1, "512", "512.5"), "entry 1: \"group_size\" must be a whole number"},
      {replaced(version_1, "{},", "[],"), "entry 2: \"settings\" must be an object"}};
  for (const auto& [text, cause] : damages) {
    write("bad.json", text);
    EXPECT_THAT(status().ignored, ElementsAre(AllOf(HasSubstr("bad.json: "), HasSubstr(cause))));
    EXPECT_EQ(group_size(), 256);
  }
  EXPECT_THAT(Table(device, folder.path / "absent").status().ignored,
              ElementsAre(HasSubstr("No such file")));
}

TEST_F(TuningFiles, AnEntryThatTheDeviceCannotRunIsLeftOutAlone) {
  const std::vector<std::array<std::string, 3>> changes{
      {"512", "1024", "group_size is 1024, but cuda:0 takes 128, 256, 512"},
      {"512", "4294967808", "group_size is 4294967808"},
      {"512", "0", "group_size is 0"},
      {"group_size", "slices", "map has no slices"},
      {"group_size", "colour", "there is no setting \"colour\""},
      {"\"map\"", "\"fft\"", "there is no family \"fft\""},
      {"f32", "f64", "no map in type \"f64\""},
      {"large", "huge", "there is no size \"huge\""},
      {"streaming", "fast", "cache policy \"fast\""}};
  for (const auto& [old_text, new_text, cause] : changes) {
    write("a.json", replaced(version_1, old_text, new_text));
    EXPECT_THAT(status().ignored, ElementsAre(AllOf(HasSubstr("entry 1: "), HasSubstr(cause))));
    EXPECT_THAT(status().files, ElementsAre(EndsWith("a.json")));
    EXPECT_EQ(group_size(), 0);
  }
}

}  // namespace
}  // namespace headrace::testing
