#include "check/record.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>

#include "common/text.hpp"
#include "headrace/version.hpp"

namespace headrace::cli::check {
namespace {

constexpr int format_version = 1;

Json to_json(const Step& step) {
  const CheckedRow* worst = step.worst_row();
  Json wrong_rows = Json::array();
  for (const CheckedRow& row : step.rows) {
    if (row.is_wrong()) wrong_rows.push_back(row.fields);
  }
  return {{"name", step.name},
          {"command", step.command},
          {"outcome", name_of(step.outcome)},
          {"reason", step.reason},
          {"seconds", or_null(step.seconds)},
          {"rows", step.rows.size()},
          {"error", worst ? Json(worst->error) : Json()},
          {"tolerance", worst ? Json(worst->tolerance) : Json()},
          {"wrong_rows", wrong_rows},
          {"message", step.message}};
}

std::string distribution() {
  constexpr std::string_view key = "PRETTY_NAME=";
  std::ifstream file{"/etc/os-release"};
  for (std::string line; std::getline(file, line);) {
    std::erase(line, '"');
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return "Linux";
}

/// A compiler's first complaint is at the start, and a driver's last words are at the end.
std::string both_ends(std::string text) {
  constexpr std::size_t kept = 4096;
  if (text.size() > 2 * kept) text.replace(kept, text.size() - 2 * kept, "\n[...]\n");
  while (text.ends_with('\n')) text.pop_back();
  return text;
}

void make_anonymous(Json& texts) {
  for (Json& text : texts) text = anonymous(text.get<std::string>());
}

/// False if the text is neither a row nor a listing, and so is a driver's.
bool take_result(std::string_view text, Step& step) try {
  Json json = Json::parse(text);
  if (json.contains("devices")) {
    make_anonymous(json.at("absent"));
    for (Json& device : json.at("devices")) {
      for (const char* field :
           {"name", "driver", "architecture", "tuning_files", "tuning_ignored"}) {
        make_anonymous(device.at(field));
      }
    }
    step.listing = json;
    return true;
  }
  const bool is_fill = json.contains("wrong");
  const Json& error = json.at(is_fill ? "wrong" : "error");
  step.rows.push_back({error.is_null() ? INFINITY : error.get<double>(),
                       is_fill ? 0 : json.at("tolerance").get<double>(), json});
  return true;
} catch (const Json::exception&) {
  return false;
}

}  // namespace

std::string_view name_of(Outcome outcome) {
  constexpr std::array names{"not_run", "running", "passed", "skipped",    "wrong",
                             "failed",  "crashed", "frozen", "interrupted"};
  return names.at(static_cast<std::size_t>(outcome));
}

const CheckedRow* Step::worst_row() const {
  const auto worst = std::ranges::max_element(rows, {}, [](const CheckedRow& row) {
    return row.error == 0 ? 0 : row.error / row.tolerance;
  });
  return worst == rows.end() ? nullptr : &*worst;
}

void Step::judge(const ChildRun& run) {
  for (std::string_view line : split(run.output, '\n')) {
    // A driver may leave its own line unfinished.
    const std::size_t start = line.find("{\"");
    if (start != npos && take_result(line.substr(start), *this)) line = line.substr(0, start);
    if (!line.empty()) message += fmt::format("{}\n", line);
  }
  message = both_ends(anonymous(message + run.errors));
  const auto set = [&](Outcome found, std::string why) {
    outcome = found;
    reason = std::move(why);
  };
  seconds = std::round(run.seconds * 1e3) / 1e3;
  const auto wrong = std::ranges::count_if(rows, &CheckedRow::is_wrong);
  if (run.ending == Ending::interrupted) {
    set(Outcome::interrupted, "killed with the check");
  } else if (run.ending == Ending::timed_out) {
    set(Outcome::frozen, "killed at the time limit");
  } else if (run.ending == Ending::signalled) {
    set(Outcome::crashed, fmt::format("signal {} ({})", run.code, strsignal(run.code)));
  } else if (wrong > 0) {
    set(Outcome::wrong, fmt::format("{} of {} rows", wrong, rows.size()));
  } else if (run.code != 0) {
    set(Outcome::failed, fmt::format("exit status {}", run.code));
  } else if (rows.empty() && listing.is_null()) {
    set(Outcome::failed, "it printed no result");
  } else {
    set(Outcome::passed, "");
  }
  if (run.survived_kill) reason += ", but its process has not ended";
}

std::string Record::file_text() const {
  utsname system{};
  uname(&system);
  const Json& listing = steps.front().listing;
  Json json{{"format", "headrace-check"},
            {"format_version", format_version},
            {"headrace_version", std::string{version()}},
            {"status", status},
            {"reason", reason},
            {"os",
             {{"name", distribution()},
              {"kernel", anonymous(system.release)},
              {"machine", std::string{system.machine}}}},
            {"device", device},
            {"absent", listing.is_null() ? Json::object() : listing.at("absent")},
            {"copy_roof_gb_per_s", or_null(roof_gb_per_s)},
            {"case_seconds", case_seconds},
            {"cases", Json::array()}};
  for (const Step& step : steps) json["cases"].push_back(to_json(step));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace headrace::cli::check
