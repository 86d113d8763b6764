// Draws a chart. It is narrow, so that its text is still legible on a phone.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/chart.hpp"

namespace headrace::cli::report {

namespace {

struct Theme {
  const char* card;
  const char* ink;
  const char* soft;
  const char* rule;
  std::array<const char*, palette_size> series;
};

std::string colour_rules(const Theme& theme) {
  std::string css = fmt::format(
      ".chart{{fill:{1}}}.chart .card{{fill:{0}}}.chart .soft{{fill:{2}}}.chart "
      ".track{{fill:{3}}}\n"
      ".chart .grid{{stroke:{3}}}.chart .axis{{stroke:{2}}}.chart .tick{{stroke:{1}}}\n",
      theme.card, theme.ink, theme.soft, theme.rule);
  for (std::size_t k = 0; k < palette_size; ++k) {
    css += fmt::format(".mark.c{0}{{fill:{1}}}.line.c{0}{{stroke:{1}}}\n", k, theme.series[k]);
  }
  return css;
}

constexpr double width = 480;
constexpr double margin = 16;
constexpr double line_height = 17;
constexpr std::size_t max_marked_points = 40;

/// Shapes tell the lines apart where colours do not. Each starts from its centre.
constexpr std::array markers{"m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0", "m-3-3h6v6h-6z",
                             "m0-4.5 4 7.5h-8z", "m0-4.5 4.5 4.5-4.5 4.5-4.5-4.5z",
                             "m0 4.5 4-7.5h-8z"};

/// SVG does not wrap text, so this does, by a count of letters.
std::vector<std::string> wrapped(const std::string& text, std::size_t letters) {
  const auto length = [](const std::string& part) {
    return static_cast<std::size_t>(
        std::ranges::count_if(part, [](char byte) { return (byte & 0xC0) != 0x80; }));
  };
  std::vector<std::string> lines;
  for (const std::string& word : words_of(shortened(text, 4 * letters), " ")) {
    if (lines.empty() || length(lines.back()) + 1 + length(word) > letters) lines.emplace_back();
    lines.back() = joined({lines.back(), shortened(word, letters)}, " ");
  }
  return lines;
}

/// 1, 2 or 5 times a power of ten, so that about five steps cover `span`.
double round_step(double span) {
  const double power = std::pow(10, std::floor(std::log10(span / 6)));
  for (const double factor : {1, 2, 5}) {
    if (6 * factor * power >= span) return factor * power;
  }
  return 10 * power;
}

std::string size_text(double size) {
  if (size >= 0x1p20 && std::fmod(size, 0x1p20) == 0) return fmt::format("{:.0f}Mi", size / 0x1p20);
  if (size >= 0x1p16 && std::fmod(size, 0x1p10) == 0) return fmt::format("{:.0f}Ki", size / 0x1p10);
  return fmt::format("{:.0f}", size);
}

struct SizeAxis {
  double least = HUGE_VAL;
  double most = 0;

  bool is_logarithmic() const { return least > 0 && most >= 16 * least; }

  double fraction(double size) const {
    if (most == least) return 0.5;
    return is_logarithmic() ? std::log(size / least) / std::log(most / least)
                            : (size - least) / (most - least);
  }

  /// Powers of two, or multiples of one, as sizes mostly are.
  std::vector<double> ticks() const {
    const double low = is_logarithmic() ? std::log2(least) : least;
    const double high = is_logarithmic() ? std::log2(most) : most;
    const double step = std::exp2(std::ceil(std::log2(std::max((high - low) / 7, 1.0))));
    std::vector<double> sizes;
    for (auto k = std::llround(std::ceil(low / step)); k <= std::llround(std::floor(high / step));
         ++k) {
      const double place = static_cast<double>(k) * step;
      sizes.push_back(is_logarithmic() ? std::exp2(place) : place);
    }
    return sizes;
  }
};

/// Draws from the top down.
class Drawing {
 public:
  explicit Drawing(const Chart& chart) : chart_{chart} {
    paragraph(margin, heading(), "title", 48);
    y_ += 2;
    const char* meaning = chart.is_speed_up ? "the other's time over Headrace's" : "";
    paragraph(margin, joined({chart.subtitle, meaning}, " · "), "soft", 60);
    chart.bars.empty() ? draw_lines() : draw_bars();
    draw_legend();
    if (has_ring_) explain_rings();
  }

