#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "report/chart.hpp"

namespace headrace::cli::report {
namespace {

constexpr std::string_view page_style = R"(
:root{color-scheme:light dark;--page:#f4f6f9;--card:#fff;--ink:#1b2430;--soft:#5a6675;
--rule:#e2e6ec;--link:#1668c7;--wrong:#c8323f}
@media (prefers-color-scheme:dark){:root{--page:#0e1218;--card:#171d26;--ink:#e6ebf2;--soft:#9ba8b8;
--rule:#2c3644;--link:#5aa7ff;--wrong:#ff7782}}
*{box-sizing:border-box}
body{margin:0 auto;padding:28px 14px 48px;max-width:1140px;background:var(--page);color:var(--ink);
font:15px/1.5 system-ui,"Segoe UI",Roboto,Helvetica,Arial,sans-serif;overflow-wrap:anywhere}
h1{margin:0;font-size:28px;line-height:1.2}h2{margin:36px 0 12px;font-size:20px}
h3{margin:0;font-size:16px}p{margin:6px 0;max-width:80ch;color:var(--soft)}
nav{display:flex;flex-wrap:wrap;gap:4px 18px;margin-top:16px}a{color:var(--link)}
.cards{display:grid;gap:14px;grid-template-columns:repeat(auto-fill,minmax(min(100%,400px),1fr))}
.headlines{display:grid;gap:14px;grid-template-columns:repeat(auto-fit,minmax(160px,1fr));margin:20px 0}
.cards>*,.headlines>*,.rows{background:var(--card);border:1px solid var(--rule);border-radius:10px}
.headlines>*,article{padding:14px 16px}.headlines p,article p{font-size:13px;margin:0}
.headlines b{font-size:24px;line-height:1.4}figure{margin:0;break-inside:avoid}svg{display:block}
dl{display:grid;grid-template-columns:auto 1fr;gap:2px 18px;margin:10px 0;font-size:14px}
dt{color:var(--soft);overflow-wrap:normal}dd{margin:0}.wrong{color:var(--wrong);font-weight:600}
.rows{overflow:auto;max-height:85vh}
table{width:100%;border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums}
th,td{padding:5px 10px;text-align:right;white-space:nowrap;border-bottom:1px solid var(--rule)}
td:nth-child(-n+2),thead th:nth-child(-n+2),tbody th{text-align:left}
thead th{position:sticky;top:0;background:var(--card);color:var(--soft)}
tbody th,tbody tr:hover{background:var(--page)}
@media print{.rows{max-height:none}nav{display:none}}
)";

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, escaped(text));
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string headline(std::string_view label, const std::string& value, const std::string& detail) {
  return "<div>" + element("p", label) + element("b", value) + element("p", detail) + "</div>\n";
}

/// Nothing if there are no values.
std::string median_headline(std::string_view label, std::vector<double> values, const char* units) {
  if (values.empty()) return "";
  std::ranges::sort(values);
  return headline(label, figure(median(values)) + units,
                  fmt::format("{0}{2} to {1}{2} in {3}", figure(values.front()),
                              figure(values.back()), units, counted(values.size(), "row")));
}

std::string summary(const Results& results) {
  const Row* fastest = nullptr;
  std::vector<double> shares;
  std::vector<double> gains;
  std::size_t checked = 0;
  std::size_t wrong = 0;
  for (const Row& row : results.rows) {
    checked += row.is_correct.has_value() ? 1 : 0;
    if (!row.is_correct.value_or(true)) {
      ++wrong;
      continue;
    }
    if (row.roof_us) shares.push_back(100 * *row.roof_us / row.us);
    if (!row.peers.empty()) {
      gains.push_back(std::ranges::min(row.peers, {}, &PeerTime::us).us / row.us);
    }
    if (!row.has_true_bytes) continue;
    if (fastest == nullptr || row.gb_per_s(row.us) > fastest->gb_per_s(fastest->us)) fastest = &row;
  }
  std::string html = "<div class=\"headlines\">\n";
  if (fastest != nullptr) {
    html +=
        headline("Highest rate", figure(fastest->gb_per_s(fastest->us)) + " GB/s",
                 shortened(fastest->work(), 40) + ", " + results.sources[fastest->source].label());
  }
  html += median_headline("Median share of the roof", shares, "%");
  html += median_headline("Median speed-up over the peer", gains, "×");
  html += headline("Rows", std::to_string(results.rows.size()),
                   checked == 0 ? "" : fmt::format("{} checked, {} wrong", checked, wrong));
  html += "</div>\n";
  if (const auto above = std::ranges::count_if(results.rows, &Row::is_above_roof); above > 0) {
    html += element("p", counted(above, "row") +
                             " beat the roof, which is a measured kernel and not a bound. The "
                             "table gives the likeliest cause.");
  }
  if (wrong == 0) return html;
  return html + fmt::format("<p class=\"wrong\">{} gave a wrong result: see the table.</p>\n",
                            counted(wrong, "row"));
}

/// One card serves all the files of a device.
std::string device_card(const DeviceDetails& device, const std::vector<Source>& sources) {
  std::string html = "<article>" + element("h3", device.name) + "<dl>";
  if (!device.id.empty()) html += element("dt", "id") + element("dd", device.id);
  for (const auto& [label, value] : device.facts) {
    html += element("dt", label) + element("dd", value);
  }
  std::vector<std::string> files;
  std::string notes;
  for (const Source& source : sources) {
    if (source.device != device) continue;
    files.push_back(source.file);
    for (const std::string& note : source.notes) notes += element("p", source.file + ": " + note);
  }
  html += element("dt", "results") + element("dd", files.empty() ? "none" : joined(files, ", "));
  return html + "</dl>" + notes + "</article>\n";
}

std::string devices(const Results& results) {
  std::vector<DeviceDetails> distinct;
  const auto add = [&](const DeviceDetails& device) {
    if (std::ranges::find(distinct, device) == distinct.end()) distinct.push_back(device);
  };
  for (const Source& source : results.sources) add(source.device);
  std::ranges::for_each(results.other_devices, add);
  std::string html = "<h2 id=\"devices\">Devices</h2>\n<div class=\"cards\">\n";
  for (const DeviceDetails& device : distinct) html += device_card(device, results.sources);
  return html + "</div>\n";
}

constexpr std::array headings{"Work",    "Problem",  "Bytes",    "Time, µs", "GB/s",
                              "Of roof", "Peer, µs", "Speed-up", "Check",    "Above the roof"};

std::array<std::string, headings.size()> cells_of(const Row& row) {
  std::vector<std::string> peers;
  std::vector<std::string> gains;
  for (const auto& [name, us] : row.peers) {
    peers.push_back(name + ' ' + figure(us));
    gains.push_back(figure(us / row.us) + "×");
  }
  const bool is_warm = std::ranges::count(row.method, "warm", &Setting::name) > 0;
  const char* check = row.is_correct.value_or(false) ? "right" : "wrong";
  return {row.work(),
          joined({text_of(row.problem), text_of(row.method)}, " "),
          row.bytes && row.has_true_bytes ? binary_size(*row.bytes) : "",
          figure(row.us),
          row.bytes ? figure(row.gb_per_s(row.us)) + (row.has_true_bytes ? "" : " (its own)") : "",
          row.roof_us ? fmt::format("{:.0f}%", 100 * *row.roof_us / row.us) : "",
          joined(peers, ", "),
          joined(gains, ", "),
          row.is_correct ? check : "",
          row.is_above_roof() ? std::string{why_above_roof(row.bytes.value_or(0), is_warm)} : ""};
}

/// It leaves out the columns that no row fills.
std::string table(const Results& results) {
  std::array<bool, headings.size()> is_used{true, true};
  for (const Row& row : results.rows) {
    const auto cells = cells_of(row);
    for (std::size_t k = 0; k < cells.size(); ++k) is_used[k] = is_used[k] || !cells[k].empty();
  }
  const auto line = [&](const char* tag, const auto& cells) {
    std::string html;
    for (std::size_t k = 0; k < cells.size(); ++k) html += is_used[k] ? element(tag, cells[k]) : "";
    return html + "</tr>\n";
  };
  std::vector<std::string> bodies(results.sources.size());
  for (const Row& row : results.rows) {
    bodies[row.source] += row.is_correct.value_or(true) ? "<tr>" : "<tr class=\"wrong\">";
    bodies[row.source] += line("td", cells_of(row));
  }
  std::string html = "<h2 id=\"rows\">All rows</h2>\n<div class=\"rows\" tabindex=\"0\"><table>\n";
  html += "<thead><tr>" + line("th", headings) + "</thead>\n";
  for (std::size_t k = 0; k < bodies.size(); ++k) {
    Source source = results.sources[k];
    source.label_has_file = true;
    html += fmt::format("<tbody><tr><th colspan=\"{}\">{}</th></tr>\n{}</tbody>\n",
                        std::ranges::count(is_used, true), escaped(source.label()), bodies[k]);
  }
  return html + "</table></div>\n";
}

std::string method(const Results& results) {
  std::string html =
      "<p>Tools are compared by time. GB/s is recomputed as the true bytes (each input once and "
      "each output once) over that time. The roof is a plain read, fill or copy of as many bytes "
      "on the same device. A point that was measured more than once is the median.</p>\n";
  if (std::ranges::all_of(results.sources, &Source::is_headrace)) return html;
  return html +
         "<p>hipblas-bench and rocblas-bench count bytes differently, so their logs show other "
         "GB/s. They time warm calls; Headrace evicts the caches unless a row says warm. A "
         "speed-up between two devices compares the hardware too.</p>\n";
}

}  // namespace

std::string page_of(const std::string& title, const Results& results,
                    const std::vector<Chart>& charts) {
  std::string links;
  std::string sections;
  for (std::size_t k = 0; k < charts.size(); ++k) {
    const std::string& section = charts[k].section;
    if (k == 0 || section != charts[k - 1].section) {
      links += fmt::format("<a href=\"#chart{}\">{}</a>", k, escaped(section));
      sections +=
          fmt::format("<h2 id=\"chart{}\">{}</h2>\n<div class=\"cards\">\n", k, escaped(section));
    }
    sections += "<figure>" + svg_of(charts[k], false) + "</figure>\n";
    if (k + 1 == charts.size() || section != charts[k + 1].section) sections += "</div>\n";
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}{2}</style>
</head>
<body>
<h1>{0}</h1>
{3}{4}<nav>{5}<a href="#devices">Devices</a><a href="#rows">All rows</a></nav>
{6}{7}{8}</body>
</html>
)",
                     escaped(title), chart_style(), page_style, summary(results), method(results),
                     links, sections, devices(results), table(results));
}

}  // namespace headrace::cli::report
