#include "commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <list>
#include <map>

#include "common/draft.hpp"
#include "report/chart.hpp"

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
    drafts_.clear();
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
    std::error_code error;
    for (const std::string& input : inputs_) {
      if (fs::equivalent(path, input, error)) stop("{} is an input; name another output", path);
    }
    const fs::path& target = drafts_.emplace_back(path, contents).target();
    if (std::ranges::count(drafts_, target, &Draft::target) > 1)
      stop("{} is the name of both the page and a chart", path);
  }

  void commit() {
    for (Draft& draft : drafts_) draft.put_in_place();
  }

 private:
  const std::vector<std::string>& inputs_;
  std::list<Draft> drafts_;
  std::vector<fs::path> new_folders_;
};

/// Only a to z, digits, '_' and '-', whatever an input calls its routine.
std::string file_stem(const report::Chart& chart) {
  std::string name = lower_case(chart.title.substr(0, 80));
  for (char& letter : name) {
    const bool is_safe = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    if (!is_safe && letter != '_') letter = '-';
  }
  name = joined(words_of(name, "-"), "-");
  return (name.empty() ? "chart" : name) + (chart.is_speed_up ? "-speedup" : "");
}

}  // namespace

void write_report(const ReportOptions& options) {
  const report::Results results = report::read_results(options.files);
  const std::vector<report::Chart> charts = report::charts_of(results);
  for (const report::Source& source : results.sources) {
    for (const std::string& note : source.notes) {
      warn("{}: {}", source.file, note);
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
