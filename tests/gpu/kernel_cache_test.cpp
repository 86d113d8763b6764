#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "gpu/disk_cache.hpp"
#include "support/devices.hpp"
#include "support/temporary_folder.hpp"

namespace headrace::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ExitedWithCode;

class KernelCache : public ::testing::Test {
 protected:
  // Children share this process's folder.
  KernelCache() { GTEST_FLAG_SET(death_test_style, "fast"); }

  std::vector<fs::path> files() const { return {fs::directory_iterator{root.path}, {}}; }

  static void limit_files_to(rlim_t bytes) {
    const rlimit limit{bytes, bytes};
    const rlimit no_core{0, 0};
    if (setrlimit(RLIMIT_FSIZE, &limit) != 0 || setrlimit(RLIMIT_CORE, &no_core) != 0)
      std::_Exit(2);
  }

  TemporaryFolder root;
  gpu::DiskCache cache{root.path};
  std::string binary = std::string(10000, 'b');
};

TEST_F(KernelCache, AFullDiskLeavesNothingBehind) {
  const auto write_to_full_disk = [&] {
    std::signal(SIGXFSZ, SIG_IGN);
    limit_files_to(5000);
    cache.write("key", binary);
    std::_Exit(0);
  };
  EXPECT_EXIT(write_to_full_disk(), ExitedWithCode(0), "");
  EXPECT_THAT(files(), ::testing::IsEmpty());
}

TEST_F(KernelCache, AWriterThatIsKilledLeavesTheEarlierEntry) {
  cache.write("key", "earlier");
  const auto die_while_writing = [&] {
    std::signal(SIGXFSZ, SIG_DFL);
    limit_files_to(5000);
    cache.write("key", binary);
  };
  EXPECT_EXIT(die_while_writing(), ::testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_EQ(cache.read("key"), "earlier");
  EXPECT_EQ(files().size(), 2);
  gpu::DiskCache{root.path, 16 * 200}.write("key", "later");
  EXPECT_EQ(cache.read("key"), "later");
  EXPECT_EQ(files().size(), 1) << "the draft counts towards the limit";
}

TEST_F(KernelCache, AReadOnlyFolderIsStillRead) {
  const auto use_as_ordinary_user = [&] {
    constexpr uid_t nobody = 65534;
    if (geteuid() == 0 && (chown(root.path.c_str(), nobody, nobody) != 0 || setuid(nobody) != 0))
      std::_Exit(2);
    cache.write("earlier", binary);
    fs::permissions(root.path, fs::perms::owner_write, fs::perm_options::remove);
    cache.write("later", binary);
    std::_Exit(cache.read("earlier") == binary && !cache.read("later") ? 0 : 1);
  };
  EXPECT_EXIT(use_as_ordinary_user(), ExitedWithCode(0), "");
  fs::permissions(root.path, fs::perms::owner_all);
}

TEST_F(KernelCache, AnEntryThatOthersCouldHaveWrittenIsNotLoaded) {
  cache.write("key", binary);
  const fs::path entry = files().at(0);
  EXPECT_EQ(fs::status(entry).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::permissions(entry, fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(cache.read("key"));
  cache.write("key", binary);
  EXPECT_EQ(cache.read("key"), binary);
  if (geteuid() == 0) {
    ASSERT_EQ(chown(entry.c_str(), 1, 1), 0);
    EXPECT_FALSE(cache.read("key"));
  }
  fs::remove(entry);
  ASSERT_EQ(mkfifo(entry.c_str(), 0600), 0);
  EXPECT_FALSE(cache.read("key"));
}

TEST_F(KernelCache, PastItsLimitItDropsWhatIsUnusedAndNothingOfTheUsers) {
  constexpr std::uintmax_t limit = 16 * 35000;
  const gpu::DiskCache small{root.path, limit};
  for (const char digit : std::string_view{"0123456789abcdef"})
    std::ofstream{root.path / std::string(40, digit)} << "own";
  small.write("favourite", binary);
  for (int k = 0; k < 200; ++k) {
    // The clock of files is too coarse to tell these apart.
    for (const fs::path& file : files())
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::seconds{1});
    ASSERT_TRUE(small.read("favourite"));
    small.write(std::to_string(k), binary);
    ASSERT_TRUE(small.read(std::to_string(k)));
  }
  std::uintmax_t total = 0;
  for (const fs::path& file : files()) total += fs::file_size(file);
  EXPECT_THAT(total, ::testing::AllOf(::testing::Le(limit), ::testing::Gt(limit / 2)));
  EXPECT_EQ(
      std::ranges::count(files(), 3, [](const fs::path& file) { return fs::file_size(file); }), 16);
}

TEST_F(KernelCache, FolderFollowsTheEnvironment) {
  // In a child process, to leave this one's environment alone.
  const auto folder_with = [](const char* chosen, const char* xdg) {
    setenv("HEADRACE_KERNEL_CACHE", chosen, 1);
    setenv("XDG_CACHE_HOME", xdg, 1);
    setenv("HOME", "/home", 1);
    std::fprintf(stderr, "<%s>", gpu::DiskCache::default_folder().c_str());
    std::_Exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(folder_with("/chosen", "/xdg"), ::testing::ExitedWithCode(0), "</chosen>");
  EXPECT_EXIT(folder_with("", "/xdg"), ::testing::ExitedWithCode(0), "</xdg/headrace/kernels>");
  EXPECT_EXIT(folder_with("", "xdg"), ::testing::ExitedWithCode(0),
              "</home/.cache/headrace/kernels>");
}

}  // namespace
}  // namespace headrace::testing
