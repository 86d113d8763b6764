// Finds the bench commands in a log. They are split into words here, and no shell sees them.

#include <algorithm>
#include <optional>
#include <set>

#include "replay/reader.hpp"

namespace headrace::cli::replay {
namespace {

using Words = std::vector<std::string>;

/// No value holds a blank, so quotes mean nothing. Spreadsheets add them, and trailing commas.
Words split_words(std::string_view line) {
  Words words = words_of(line, " \t");
  for (std::string& word : words) word = std::string{trimmed(word, "\"',")};
  std::erase(words, "");
  return words;
}

bool names_bench_program(std::string_view word) {
  if (word.ends_with(".exe")) word.remove_suffix(4);
  return word.ends_with("rocblas-bench") || word.ends_with("hipblas-bench") ||
         word.ends_with("hipblas_v2-bench");
}

/// The flags of the line's command. A folder, a time or a rank may come before the program's name.
std::optional<Words> command_flags(const Words& words) {
  if (words[0].starts_with('#')) return {};
  for (auto word = words.begin(); word + 1 != words.end(); ++word) {
    const bool is_ours =
        *word == "bench" && word != words.begin() && word[-1].ends_with("headrace");
    if ((is_ours || names_bench_program(*word)) && word[1].starts_with('-')) {
      const auto begins_comment = [](const std::string& text) { return text.starts_with('#'); };
      Words flags{word + 1, std::find_if(word + 1, words.end(), begins_comment)};
      std::erase(flags, "--atomics_allowed");  // rocblas-bench's alone, and of no effect here
      return flags;
    }
  }
  return {};
}

}  // namespace

LogCounts read_log(const std::string& path, const CallVisitor& visit) {
  LogCounts counts;
  std::set<Words> seen;
  read_lines(path, [&](std::string_view line, const std::string& place) {
    const Words words = split_words(line);
    if (words.empty()) return;
    const std::optional<Words> flags = command_flags(words);
    if (!flags) {
      ++counts.other_lines;
    } else if (!seen.insert(*flags).second) {
      ++counts.repeats;
    } else if (seen.size() > max_calls) {
      stop("{}: the log has over {} different commands", place, max_calls);
    } else {
      visit({place, *flags});
    }
  });
  if (seen.empty()) {
    stop(
        "{} has no command of rocblas-bench, hipblas-bench or headrace bench; a suite or a "
        "profile log goes to --yaml",
        file_label(path));
  }
  return counts;
}

}  // namespace headrace::cli::replay
