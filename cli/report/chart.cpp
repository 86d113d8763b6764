// Sorts rows into charts.

#include "report/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace headrace::cli::report {
namespace {

constexpr std::size_t max_bars = 24;

using Rows = std::vector<const Row*>;

/// Values by key, in the order that the keys first came.
template <class Value>
class Groups {
 public:
  Value& operator[](const std::string& key) {
    const auto [place, is_new] = places_.try_emplace(key, items_.size());
    if (is_new) items_.emplace_back(key, Value{});
    return items_[place->second].second;
  }
  std::size_t place_of(const std::string& key) const { return places_.at(key); }
  std::size_t size() const { return items_.size(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

 private:
  std::map<std::string, std::size_t> places_;
  std::vector<std::pair<std::string, Value>> items_;
};

std::string value_of(const Row& row, std::string_view name) {
  const auto setting = std::ranges::find(row.problem, name, &Setting::name);
  return setting == row.problem.end() ? "" : setting->value;
}

std::string problem_key(const Row& row) { return row.routine() + ' ' + text_of(row.problem); }

/// A time that one of Headrace's is set against.
struct Rival {
  std::string label;
  std::string over;  ///< as in "X over Y"
  double us = 0;
  bool is_in_row = false;
};

/// A row's own peers, and the same problem in other tools' logs.
class Rivals {
 public:
  explicit Rivals(const Results& results) : sources_{results.sources} {
    for (const Row& row : results.rows) {
      if (sources_[row.source].is_headrace || !row.has_true_bytes) continue;
      logged_[problem_key(row)][row.source].push_back(row.us);
    }
  }

  std::vector<Rival> of(const Row& row) const {
    const Source& source = sources_[row.source];
    std::vector<Rival> rivals;
    rivals.reserve(row.peers.size());
    for (const auto& [name, us] : row.peers) {
      rivals.push_back({source.label(name), source.label("Headrace over " + name), us, true});
    }
    const auto logged = logged_.find(problem_key(row));
    if (!source.is_headrace || logged == logged_.end()) return rivals;
    for (const auto& [other, times] : logged->second) {
      const std::string label = sources_[other].label();
      rivals.push_back({label, source.label() + " over " + label, median(times), false});
    }
    return rivals;
  }

 private:
  const std::vector<Source>& sources_;
  std::map<std::string, std::map<std::size_t, std::vector<double>>> logged_;
};

/// A row's place on a line: its size, and the settings that the whole line has.
struct Sample {
  const Row* row = nullptr;
  double size = 0;
  Settings settings;
};

using Samples = std::vector<Sample>;

/// The first size that varies; none if there is no such size.
std::string size_axis(const Rows& rows) {
  for (const char* name : {"n", "m", "k", "kl", "ku", "batch"}) {
    const auto differs = [&](const Row* row) {
      return value_of(*row, name) != value_of(*rows[0], name);
    };
    if (std::ranges::any_of(rows, differs)) return name;
  }
  return "";
}

/// The rows of each problem that was run at several sizes. The others go to `singles`.
Groups<Samples> sweeps_of(const Rows& rows, const std::string& axis, Rows& singles) {
  // A square matrix is on the line m=n, unless its m was held while n varied.
  std::map<std::pair<std::size_t, std::string>, std::set<std::string>> n_by_m;
  for (const Row* row : rows)
    n_by_m[{row->source, value_of(*row, "m")}].insert(value_of(*row, "n"));
  Groups<Samples> all;
  for (const Row* row : rows) {
    Sample sample{row, parse_number(value_of(*row, axis), DecimalMark::point).value_or(0), {}};
    for (Setting setting : row->problem) {
      const bool is_square = setting.name == "m" && setting.value == value_of(*row, "n");
      if (axis == "n" && is_square && n_by_m[{row->source, setting.value}].size() == 1) {
        setting.value = "n";
      }
      if (setting.name != axis) sample.settings.push_back(std::move(setting));
    }
    all[text_of(sample.settings)].push_back(sample);
  }
  Groups<Samples> sweeps;
  for (const auto& [key, samples] : all) {
    const auto [least, most] = std::ranges::minmax_element(samples, {}, &Sample::size);
    const bool is_sweep = least->size < most->size;
    for (Sample sample : samples) {
      const Settings& method = sample.row->method;
      sample.settings.insert(sample.settings.end(), method.begin(), method.end());
      is_sweep ? sweeps[key].push_back(sample) : singles.push_back(sample.row);
    }
  }
  return sweeps;
}

/// Removes the settings that every sample has, and returns them.
Settings take_common(Samples& samples) {
  Settings common = samples[0].settings;
  const auto has = [](const Settings& settings, const Setting& setting) {
    return std::ranges::find(settings, setting) != settings.end();
  };
  for (const Sample& sample : samples) {
    std::erase_if(common, [&](const Setting& setting) { return !has(sample.settings, setting); });
  }
  for (Sample& sample : samples) {
    std::erase_if(sample.settings, [&](const Setting& setting) { return has(common, setting); });
  }
  return common;
}

/// Leaves out how the row was timed, which a log does not say.
std::string colour_key(const std::string& series, const Sample& sample) {
  Settings settings = sample.settings;
  for (const Setting& setting : sample.row->method) std::erase(settings, setting);
  return series + text_of(settings);
}

struct Curve {
  std::size_t colour = 0;
  std::map<double, std::vector<double>> values_by_size;
  std::map<double, std::vector<double>> shares_by_size;  ///< of the roof
};

void add_series(const Groups<Curve>& curves, bool are_roofs, Chart& chart) {
  for (const auto& [label, curve] : curves) {
    chart.series.push_back({label, curve.colour, are_roofs, {}});
    for (const auto& [size, values] : curve.values_by_size) {
      const auto shares = curve.shares_by_size.find(size);
      const bool is_above =
          shares != curve.shares_by_size.end() && is_above_roof(median(shares->second));
      chart.series.back().points.push_back({size, median(values), is_above});
    }
  }
}

class Planner {
 public:
  explicit Planner(const Results& results) : sources_{results.sources}, rivals_{results} {}

  /// As many sweeps share a chart as there are colours for.
  void add_sweeps(const Groups<Samples>& sweeps, const std::string& axis) {
    Samples pending;
    std::size_t lines = 0;
    for (const auto& [key, samples] : sweeps) {
      std::set<std::string> labels;
      for (const auto& [row, size, settings] : samples) {
        labels.insert(label_of(*row) + text_of(settings));
        for (const PeerTime& peer : row->peers) {
          labels.insert(sources_[row->source].label(peer.name) + text_of(settings));
        }
      }
      if (lines > 0 && lines + labels.size() > palette_size) {
        add_lines(std::exchange(pending, {}), axis);
        lines = 0;
      }
      pending.insert(pending.end(), samples.begin(), samples.end());
      lines += labels.size();
    }
    if (!pending.empty()) add_lines(pending, axis);
  }

  void add_bars(const std::string& section, const std::string& title, const Rows& rows) {
    Groups<Rows> problems;
    std::map<std::string, std::set<double>> sizes_by_name;
    for (const Row* row : rows) sizes_by_name[row->name].insert(row->bytes.value_or(0));
    for (const Row* row : rows) {
      const bool needs_size = !row->name.empty() && sizes_by_name[row->name].size() > 1;
      problems[joined({row->work(), text_of(row->problem),
                       needs_size ? binary_size(row->bytes.value_or(0)) : ""},
                      " ")]
          .push_back(row);
    }
    BarList rates;
    BarList gains;
    for (const auto& [label, alike] : problems) {
      for (const Row* row : alike) {
        const auto named = [&](const std::string& series) {
          return joined({series, text_of(row->method)}, " · ");
        };
        const auto roof = row->roof_us ? std::optional{row->gb_per_s(*row->roof_us)} : std::nullopt;
        rates.push_back({named(label_of(*row)), {label, 0, row->gb_per_s(row->us), roof}});
        for (const Rival& rival : rivals_.of(*row)) {
          gains.push_back({named(rival.over), {label, 0, rival.us / row->us, {}}});
          if (!rival.is_in_row) continue;
          rates.push_back({named(rival.label), {label, 0, row->gb_per_s(rival.us), {}}});
        }
      }
    }
    add_bar_charts({section, title, "", false, "", {}, {}}, rates);
    add_bar_charts({section, title, "", true, "", {}, {}}, gains);
  }

  std::vector<Chart> take_charts() { return std::move(charts_); }

 private:
  /// Each with the label of its series.
  using BarList = std::vector<std::pair<std::string, Bar>>;

  std::string label_of(const Row& row) const {
    return sources_[row.source].label() + (row.has_true_bytes ? "" : " (its own GB/s)");
  }

  void add_lines(Samples samples, const std::string& axis) {
    const Row& first = *samples[0].row;
    const std::string common = text_of(take_common(samples));
    Groups<Curve> rates;
    Groups<Curve> roofs;
    Groups<Curve> gains;
    std::map<std::string, std::size_t> colours;
    for (const Sample& sample : samples) {
      const Row& row = *sample.row;
      const auto full_label = [&](const std::string& series) {
        return joined({series, text_of(sample.settings)}, " · ");
      };
      const auto add_rate = [&](const std::string& series, double us) {
        const std::string label = full_label(series);
        rates[label].values_by_size[sample.size].push_back(row.gb_per_s(us));
        colours.try_emplace(colour_key(series, sample), rates.place_of(label));
        return rates[label].colour = rates.place_of(label);
      };
      const std::size_t colour = add_rate(label_of(row), row.us);
      for (const auto& [name, us] : row.peers) add_rate(sources_[row.source].label(name), us);
      if (!row.roof_us) continue;
      rates[full_label(label_of(row))].shares_by_size[sample.size].push_back(*row.roof_us / row.us);
      // These hardly change the bytes, so their lines share a roof.
      Settings settings = sample.settings;
      std::erase_if(settings, [](const Setting& setting) {
        return setting.name == "uplo" || setting.name == "transA" || setting.name == "diag";
      });
      Curve& roof = roofs[joined({sources_[row.source].label("Roof"), text_of(settings)}, " · ")];
      if (roof.values_by_size.empty()) roof.colour = colour;
      roof.values_by_size[sample.size].push_back(row.gb_per_s(*row.roof_us));
    }
    // A speed-up takes the colour that its rival has in the chart beside it, if that is free.
    std::set<std::size_t> taken;
    for (const Sample& sample : samples) {
      for (const Rival& rival : rivals_.of(*sample.row)) {
        Curve& gain = gains[joined({rival.over, text_of(sample.settings)}, " · ")];
        if (gain.values_by_size.empty()) {
          gain.colour = colours[colour_key(rival.label, sample)];
          while (!taken.insert(gain.colour).second) ++gain.colour;
        }
        gain.values_by_size[sample.size].push_back(rival.us / sample.row->us);
      }
    }
    Chart chart{first.function, first.routine(), common, false, axis, {}, {}};
    add_series(rates, false, chart);
    add_series(roofs, true, chart);
    charts_.push_back(chart);
    if (gains.size() == 0) return;
    chart.is_speed_up = true;
    chart.series.clear();
    add_series(gains, false, chart);
    charts_.push_back(chart);
  }

  /// Charts of about equal length, which split no problem that fits in one.
  void add_bar_charts(const Chart& blank, const BarList& bars) {
    const std::size_t parts = (bars.size() + max_bars - 1) / max_bars;
    const std::size_t first = charts_.size();
    std::map<std::string, std::size_t> colours;
    std::string previous;
    for (auto [series, bar] : bars) {
      const std::size_t length = charts_.size() == first ? 0 : charts_.back().bars.size();
      const bool continues = length > 0 && bar.label == previous;
      if (length == 0 ||
          (length * parts >= bars.size() && (!continues || length >= 2 * max_bars))) {
        charts_.push_back(blank);
      }
      Chart& chart = charts_.back();
      previous = bar.label;
      if (continues && !chart.bars.empty()) bar.label.clear();
      bar.colour = colours.try_emplace(series, colours.size()).first->second;
      if (std::ranges::find(chart.series, series, &Series::label) == chart.series.end()) {
        chart.series.push_back({series, bar.colour, false, {}});
      }
      chart.bars.push_back(bar);
    }
    const std::size_t made = charts_.size() - first;
    for (std::size_t k = 0; made > 1 && k < made; ++k) {
      charts_[first + k].subtitle = fmt::format("part {} of {}", k + 1, made);
    }
  }

  const std::vector<Source>& sources_;
  Rivals rivals_;
  std::vector<Chart> charts_;
};

}  // namespace

std::vector<Chart> charts_of(const Results& results) {
  Groups<Groups<Rows>> by_function_and_type;
  Groups<Rows> named;
  for (const Row& row : results.rows) {
    if (!row.bytes) continue;
    (row.name.empty() ? by_function_and_type[row.function][row.type] : named[row.group])
        .push_back(&row);
  }
  Planner planner{results};
  Rows singles;
  for (const auto& [function, by_type] : by_function_and_type) {
    for (const auto& [type, rows] : by_type) {
      const std::string axis = size_axis(rows);
      planner.add_sweeps(sweeps_of(rows, axis, singles), axis);
    }
  }
  planner.add_bars("BLAS at single sizes", "BLAS", singles);
  for (const auto& [group, rows] : named) planner.add_bars("Tensors and fills", group, rows);
  return planner.take_charts();
}

}  // namespace headrace::cli::report
