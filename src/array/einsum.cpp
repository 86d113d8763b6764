// Takes each operand's diagonals, sums what no other needs, and contracts the operands in pairs.

#include "headrace/einsum.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "array/checks.hpp"
#include "array/contraction.hpp"
#include "array/promotion.hpp"
#include "array/subscripts.hpp"
#include "headrace/tensor_functions.hpp"

namespace headrace {

using namespace array;

namespace {

/// The best order of n operands takes 3^n steps to find.
constexpr std::size_t most_ordered_exactly = 8;

Labelled diagonals_of(Tensor x, Extents labels) {
  for (int axis = labels.rank() - 1; axis > 0; --axis) {
    const auto first = static_cast<int>(std::ranges::find(labels, labels[axis]) - labels.begin());
    if (first == axis) continue;
    const array::Layout& layout = *x.layout();
    Extents strides = layout.strides;
    strides[first] += layout.shape[axis] > 1 ? strides[axis] : 0;
    x = {x.storage(),
         std::make_shared<array::Layout>(layout.shape.without(axis), strides.without(axis),
                                         layout.offset, layout.policy),
         x.is_read_only()};
    labels = labels.without(axis);
  }
  return {x, labels};
}

/// Sums along the other axes, in the tensor's own type.
Labelled with_only(const Labelled& x, LabelSet kept) {
  Extents axes;
  Extents labels = x.labels;
  for (int axis = labels.rank() - 1; axis >= 0; --axis) {
    if ((kept >> labels[axis] & 1) != 0) continue;
    axes = axes.with(0, axis);
    labels = labels.without(axis);
  }
  if (axes.rank() == 0) return x;
  return {sum(x.values, {.axis = axes, .type = x.values.type()}), labels};
}

class Summation {
 public:
  Summation(const Subscripts& subscripts, std::span<const Tensor> operands)
      : subscripts_{subscripts}, output_{set_of(subscripts.output)} {
    for (std::size_t k = 0; k < operands.size(); ++k)
      factors_.push_back(diagonals_of(operands[k], subscripts.inputs[k]));
  }

  Tensor result_in(Type type) && {
    // A partial result is not rounded to a narrow type.
    bool has_partial_results = factors_.size() > 2;
    for (std::size_t k = 0; k < factors_.size(); ++k)
      has_partial_results = has_partial_results || (labels_of(k) & ~needed_without(k, k)) != 0;
    for (std::size_t k = 0; k < factors_.size(); ++k) {
      Tensor& values = factors_[k].values;
      values = in_type(values, has_partial_results ? compute_type(type) : type);
      factors_[k] = with_only(factors_[k], needed_without(k, k));
    }
    while (factors_.size() > most_ordered_exactly) contract_cheapest_pair();
    find_best_order();
    return in_type(product_of(all()).arranged(subscripts_.output), type);
  }

 private:
  /// The factors that have a bit in a number.
  struct Subset {
    LabelSet labels = 0;
    double cost = 0;
    std::size_t first_half = 0;
  };

  LabelSet labels_of(std::size_t k) const { return set_of(factors_[k].labels); }
  std::size_t all() const { return (std::size_t{1} << factors_.size()) - 1; }

  LabelSet needed_without(std::size_t first, std::size_t second) const {
    LabelSet needed = output_;
    for (std::size_t k = 0; k < factors_.size(); ++k)
      needed |= k != first && k != second ? labels_of(k) : 0;
    return needed;
  }

  double points_of(LabelSet labels) const {
    double points = 1;
    for (; labels != 0; labels &= labels - 1)
      points *= static_cast<double>(subscripts_.extents[std::countr_zero(labels)]);
    return points;
  }

  /// In multiplications, several of which take as long as storing an element.
  double cost_of(LabelSet factors, LabelSet needed) const {
    constexpr double impossible = 1e250;
    if (std::popcount(factors & needed) > max_rank) return impossible;
    return points_of(factors) + 8 * points_of(factors & needed);
  }

  void contract_cheapest_pair() {
    std::array<int, label_count> uses{};
    for (const Labelled& factor : factors_) {
      for (const Index label : factor.labels) ++uses[label];
    }
    LabelSet of_two = 0;
    for (int label = 0; label < label_count; ++label)
      of_two |= uses[label] == 2 ? LabelSet{1} << label : 0;
    std::tuple best{std::numeric_limits<double>::infinity(), std::size_t{0}, std::size_t{1}};
    for (std::size_t second = 1; second < factors_.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        const LabelSet summed = labels_of(first) & labels_of(second) & of_two & ~output_;
        best =
            std::min(best, {cost_of(labels_of(first) | labels_of(second), ~summed), first, second});
      }
    }
    const auto [cost, first, second] = best;
    factors_[first] =
        contract("einsum", factors_[first], factors_[second], needed_without(first, second));
    factors_.erase(factors_.begin() + static_cast<Index>(second));
  }

  LabelSet needed_outside(std::size_t set) const { return output_ | subsets_[all() & ~set].labels; }

  /// For each subset, the cheapest way to cut it in two.
  void find_best_order() {
    subsets_.resize(all() + 1);
    for (std::size_t set = 1; set <= all(); ++set)
      subsets_[set].labels = subsets_[set & (set - 1)].labels | labels_of(std::countr_zero(set));
    const auto left_of = [&](std::size_t set) {
      return subsets_[set].labels & needed_outside(set);
    };
    for (std::size_t set = 1; set <= all(); ++set) {
      Subset& own = subsets_[set];
      const std::size_t lowest = set & -set;
      for (std::size_t half = (set - 1) & set; half != 0; half = (half - 1) & set) {
        if ((half & lowest) == 0) continue;
        const double cost = subsets_[half].cost + subsets_[set ^ half].cost +
                            cost_of(left_of(half) | left_of(set ^ half), needed_outside(set));
        if (own.first_half == 0 || cost < own.cost) own = {own.labels, cost, half};
      }
    }
  }

  Labelled product_of(std::size_t set) const {
    if (std::has_single_bit(set)) return factors_[std::countr_zero(set)];
    const std::size_t half = subsets_[set].first_half;
    const Labelled first = product_of(half);
    return contract("einsum", first, product_of(set ^ half), needed_outside(set));
  }

  const Subscripts& subscripts_;
  LabelSet output_;
  std::vector<Labelled> factors_;
  std::vector<Subset> subsets_;
};

}  // namespace

Tensor einsum(std::string_view subscripts, std::span<const Tensor> operands) {
  const Subscripts labels = read_subscripts(subscripts, operands);
  const Device device = operands[0].device();
  for (const Tensor& operand : operands) require_same_device("einsum", device, operand.device());
  const Type type = common_type(std::vector<Operand>{operands.begin(), operands.end()}, device);
  require_computable("einsum", type, device);
  Recording recording;
  Tensor result = Summation{labels, operands}.result_in(type);
  // Only a call that sums nothing gives a view, even if a sum has one term.
  if (result.storage() == operands[0].storage() &&
      set_of(labels.inputs[0]) != set_of(labels.output))
    result = copy(result);
  // NumPy gives a scalar for no axes, as `+` does. Of bools, only abs does.
  if (result.rank() > 0 || result.is_scalar()) return recording.finish(std::move(result));
  return recording.finish(type == Type::boolean ? abs(result) : +result);
}

}  // namespace headrace