  std::string svg(bool stands_alone) const {
    const double height = std::ceil(y_ + margin);
    const std::string name = escaped(joined({heading(), chart_.subtitle}, ", "));
    std::string svg =
        fmt::format(R"(<svg class="chart" viewBox="0 0 {} {}" role="img" aria-label="{}")", width,
                    height, name);
    if (!stands_alone) return svg + ">\n" + body_ + "</svg>\n";
    return fmt::format(
        "{} xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"{}\">\n<style>{}</style>\n"
        "<rect class=\"card\" width=\"100%\" height=\"100%\" rx=\"8\"/>\n{}</svg>\n",
        svg, 1.25 * width, 1.25 * height, chart_style(), body_);
  }

 private:
  std::string heading() const {
    return chart_.title + (chart_.is_speed_up ? ": speed-up" : ": GB/s");
  }

  std::string value_text(double value) const {
    return figure(value) + (chart_.is_speed_up ? "×" : " GB/s");
  }

  void text(double x, double y, const std::string& words, const char* style) {
    body_ += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" class=\"{}\">{}</text>\n", x, y, style,
                         escaped(words));
  }

  void paragraph(double x, const std::string& words, const char* style, std::size_t letters) {
    for (const std::string& line : wrapped(words, letters)) text(x, y_ += line_height, line, style);
  }

  void rule(double x, double y, double across, double down, const std::string& style) {
    body_ += fmt::format("<path d=\"M{:.1f} {:.1f}l{:.1f} {:.1f}\" class=\"{}\"/>\n", x, y, across,
                         down, style);
  }

  void box(double x, double y, double length, const std::string& style) {
    body_ += fmt::format(
        "<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"10\" rx=\"2\" class=\"{}\"/>\n",
        x, y, length, style);
  }

  void marker(double x, double y, std::size_t colour, const std::string& tip) {
    body_ += fmt::format("<path d=\"M{:.1f} {:.1f}{}\" class=\"{}\"><title>{}</title></path>\n", x,
                         y, markers[colour % markers.size()], mark_style(colour), escaped(tip));
  }

  /// Marks a value that is above its roof.
  void ring(double x, double y) {
    body_ +=
        fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"6.5\" class=\"tick ring\"/>\n", x, y);
    has_ring_ = true;
  }

  static std::string mark_style(std::size_t colour) {
    return fmt::format("mark c{}", colour % palette_size);
  }

  static std::string line_style(const Series& series) {
    return fmt::format("line c{}{}", series.colour % palette_size, series.is_roof ? " roof" : "");
  }

  void draw_lines() {
    constexpr double left = 58;
    constexpr double across = width - left - 28;
    constexpr double height = 230;
    SizeAxis sizes;
    double highest = chart_.is_speed_up ? 1 : 1e-9;
    for (const Series& series : chart_.series) {
      for (const auto& [size, value, is_above] : series.points) {
        sizes = {std::min(sizes.least, size), std::max(sizes.most, size)};
        highest = std::max(highest, value);
      }
    }
    const double step = round_step(highest);
    const int steps = static_cast<int>(std::ceil(1.02 * highest / step));
    const double bottom = y_ + 18 + height;
    const auto x_of = [&](double size) { return left + 6 + (across - 12) * sizes.fraction(size); };
    const auto y_of = [&](double value) { return bottom - height * value / (steps * step); };
    for (int k = 0; k <= steps; ++k) {
      rule(left, y_of(k * step), across, 0, k == 0 ? "axis" : "grid");
      text(left - 7, y_of(k * step) + 4,
           fmt::format("{:g}{}", k * step, chart_.is_speed_up ? "×" : ""), "soft end");
    }
    for (const double size : sizes.ticks()) {
      rule(x_of(size), bottom, 0, 5, "axis");
      text(x_of(size), bottom + 19, size_text(size), "soft middle");
    }
    text(left + across / 2, bottom + 37,
         chart_.size_name + (sizes.is_logarithmic() ? " (log scale)" : ""), "soft middle");
    if (chart_.is_speed_up) rule(left, y_of(1), across, 0, "axis roof");
    for (const Series& series : chart_.series) {
      std::string path;
      for (const auto& [size, value, is_above] : series.points) {
        path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', x_of(size), y_of(value));
      }
      if (series.points.size() == 1) path += "m-8 0h16";
      body_ += fmt::format("<path d=\"{}\" class=\"{}\"/>\n", path, line_style(series));
      for (const auto& [size, value, is_above] : series.points) {
        if (is_above) ring(x_of(size), y_of(value));
        if (series.is_roof || series.points.size() > max_marked_points) continue;
        marker(x_of(size), y_of(value), series.colour,
               fmt::format("{}={:.0f}: {}", chart_.size_name, size, value_text(value)));
      }
    }
    y_ = bottom + 42;
  }

