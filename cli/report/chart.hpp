#pragma once

// What a chart shows, and how charts and the page are written.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "report/results.hpp"

namespace headrace::cli::report {

inline constexpr std::size_t palette_size = 8;

struct Point {
  double size = 0;
  double value = 0;
  bool is_above_roof = false;
};

struct Series {
  std::string label;
  std::size_t colour = 0;
  bool is_roof = false;
  std::vector<Point> points;  ///< by size; none in a chart of bars
};

struct Bar {
  std::string label;  ///< empty for a further bar of the same problem
  std::size_t colour = 0;
  double value = 0;
  std::optional<double> roof;
};

struct Chart {
  std::string section;
  std::string title;
  std::string subtitle;
  bool is_speed_up = false;
  std::string size_name;
  std::vector<Series> series;
  std::vector<Bar> bars;
};

/// Those of one section are together.
std::vector<Chart> charts_of(const Results& results);

/// An <svg> element, which needs chart_style() around it unless it stands alone.
std::string svg_of(const Chart& chart, bool stands_alone);

/// With literal colours, since most programs that draw SVG know no CSS variables.
std::string chart_style();

/// Text for an HTML or SVG element or attribute. Everything from an input passes through here.
std::string escaped(std::string_view text);

/// One HTML file, which has no script and loads nothing.
std::string page_of(const std::string& title, const Results& results,
                    const std::vector<Chart>& charts);

}  // namespace headrace::cli::report
