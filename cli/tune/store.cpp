#include "tune/store.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "common/draft.hpp"
#include "common/failure.hpp"
#include "headrace/error.hpp"

namespace headrace::cli::tune {
namespace {

namespace fs = std::filesystem;

/// As in cuda-nvidia-h100-80gb-hbm3-sm-90.json.
std::string file_name(const DeviceInfo& device) {
  std::string name{name_of(device.backend)};
  for (const unsigned char letter :
       fmt::format("-{:.100} {:.40}", device.name, device.architecture)) {
    if (std::isalnum(letter) != 0) {
      name += static_cast<char>(std::tolower(letter));
    } else if (!name.ends_with('-')) {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name + ".json";
}

fs::path choose_path(const std::string& flag, const DeviceInfo& device) {
  const fs::path chosen = flag.empty() ? tuning::tuning_path() : fs::path{flag};
  if (chosen.empty()) stop("HEADRACE_TUNING is none, or there is no home: name a file with -o");
  std::error_code error;
  const bool is_folder =
      fs::exists(chosen, error) ? fs::is_directory(chosen, error) : chosen.extension() != ".json";
  const fs::path path = is_folder ? chosen / file_name(device) : chosen;
  const fs::path folder = fs::absolute(path).parent_path();
  fs::create_directories(folder, error);
  if (error) stop("cannot make the folder {}: {}", folder.string(), error.message());
  return path;
}

bool is_of_cell(const tuning::Entry& entry, const tuning::Cell& cell) {
  return entry.family == name_of(cell.family) && entry.type == name_of(cell.type) &&
         entry.size == name_of(cell.size);
}

}  // namespace

Store::Store(const std::string& flag, const DeviceInfo& device)
    : device_{device}, path_{choose_path(flag, device)} {
  const Draft rehearsal{path_, text_of(read())};
}

bool Store::is_in_use() const {
  std::error_code error;
  const fs::path used = tuning::tuning_path();
  return fs::equivalent(used, path_, error) ||
         (path_.extension() == ".json" &&
          fs::equivalent(used, fs::absolute(path_).parent_path(), error));
}

tuning::File Store::read() const {
  std::error_code ignored;
  if (!fs::exists(path_, ignored)) return tuning::file_for(device_);
  try {
    tuning::File file = tuning::read_file(path_);
    if (match_of(file, device_) == tuning::Match::device) return file;
    stop("{} is for {} {:?} of {:?}; name another file with -o", path_.string(), file.backend,
         file.device, file.architecture);
  } catch (const Error& error) {
    stop("{}; move it away, or name another file with -o", error.what());
  }
}

bool Store::has_finished(const tuning::Cell& cell) const {
  return find(cell) && std::ranges::none_of(read().entries, [&](const tuning::Entry& entry) {
           return is_of_cell(entry, cell) && entry.is_partial;
         });
}

std::optional<tuning::Settings> Store::find(const tuning::Cell& cell) const {
  for (const tuning::Entry& entry : read().entries) {
    try {
      if (is_of_cell(entry, cell)) return settings_of(entry, device_);
    } catch (const Error&) {
      break;  // it will be replaced
    }
  }
  return std::nullopt;
}

void Store::save(const tuning::Cell& cell, const tuning::Settings& settings, double speedup,
                 bool is_partial) const {
  tuning::File file = read();
  file.driver = device_.driver;
  std::erase_if(file.entries, [&](const tuning::Entry& entry) { return is_of_cell(entry, cell); });
  file.entries.push_back(entry_of(cell, settings, std::round(speedup * 1e3) / 1e3));
  file.entries.back().is_partial = is_partial;
  std::ranges::stable_sort(file.entries, {}, [](const tuning::Entry& entry) {
    return std::tie(entry.family, entry.type, entry.size);
  });
  Draft{path_, text_of(file)}.put_in_place();
}

}  // namespace headrace::cli::tune
