#include "problems/convolution.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "core/index_math.hpp"

namespace headrace::detail::convolution {
namespace {

bool reaches_padding(const Sweep& sweep) {
  return sweep.padding > 0 || (sweep.outputs - 1) * sweep.stride + span_of(sweep) > sweep.inputs;
}

/// Says that no window leaves the image in one direction, so that runs along it may be vectors.
void drop_bound(Product& product, Index Move::* position) {
  for (Digits* digits : {&product.columns, &product.terms}) {
    for (Move& move : digits->moves) move.*position = 0;
  }
  product.first_phase.origin.*position = 0;
}

/// For the passes whose windows are of x. `pixels` and `taps` have the moves in the other arrays.
void slide_over_x(Product& product, const Windowing& p, Digits& pixels, Digits& taps) {
  const Images& x = p.x;
  const auto across = [&](Move& move, Index steps) {
    move = {steps * x.column, move.other, 0, steps};
  };
  const auto down = [&](Move& move, Index steps) { move = {steps * x.row, move.other, steps, 0}; };
  across(pixels.moves[0], p.across.stride);
  down(pixels.moves[1], p.down.stride);
  pixels.moves[2].windows = x.image;
  taps.moves[0].windows = x.channel;
  across(taps.moves[1], p.across.dilation);
  down(taps.moves[2], p.down.dilation);
  product.first_phase.origin = {-p.down.padding * x.row - p.across.padding * x.column, 0,
                                -p.down.padding, -p.across.padding};
  product.height = p.down.inputs;
  product.width = p.across.inputs;
  product.windows = {x.offset, p.group_inputs * x.channel, 0};
  product.windows_handle = x.handle;
  if (!reaches_padding(p.down)) drop_bound(product, &Move::down);
  if (!reaches_padding(p.across)) drop_bound(product, &Move::across);
}

Digits pixels_of_y(const Windowing& p) {
  return {{p.across.outputs, p.down.outputs, p.images},
          {{0, p.y.column, 0, 0}, {0, p.y.row, 0, 0}, {0, p.y.image, 0, 0}}};
}

Digits taps_of(const Windowing& p, const Filters& f) {
  return {{p.group_inputs, p.across.taps, p.down.taps},
          {{0, f.channel, 0, 0}, {0, f.across, 0, 0}, {0, f.down, 0, 0}}};
}

RowPlace rows_of(const Images& images, Index rows) {
  return {images.offset, rows * images.channel, images.channel};
}

void write_into(Product& product, const Images& result, const Windowing& p, const Filters& f) {
  product.result = rows_of(result, product.rows);
  product.result_handle = result.handle;
  product.result_policy = result.policy;
  product.bias = rows_of(p.bias, product.rows);
  product.bias_handle = p.bias.handle;
  product.factor = {f.offset, f.member, f.row};
  product.factor_handle = f.handle;
}

void describe_forward(Product& product, const Windowing& p, const Filters& f) {
  product.rows = p.group_outputs;
  product.columns = pixels_of_y(p);
  product.terms = taps_of(p, f);
  slide_over_x(product, p, product.columns, product.terms);
  write_into(product, p.y, p, f);
}

void describe_weight_gradient(Product& product, const Windowing& p, const Filters& f) {
  product.rows = p.group_outputs;
  product.columns = taps_of(p, f);
  product.terms = pixels_of_y(p);
  slide_over_x(product, p, product.terms, product.columns);
  // In a planar image, the taps of a channel share their memory.
  if (std::abs(p.x.channel) > std::abs(p.x.column) && p.down.taps * p.across.taps > 1) {
    std::ranges::rotate(product.columns.extents, product.columns.extents + 1);
    std::ranges::rotate(product.columns.moves, product.columns.moves + 1);
  }
  product.factor = rows_of(p.y, product.rows);
  product.factor_handle = p.y.handle;
  product.result = {f.offset, f.member, f.row};
  product.result_handle = f.handle;
  product.result_policy = p.weights.policy;
}

Phasing phasing_of(const Sweep& sweep, Index x_stride, Index y_stride, Index weight_stride) {
  return {sweep.inputs,  sweep.taps,     sweep.stride,
          sweep.padding, sweep.dilation, sweep.stride / std::gcd(sweep.stride, sweep.dilation),
          x_stride,      y_stride,       weight_stride};
}

void describe_input_gradient(Product& product, const Windowing& p, const Filters& f) {
  const Images& y = p.y;
  const Phasing across = product.directions[0] =
      phasing_of(p.across, p.x.column, y.column, f.across);
  const Phasing down = product.directions[1] = phasing_of(p.down, p.x.row, y.row, f.down);
  // A phase's next tap meets an earlier pixel of y.
  const Index left = -across.tap_step * across.dilation / across.stride;
  const Index up = -down.tap_step * down.dilation / down.stride;
  product.rows = p.group_inputs;
  product.phases = across.stride * down.stride;
  product.first_phase = phase_of(across, down, 0);
  product.columns = {
      {divide_up(across.inputs, across.stride), divide_up(down.inputs, down.stride), p.images},
      {{y.column, across.stride * p.x.column, 0, 1},
       {y.row, down.stride * p.x.row, 1, 0},
       {y.image, p.x.image, 0, 0}}};
  product.terms = {{p.group_outputs, product.first_phase.taps[0], product.first_phase.taps[1]},
                   {{y.channel, f.channel, 0, 0},
                    {left * y.column, across.tap_step * f.across, 0, left},
                    {up * y.row, down.tap_step * f.down, up, 0}}};
  product.height = p.down.outputs;
  product.width = p.across.outputs;
  product.windows = {y.offset, p.group_outputs * y.channel, 0};
  product.windows_handle = y.handle;
  write_into(product, p.x, p, f);
  const auto is_inside = [&](const Sweep& sweep) {
    return product.phases == 1 && sweep.taps == 1 && !reaches_padding(sweep) &&
           sweep.inputs == sweep.outputs;
  };
  if (is_inside(p.down)) drop_bound(product, &Move::down);
  if (is_inside(p.across)) drop_bound(product, &Move::across);
}

double reach_of(const Digits& digits, Index Move::* array) {
  double reach = 0;
  for (int k = 0; k < 3; ++k)
    reach += std::abs(static_cast<double>(digits.moves[k].*array)) *
             static_cast<double>(digits.extents[k]);
  return reach;
}

/// The mean distance in one array from an index to the next, where a cache line is the most that
/// counts. The step past the last index is that far too.
double spread_of(const Digits& digits, Index Move::* array) {
  constexpr Index line = 32;
  double spread = 0;
  double carries = 1;  // the share of the steps that reach this digit
  for (int k = 0; k < 3; ++k) {
    const double passed = carries / static_cast<double>(digits.extents[k]);
    spread +=
        (carries - passed) * static_cast<double>(std::min(std::abs(digits.moves[k].*array), line));
    carries = passed;
  }
  return spread + carries * line;
}

double spread_of(Index rows, const RowPlace& place) {
  return spread_of({{rows, 1, 1}, {{0, place.row, 0, 0}, {}, {}}}, &Move::other);
}

}  // namespace

bool is_product(const Windowing& p) {
  const auto has_few_phases = [&](const Sweep& sweep) {
    return p.pass != WindowPass::input_gradient || sweep.stride / 8 <= sweep.inputs;
  };
  return p.fold == WindowFold::weighted_sum &&
         (p.group_inputs * p.group_outputs > 1 || p.groups == 1) && has_few_phases(p.down) &&
         has_few_phases(p.across);
}

Filters filters_of(const Windowing& p) {
  const Images& w = p.weights;
  Filters f{{w.offset, p.group_outputs * w.image, w.image, w.channel, w.row, w.column}, w.handle};
  if (p.pass == WindowPass::input_gradient) std::swap(f.row, f.channel);
  return f;
}

Product product_of(const Windowing& p, const Filters& filters) {
  Product product{};
  product.type = p.type;
  product.members = p.groups;
  product.phases = 1;
  if (p.pass == WindowPass::input_gradient) {
    describe_input_gradient(product, p, filters);
    return product;
  }
  (p.pass == WindowPass::forward ? describe_forward : describe_weight_gradient)(product, p,
                                                                                filters);
  std::copy_n(product.columns.extents, 2, product.first_phase.columns);
  std::copy_n(product.terms.extents + 1, 2, product.first_phase.taps);
  return product;
}

bool has_short_coordinates(const Product& p) {
  const auto size = [](Index value) { return std::abs(static_cast<double>(value)); };
  const auto of_rows = [&](const RowPlace& place) {
    return size(place.member) * size(p.members - 1) + size(place.row) * size(p.rows);
  };
  const auto of_windows = [&](Index Move::* part) {
    return size(p.first_phase.origin.*part) + reach_of(p.columns, part) + reach_of(p.terms, part);
  };
  return std::max({of_rows(p.factor) + reach_of(p.terms, &Move::other),
                   of_rows(p.result) + reach_of(p.columns, &Move::other),
                   of_rows(p.windows) + of_windows(&Move::windows), of_rows(p.bias),
                   of_windows(&Move::down), of_windows(&Move::across), size(p.height),
                   size(p.width), size(p.phases),
                   size(p.directions[0].dilation) * size(p.directions[0].stride),
                   size(p.directions[1].dilation) * size(p.directions[1].stride),
                   size(count_of(p.columns)), size(count_of(p.terms)), size(p.rows)}) < 0x1p30;
}

bool factor_runs_along_terms(const Product& p) {
  return spread_of(p.terms, &Move::other) < spread_of(p.rows, p.factor);
}

bool windows_run_along_terms(const Product& p) {
  return spread_of(p.terms, &Move::windows) < spread_of(p.columns, &Move::windows);
}

bool result_runs_down(const Product& p) {
  return spread_of(p.rows, p.result) < spread_of(p.columns, &Move::other);
}

}  // namespace headrace::detail::convolution
