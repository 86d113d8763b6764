#include "check/record.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "check/host.hpp"
#include "common/json.hpp"
#include "headrace/version.hpp"

namespace headrace::cli::check {
namespace {

constexpr int format_version = 1;

Json to_json(const Step& step) {
  const CheckedRow* worst = step.worst_row();
  Json wrong_rows = Json::array();
  for (const CheckedRow& row : step.rows) {
    if (row.is_wrong()) wrong_rows.push_back(Json::parse(row.json));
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

ListedDevice to_device(Json json) {
  for (const char* field : {"name", "driver", "architecture"}) {
    json[field] = anonymous(json.at(field).get<std::string>());
  }
  for (const char* field : {"tuning_files", "tuning_ignored"}) {
    for (Json& text : json.at(field)) text = anonymous(text.get<std::string>());
  }
  const auto types = json.at("types").get<std::vector<std::string>>();
  return {.id = json.at("id"),
          .name = json.at("name"),
          .backend = json.at("backend"),
          .driver = json.at("driver"),
          .is_gpu = json.at("is_gpu"),
          .has_f64 = std::ranges::count(types, "f64") != 0,
          .json = to_line(json)};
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

std::optional<CheckedRow> parse_row(std::string_view line) {
  try {
    const Json json = Json::parse(line);
    const bool is_fill = json.contains("wrong");
    const Json& error = json.at(is_fill ? "wrong" : "error");
    return CheckedRow{
        .error = error.is_null() ? std::numeric_limits<double>::infinity() : error.get<double>(),
        .tolerance = is_fill ? 0 : json.at("tolerance").get<double>(),
        .roof_gb_per_s = json.at("bytes").get<double>() / json.at("roof_us").get<double>() / 1e3,
        .json = std::string{line}};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::optional<Listing> parse_listing(std::string_view line) {
  try {
    const Json json = Json::parse(line);
    Listing listing;
    for (const Json& device : json.at("devices")) listing.devices.push_back(to_device(device));
    for (const auto& [backend, reason] : json.at("absent").items()) {
      listing.why_absent[backend] = anonymous(reason.get<std::string>());
    }
    return listing;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::string file_text(const Record& record) {
  static const OperatingSystem system = operating_system();
  Json json{{"format", "headrace-check"},
            {"format_version", format_version},
            {"headrace_version", std::string{version()}},
            {"status", record.status},
            {"reason", record.reason},
            {"os", {{"name", system.name}, {"kernel", system.kernel}, {"machine", system.machine}}},
            {"device", record.device ? Json::parse(record.device->json) : Json()},
            {"absent", record.why_absent},
            {"copy_roof_gb_per_s", or_null(record.roof_gb_per_s)},
            {"case_seconds", record.case_seconds},
            {"cases", Json::array()}};
  for (const Step& step : record.steps) json["cases"].push_back(to_json(step));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace headrace::cli::check
