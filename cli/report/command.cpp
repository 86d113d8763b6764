#include "report/command.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>

#include "failure.hpp"
#include "report/page.hpp"
#include "report/text.hpp"

namespace headrace::cli {
namespace {

namespace fs = std::filesystem;

/// Files that take their places only once all of them are written.
class Outputs {
 public:
  explicit Outputs(const std::vector<std::string>& inputs) : inputs_{inputs} {}
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;

  ~Outputs() {
    std::error_code ignored;
    for (const auto& [target, draft] : drafts_) fs::remove(draft, ignored);
    // This removes only those that stayed empty.
    for (const fs::path& folder : new_folders_) rmdir(folder.c_str());
  }

  void make_folder(const fs::path& folder) {
    std::error_code error;
    for (fs::path part = folder; part.has_relative_path() && !fs::exists(part, error);
         part = part.parent_path()) {
      new_folders_.push_back(part);
    }
    fs::create_directories(folder, error);
    if (error) stop("cannot make the folder {}: {}", folder.string(), error.message());
  }

  void add(const std::string& path, const std::string& contents) {
    const fs::path target = checked_target(path);
    const fs::path draft =
        target.parent_path() / fmt::format(".headrace-{}-{}.tmp", getpid(), drafts_.size());
    std::FILE* file = std::fopen(draft.c_str(), "wbx");
    if (file == nullptr) stop("cannot write {}: {}", path, std::strerror(errno));
    drafts_[target] = draft;
    const bool is_whole = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
    if (std::fclose(file) != 0 || !is_whole)
      stop("cannot write {}: {}", path, std::strerror(errno));
  }

  void commit() {
    for (const auto& [target, draft] : drafts_) {
      std::error_code error;
      fs::rename(draft, target, error);
      if (error) stop("cannot write {}: {}", target.string(), error.message());
    }
  }

 private:
  /// With links followed, so that a link to the last report stays a link.
  fs::path checked_target(const std::string& path) const {
    std::error_code error;
    if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
      stop("cannot write {}: it is not a regular file", path);
    }
    for (const std::string& input : inputs_) {
      if (fs::equivalent(path, input, error)) stop("{} is an input; name another output", path);
    }
    fs::path target = fs::weakly_canonical(fs::absolute(path), error);
    if (error) stop("cannot write {}: {}", path, error.message());
    if (drafts_.contains(target)) stop("{} is the name of both the page and a chart", path);
    return target;
  }

  const std::vector<std::string>& inputs_;
  std::map<fs::path, fs::path> drafts_;
  std::vector<fs::path> new_folders_;
};

/// Only a to z, digits, '_' and '-', whatever an input calls its routine.
std::string file_stem(const report::Chart& chart) {
  std::string name = report::lower_case(chart.title.substr(0, 80));
  for (char& letter : name) {
    const bool is_safe = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    if (!is_safe && letter != '_') letter = '-';
  }
  name = report::joined(report::words_of(name, "-"), "-");
  return (name.empty() ? "chart" : name) + (chart.is_speed_up ? "-speedup" : "");
}

}  // namespace

void write_report(const ReportOptions& options) {
  const report::Results results = report::read_results(options.files);
  const std::vector<report::Chart> charts = report::charts_of(results);
  for (const report::Source& source : results.sources) {
    for (const std::string& note : source.notes) {
      fmt::print(stderr, "headrace: warning: {}: {}\n", source.file, note);
    }
  }
  Outputs outputs{options.files};
  std::vector<std::string> written;
  if (!options.svg_folder.empty()) {
    if (charts.empty()) stop("no row has a rate to draw");
    outputs.make_folder(options.svg_folder);
    std::map<std::string, int> uses;
    for (const report::Chart& chart : charts) {
      std::string name = file_stem(chart);
      if (const int use = ++uses[name]; use > 1) name += fmt::format(".{}", use);
      written.push_back(fs::path{options.svg_folder} / (name + ".svg"));
      outputs.add(written.back(), report::svg_of(chart, true));
    }
  }
  if (!options.output.empty() || options.svg_folder.empty()) {
    written.push_back(options.output.empty() ? "report.html" : options.output);
    const std::string title = options.title.empty() ? "Memory bandwidth report" : options.title;
    outputs.add(written.back(), report::page_of(title, results, charts));
  }
  outputs.commit();
  for (const std::string& path : written) fmt::print("{}\n", path);
}

}  // namespace headrace::cli