  void draw_bars() {
    constexpr double across = width - 2 * margin - 116;
    double highest = chart_.is_speed_up ? 1 : 1e-9;
    for (const Bar& bar : chart_.bars)
      highest = std::max({highest, bar.value, bar.roof.value_or(0)});
    for (const Bar& bar : chart_.bars) {
      if (!bar.label.empty()) y_ += 3;
      paragraph(margin, bar.label, "", 60);
      y_ += bar.label.empty() ? 15 : 17;
      const double limit = across * (chart_.is_speed_up ? 1 : bar.roof.value_or(0)) / highest;
      if (bar.roof) box(margin, y_ - 10, limit, "track");
      box(margin, y_ - 10, across * bar.value / highest, mark_style(bar.colour));
      if (limit > 0) rule(margin + limit, y_ - 12, 0, 14, "tick");
      text(width - margin - 46, y_, figure(bar.value) + (chart_.is_speed_up ? "×" : ""), "end");
      if (bar.roof && *bar.roof > 0) {
        text(width - margin, y_, fmt::format("{:.0f}%", 100 * bar.value / *bar.roof), "soft end");
        if (is_above_roof(bar.value / *bar.roof))
          ring(margin + across * bar.value / highest, y_ - 5);
      }
    }
    y_ += 10;
  }

  void draw_legend() {
    const double key_y = line_height - 4.5;
    for (const Series& series : chart_.series) {
      if (chart_.bars.empty()) {
        rule(margin, y_ + key_y, 24, 0, line_style(series));
        if (!series.is_roof) marker(margin + 12, y_ + key_y, series.colour, series.label);
      } else {
        box(margin, y_ + key_y - 5, 24, mark_style(series.colour));
      }
      paragraph(margin + 32, series.label, "", 55);
    }
    if (chart_.bars.empty()) return;
    const auto has_roof = [](const Bar& bar) { return bar.roof.has_value(); };
    if (!chart_.is_speed_up && std::ranges::none_of(chart_.bars, has_roof)) return;
    rule(margin + 12, y_ + key_y - 6, 0, 12, "tick");
    paragraph(margin + 32, chart_.is_speed_up ? "Equal time" : "Roof, and the share of it reached",
              "", 55);
  }

  void explain_rings() {
    ring(margin + 12, y_ + line_height - 4.5);
    paragraph(margin + 32,
              "Above the roof, which is a measured kernel: noise, warm caches, the cost of a small "
              "call, or accesses that suit the memory better",
              "", 55);
  }

  const Chart& chart_;
  bool has_ring_ = false;
  std::string body_;
  double y_ = 12;
};

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : shortened(text, text.size())) {
    switch (letter) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '"': safe += "&quot;"; break;
      case '\'': safe += "&#39;"; break;
      default: safe += letter;
    }
  }
  return safe;
}

std::string chart_style() {
  constexpr Theme light{
      "#fff",
      "#1b2430",
      "#5a6675",
      "#e2e6ec",
      {"#1668c7", "#d95f0e", "#0c8a67", "#b5439b", "#9a7b00", "#6a51c9", "#1395b0", "#c8323f"}};
  constexpr Theme dark{
      "#171d26",
      "#e6ebf2",
      "#9ba8b8",
      "#2c3644",
      {"#5aa7ff", "#ff9d52", "#3ccf9f", "#ee8ad7", "#e0c341", "#ab98ff", "#55d3ea", "#ff7782"}};
  return R"(
.chart{font-size:13px;font-family:system-ui,"Segoe UI",Roboto,Helvetica,Arial,"DejaVu Sans",sans-serif}
.chart .title{font-size:16px;font-weight:600}
.chart .end{text-anchor:end}.chart .middle{text-anchor:middle}
.chart .tick{stroke-width:2}.chart .ring{fill:none;stroke-width:1.2}
.chart .line{fill:none;stroke-width:2;stroke-linejoin:round}
.chart .roof{stroke-width:1.5;stroke-dasharray:5 4;opacity:.75}
)" + colour_rules(light) +
         "@media (prefers-color-scheme:dark){\n" + colour_rules(dark) + "}\n";
}

std::string svg_of(const Chart& chart, bool stands_alone) {
  return Drawing{chart}.svg(stands_alone);
}

}  // namespace headrace::cli::report
