// The host finds the edges with NumPy's roundings, and a value's bin is decided by those alone.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "array/checks.hpp"
#include "array/counting.hpp"
#include "array/promotion.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "headrace/selection.hpp"
#include "headrace/sorting.hpp"

namespace headrace {

using namespace array;

namespace {

constexpr Index max_bins = 1 << 30;

void require_real(const Tensor& x) {
  if (!is_complex(x.type())) return;
  detail::fail(Error::Kind::unsupported, "histogram: complex numbers have no order");
}

/// An outer edge, on the host. A weak one stands for its value, and not for its type.
struct OuterEdge {
  Tensor value;
  bool is_weak = false;

  Operand kind() const { return is_weak ? Operand{0.0} : Operand{false, value.type()}; }
};

OuterEdge outer_edge(const Operand& given) {
  const Device host = Device::open("cpu");
  if (given.tensor()) return {to_device(given.tensor()->reshape({}), host)};
  return {full({}, given, {given.type().value_or(Type::f64), host}), !given.type()};
}

std::array<OuterEdge, 2> outer_edges(const Tensor& x, const Binning& options) {
  if (options.range) return {outer_edge(options.range->first), outer_edge(options.range->second)};
  if (x.size() == 0) return {outer_edge(0), outer_edge(1)};
  const Tensor both = stack({min(x), max(x)});
  const Tensor known = to_device(both, Device::open("cpu"));
  return {OuterEdge{known.at(0)}, OuterEdge{known.at(1)}};
}

/// On the host.
Tensor equal_edges(const Tensor& x, Index bins, const Binning& options) {
  const Device host = Device::open("cpu");
  const auto [low, high] = outer_edges(x, options);
  const Type spacing = common_type(std::array{low.kind(), high.kind(), Operand{0.0}}, host);
  const Type common =
      common_type(std::array{low.kind(), high.kind(), Operand{false, x.type()}}, host);
  Tensor first = astype(low.value, spacing);
  Tensor last = astype(high.value, spacing);
  const auto [start, stop] = std::pair{first.item<double>(), last.item<double>()};
  if (!std::isfinite(start) || !std::isfinite(stop) || start > stop)
    detail::reject("histogram", "the range [{}, {}] is not finite, or runs backwards", start, stop);
  if (start == stop) {
    first = first - 0.5;
    last = last + 0.5;
  }
  const Tensor steps = offsets_in(host, contiguous_layout({bins + 1}));
  const Tensor edges =
      astype(where(steps == bins, last, astype(steps, spacing) * ((last - first) / bins) + first),
             is_floating(common) ? common : Type::f64);
  if (!all(edges.slice(0, bins) < edges.slice(1, bins)).item<bool>())
    detail::reject("histogram", "the range [{}, {}] cannot be cut into {} bins in {}", start, stop,
                   bins, name_of(edges.type()));
  return edges;
}

/// The guess rises with the value, so its error at the edges bounds it everywhere.
template <class Real>
detail::Edges guess_for(const std::vector<Real>& edges) {
  const auto bins = static_cast<Real>(edges.size() - 1);
  const Real scale = bins / (edges.back() - edges.front());
  if (!std::isnormal(scale)) return {nullptr, edges.front(), 0, 2 * bins};
  double error = 0;
  for (double bin = 0; const Real edge : edges)
    error = std::max(error, std::abs((edge - edges.front()) * scale - bin++));
  return {nullptr, edges.front(), scale, error + 8 * bins * std::numeric_limits<Real>::epsilon()};
}

/// Each value's bin; or if it has none, a number outside them.
Tensor bins_by_search(const Tensor& x, const Tensor& edges) {
  const Index bins = edges.size() - 1;
  return where(x == edges.at(bins), bins - 1, searchsorted(edges, x, Side::right) - 1);
}

/// A count does not depend on the order of the elements.
Tensor in_order_of_memory(const Tensor& x) {
  std::vector<Index> axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, std::greater{}, [&](Index axis) {
    return std::abs(x.strides()[static_cast<int>(axis)]);
  });
  return x.permute(Extents{axes});
}

Tensor totals_in_bins(const Tensor& x, const Tensor& edges, const Tensor& host_edges,
                      const std::optional<Tensor>& weights) {
  const Device device = x.device();
  const Index bins = edges.size() - 1;
  const Type common = compute_type(common_type(std::array<Operand, 2>{x, edges}, device));
  if (weights) {
    const Type given = weights->type();
    const Type wide = is_floating(given) ? result_type(given, widest_real(device)) : Type::i64;
    const Tensor keys = bins_by_search(astype(x, common), astype(edges, common));
    return astype(sums_by_key(keys, to_device(*weights, device), bins, wide), given);
  }
  const Type real = is_floating(common) ? common : widest_real(device);
  const double exact = real == Type::f64 ? 0x1p53 : 0x1p24;
  if (!is_floating(common) && any(abs(astype(host_edges, Type::f64)) >= exact).item<bool>())
    return counts_of(bins_by_search(astype(x, common), astype(edges, common)), bins).slice(0, bins);
  const detail::Edges guess = real == Type::f64 ? guess_for(host_edges.to_vector<double>())
                                                : guess_for(host_edges.to_vector<float>());
  return counts_of(astype(in_order_of_memory(x), real), bins,
                   edges.type() == real ? edges : astype(edges, real), guess)
      .slice(0, bins);
}

/// The edges are on the host, and do not fall.
Histogram histogram_of(const Tensor& x, const Tensor& host_edges, const Binning& options) {
  const Device device = x.device();
  if (options.weights && options.weights->shape() != x.shape())
    detail::reject("histogram", "the weights have shape {}, but the array has shape {}",
                   detail::to_string(options.weights->shape()), detail::to_string(x.shape()));
  const Type type = common_type(std::array{Operand{false, host_edges.type()}}, device);
  const Tensor edges{runtime::copy_of(host_edges.look(), type, device)};
  Recording recording;
  Tensor counts = totals_in_bins(x, edges, host_edges, options.weights);
  if (options.density) counts = counts / astype(diff(edges), widest_real(device)) / sum(counts);
  return {recording.finish(std::move(counts)), edges};
}

void require_bins(Index bins, Index least) {
  if (bins < least || bins > max_bins)
    detail::reject("histogram", "it needs 1 to {} bins, but has {}", max_bins, bins);
}

}  // namespace

Histogram histogram(const Tensor& x, Index bins, const Binning& options) {
  require_real(x);
  require_bins(bins, 1);
  return histogram_of(x, equal_edges(x, bins, options), options);
}

Histogram histogram(const Tensor& x, const Tensor& edges, const Binning& options) {
  require_real(x);
  require_real(edges);
  if (edges.rank() != 1)
    detail::reject("histogram", "the edges have shape {}, but must be a vector",
                   detail::to_string(edges.shape()));
  const Index bins = edges.size() - 1;
  require_bins(bins, 0);
  const Tensor host_edges = to_device(edges, Device::open("cpu"));
  if (!all(host_edges.slice(0, bins) <= host_edges.slice(1, bins)).item<bool>())
    detail::reject("histogram", "the edges must not fall, nor be NaN");
  return histogram_of(x, host_edges, options);
}

}  // namespace headrace
